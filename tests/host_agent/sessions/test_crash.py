"""A host that is killed outright, and the commands that it was running."""

import asyncio

import psutil
import pytest

from host_agent.api import events
from host_agent.features.review.git import locate
from host_agent.features.review.history import changesets
from host_agent.features.review.history.recorder import Recorder
from host_agent.policy.redaction import Redactor
from host_agent.sessions.observers import Observer
from host_agent.store.transaction import open_store
from host_agent.system.processes import Spawner
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.restarts import killable
from tests.host_agent.rig import SECRET, SPRAWL
from tests.support.harnesses import bare_environment
from tests.support.leftovers import end_programs
from tests.support.waiting import until

pytestmark = pytest.mark.slow

WAIT = "until [ -e ../go ]; do sleep 0.05; done"


def progress(rig, turn):
    return "".join(each.text for each in rig.events(events.Text, turn))


async def test_commands_requests_and_queues_go_on_with_nothing_repeated(rig):
    half = len(SECRET) // 2
    talk = f"printf 'so far {SECRET[:half]}'; {WAIT}; echo '{SECRET[half:]} and more'; exit 3"
    async with killable(rig, mode="full") as host:
        asking = await rig.prompt("echo 1 >> asked", session="t", setup={"mode": "ask"})
        asked = await rig.asked(asking)
        talking = await rig.prompt(f"echo 1 >> log; {talk}")
        queued = [await rig.prompt(f"echo {name} >> log") for name in "ab"]
        await rig.sees(events.Text, talking)
        await host.restart()
        await host.kill()
        (rig.root / "go").touch()
        await until("it to end while no host is there", lambda: not rig.processes())
        async with rig.running(mode="full"):
            ended = await rig.ended(talking)
            await rig.ended(queued[-1])
            assert rig.read("asked") is None
            assert await rig.decide(asked, "allow", session="t") is None
            assert (await rig.ended(asking)).outcome == "done"
    assert (rig.read("log"), rig.read("asked")) == ("1\na\nb\n", "1\n")
    assert ended.answer == progress(rig, talking) == "so far [redacted] and more\n"
    assert ended.problem.values == {"code": "3"}
    for turn in (asking, talking):
        once = events.TurnStarted, events.ToolCalled, events.ToolFinished, events.TurnEnded
        assert [len(rig.events(kind, turn)) for kind in once] == [1] * 4
    assert rig.events(events.ApprovalAsked) == [asked]


async def test_a_turn_keeps_its_checkout_and_lists_changes_from_before_and_after(rig):
    Repository.create(rig.project, {"README.md": "A shop\n"})
    async with killable(rig, mode="full") as host:
        turn = await rig.prompt(f"echo 1 > before; echo begun; {WAIT}; echo 2 > after")
        await rig.sees(events.Text, turn)
        other = await rig.prompt("cat after", session="t", shell=True)
        await rig.sees(events.Noticed, other)
        await host.kill()
        async with rig.running(mode="full"):
            (rig.root / "go").touch()
            changed = (await rig.ended(turn)).changes.files
            assert (await rig.ended(other)).answer == "2\n"
    assert sorted(file.path for file in changed) == ["after", "before"]


@pytest.mark.parametrize("how", ["stop", "shutdown"])
async def test_the_next_host_can_end_all_that_it_took_over(rig, how):
    async with killable(rig, mode="full") as host:
        turn = await rig.prompt(SPRAWL)
        await until("the sleepers", lambda: len(rig.sleepers()) == 4)
        await host.kill()
        async with rig.running():
            assert len(rig.sleepers()) == 4
            if how == "stop":
                await rig.stop(turn)
                assert (await rig.ended(turn)).outcome == "stopped"
                assert not rig.processes()
        assert not rig.processes()


async def test_what_no_turn_needs_ends_with_the_host(rig):
    async with killable(rig, mode="full") as host:
        await rig.turn("setsid sleep 300 >&- 2>&- &")
        await until("the sleeper", rig.sleepers)
        await until("its runner to leave", lambda: not any((rig.data / "runners").iterdir()))
        await host.kill()
        await until("it to go with no restart", lambda: not rig.processes())


async def test_after_a_reboot_a_turn_is_interrupted_and_can_be_resumed(rig):
    async with killable(rig, mode="full") as host:
        turn = await rig.prompt("echo so far; [ -e again ] || sleep 300")
        await rig.sees(events.Text, turn)
        await host.kill()
        await end_programs(rig.data)
        async with rig.running():
            ended = await rig.ended(turn)
            (rig.project / "again").touch()
            assert (await rig.turn("", resumes=turn)).outcome == "done"
    assert ended.outcome == "interrupted"
    assert ended.answer.startswith("so far\n") and ended.verbatim and ended.cut


async def test_a_turn_whose_runner_is_killed_is_interrupted_and_leaves_nothing(rig):
    async with rig.running(mode="full"):
        turn = await rig.prompt(SPRAWL)
        await until("the sleepers", lambda: len(rig.sleepers()) == 4)
        children = psutil.Process().children()
        next(each for each in children if "orcalink-runner" in each.cmdline()).kill()
        assert (await rig.ended(turn)).outcome == "interrupted"
        assert not rig.processes()


async def test_a_command_is_not_taken_over_into_a_sandbox_that_it_does_not_run_in(rig):
    async with killable(rig, mode="full") as host:
        turn = await rig.prompt("sleep 300")
        await until("the sleeper", rig.sleepers)
        await host.kill()
        async with rig.running(projects={"shop": {"path": str(rig.project), "sandbox": True}}):
            assert (await rig.ended(turn)).outcome == "interrupted"
            assert not rig.sleepers()


async def test_a_turn_whose_changes_were_recorded_just_before_a_kill_still_lists_them(rig):
    Repository.create(rig.project, {"README.md": "A shop\n"})
    async with killable(rig, mode="full") as host:
        turn = await rig.prompt(f"echo 1 > made; echo begun; {WAIT}")
        await rig.sees(events.Text, turn)
        await host.kill()
        async with open_store(rig.data, Redactor(set())) as store:
            [changeset] = await store.run(changesets.still_open)
            checkout = await locate(Spawner("TEST", "", bare_environment(rig.home)), rig.project)
            await Recorder(store, rig.data).close_abandoned(checkout, changeset)
        (rig.root / "go").touch()
        async with rig.running(mode="full"):
            assert [file.path for file in (await rig.ended(turn)).changes.files] == ["made"]


async def test_a_turn_that_a_host_fails_to_take_over_does_not_fail_every_later_host(
    rig, monkeypatch
):
    async with killable(rig, mode="full") as host:
        turn = await rig.prompt("sleep 300")
        await until("the sleeper", rig.sleepers)
        await host.kill()
        monkeypatch.setattr(Observer, "restore", lambda *_: 1 / 0)
        with pytest.RaisesGroup(ZeroDivisionError, flatten_subgroups=True):
            async with rig.running():
                await asyncio.Future()
        assert not rig.sleepers()
        async with rig.running():
            assert (await rig.ended(turn)).outcome == "interrupted"
