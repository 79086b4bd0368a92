"""What Codex tells the host about its provider: limits, retries, compaction and tokens."""

import socket
import time
from contextlib import asynccontextmanager
from datetime import datetime

import pytest

from host_agent.api.events import Noticed
from host_agent.api.limits import LimitWindow
from host_agent.harnesses.codex import KIND
from host_agent.harnesses.codex.limits import limit_reached
from host_agent.harnesses.protocol import Input, Launch, Spent
from host_agent.harnesses.provider_status import (
    Compacting,
    LimitReached,
    LimitsUsed,
    Rerouted,
    Retrying,
)
from host_agent.harnesses.settings import HarnessSettings
from host_agent.system.processes import open_spawner
from tests.support.agents import codex
from tests.support.harnesses import bare_environment
from tests.support.model import Say, openai_limit, overload
from tests.support.responses import Responses


class Heard(list):
    async def report(self, report):
        self.append(report)

    def of(self, kind):
        return [report for report in self if isinstance(report, kind)]


@asynccontextmanager
async def turns(root, model, changes=None):
    table = HarnessSettings(**codex.table(model, root / "home"))
    file = root / "home/.codex/config.toml"
    for old, new in (changes or {}).items():
        file.write_text(file.read_text().replace(old, new))
    (root / "shop").mkdir()
    async with open_spawner(root, bare_environment(root / "home") | table.env) as spawner:
        agent = await KIND(table, spawner).start(Launch(root / "shop"), lambda: None)

        async def turn(text, **fields):
            await agent.behind()
            return await agent.run(Input(text, **fields), heard := Heard()), heard

        try:
            yield turn
        finally:
            await agent.close()


@pytest.mark.slow
async def test_a_limit_comes_with_its_time_and_an_overload_can_pass(tmp_path, model):
    async with turns(tmp_path, model) as turn:
        for hours in (0.1, 3, 72):
            model.refusal = openai_limit(lifts := int(time.time() + hours * 3600))
            result, heard = await turn("Hello")
            assert result.problem.code == "quota"
            assert 0 <= heard.of(LimitReached)[0].lifts_at - lifts < 60
        model.refusal = overload()
        assert (await turn("Hello"))[0].problem.code == "provider_fault"


@pytest.mark.parametrize(
    ("words", "now", "lifts"),
    [
        ("Try again at 12:05 AM.", "2027-01-01 00:01", "2027-01-01 00:05:59"),
        ("or try again at 12:05 PM.", "2027-01-01 09:00", "2027-01-01 12:05:59"),
        ("try again at 11:59 PM.", "2027-01-02 00:00", "2027-01-01 23:59:59"),
        ("try again at Feb 2nd, 2027 7:32 PM.", "2027-01-31 09:00", "2027-02-02 19:32:59"),
    ],
)
def test_the_time_in_a_refusal_is_read_on_the_local_clock(words, now, lifts):
    reached = limit_reached(words, (), datetime.fromisoformat(now))
    assert reached.lifts_at == datetime.fromisoformat(lifts).timestamp()


def test_a_refusal_without_a_time_lifts_with_the_window_that_is_used_up():
    windows = LimitWindow(used=1, resets_at=4e9), LimitWindow(used=0.5, resets_at=5e9)
    assert limit_reached("Try again later.", windows, datetime.now()).lifts_at == 4e9


@pytest.mark.slow
async def test_a_dead_provider_is_retried_aloud_and_then_given_up(tmp_path, model):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        changes = {model.url: f"http://127.0.0.1:{dead.getsockname()[1]}"}
        changes["stream_max_retries = 0"] = "stream_max_retries = 2"
        async with turns(tmp_path, model, changes) as turn:
            result, heard = await turn("Hello")
    assert result.problem.code == "model_unreachable"
    assert [each.attempt for each in heard.of(Retrying)] == [1, 2]


@pytest.mark.slow
async def test_tokens_limits_rerouting_and_compaction_are_reported(tmp_path, model):
    class Cached(Responses):
        cached_tokens = 60

    window = {"used-percent": "42", "window-minutes": "300", "reset-at": "4000000000"}
    model.headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
    async with turns(tmp_path, model) as turn:
        model.speak(Cached)
        _, heard = await turn(model.script(Say("One.")))
        [spent] = heard.of(Spent)
        assert (spent.model, spent.usage.input_tokens, spent.cache_read_tokens) == (
            "gpt-5.5",
            100,
            60,
        )
        used = LimitWindow(minutes=300, used=0.42, resets_at=4e9)
        assert (heard.of(LimitsUsed)[-1].windows, heard.of(Noticed)) == ((used,), [])

        _, heard = await turn("/compact", slash=True)
        assert heard.of(Compacting) == [Compacting(), Compacting(done=True)]

        model.headers["openai-model"] = "gpt-5.2"
        _, heard = await turn(model.script(Say("Two.")))
        assert (heard.of(Rerouted), heard.of(Spent)[0].model) == ([Rerouted("gpt-5.2")], "gpt-5.2")
        assert "gpt-5.2" in heard.of(Noticed)[0].problem.detail
        assert not (await turn(model.script(Say("Three."))))[1].of(Noticed)
