"""Staying awake for a turn, and waking up afterwards."""

import asyncio

import psutil
import pytest

from host_agent.api.events import TurnEnded
from host_agent.harnesses.protocol import Input
from host_agent.sessions.keep_awake import KeepAwake
from host_agent.system.processes import open_spawner
from tests.support.deployment import Deployment
from tests.support.harnesses import bare_environment
from tests.support.platforms.telegram import Telegram
from tests.support.waiting import until

PROMPT, DONE = Input("work"), TurnEnded(outcome="done")


@pytest.fixture
async def spawner(tmp_path):
    async with open_spawner(tmp_path, bare_environment(tmp_path / "home")) as spawner:
        yield spawner


@pytest.fixture
def keeping_awake(monkeypatch):
    def make(spawner, inhibitor, after_seconds):
        monkeypatch.setattr("host_agent.system.reaper.sleep_inhibitor", lambda: inhibitor)
        monkeypatch.setattr("host_agent.sessions.keep_awake.AFTER_SECONDS", after_seconds)
        return KeepAwake(spawner, None)

    return make


async def test_the_inhibitor_runs_for_as_long_as_the_turn(keeping_awake, spawner, tmp_path):
    pid = tmp_path / "pid"
    awake = keeping_awake(spawner, ["sh", "-c", 'echo $$ > "$0"; exec cat', str(pid)], 0)
    assert await awake.before(PROMPT) == PROMPT
    inhibitor = psutil.Process(int(await until("its id", lambda: pid.exists() and pid.read_text())))
    assert inhibitor.is_running()
    assert await awake.after(DONE) == DONE
    assert not inhibitor.is_running()


async def test_a_short_turn_starts_no_process_and_leaves_no_task(keeping_awake):
    tasks = asyncio.all_tasks()
    awake = keeping_awake(None, ["cat"], 3600)
    await awake.before(PROMPT)
    await asyncio.sleep(0)
    assert await awake.after(DONE) == DONE
    assert asyncio.all_tasks() == tasks


@pytest.mark.parametrize(
    ("inhibitor", "why"),
    [(["sh", "-c", "echo Access denied >&2"], "Access denied"), (["absent"], "not on the PATH")],
)
async def test_a_refusal_is_logged_and_the_turn_goes_on(
    keeping_awake, spawner, caplog, inhibitor, why
):
    awake = keeping_awake(spawner, inhibitor, 0)
    await awake.before(PROMPT)
    await until("the warning", lambda: why in caplog.text)
    assert await awake.after(DONE) == DONE


@pytest.mark.slow
async def test_a_host_that_lost_its_link_asleep_finishes_its_turn_and_the_next(tmp_path, model):
    async with Telegram() as chat:
        orcalink = Deployment(tmp_path, model, chat)
        orcalink.host |= {"mode": "full", "max_mode": "full"}
        try:
            await orcalink.apart()
            await chat.say("/sh touch begun; until [ -e go ]; do sleep 0.1; done; echo $((6*7))nd")
            await until("the command", (orcalink.project / "begun").exists, 60)
            host = psutil.Process(orcalink.processes["host"].pid)
            host.suspend()
            try:
                await orcalink.kill("relay")  # sooner than waiting for it to miss a heartbeat
                orcalink.start("relay")
                await until("its absence", lambda: "laptop is offline" in orcalink.log("gateway"))
                await chat.say("/sh echo $((6*8))th")
                (orcalink.project / "go").touch()
            finally:
                host.resume()
            await chat.sees("42nd", seconds=60)
            await chat.sees("48th")
        finally:
            await orcalink.close()
