"""Starting and ending a program."""

import asyncio
import time

import pytest

from host_agent.system import reaper
from host_agent.system.processes import open_spawner
from tests.support.harnesses import bare_environment
from tests.support.waiting import until


@pytest.fixture
async def spawner(rig):
    async with open_spawner(rig.root, bare_environment(rig.home)) as spawner:
        yield spawner


async def test_a_start_that_is_cancelled_ends_at_once_and_leaves_nothing(rig, spawner):
    command = ["sh", "-c", "sleep 300 & sleep 300"]
    starting = asyncio.create_task(spawner.spawn(command, rig.project, talks=False))
    while not rig.processes():
        await asyncio.sleep(0)
    deadline = time.monotonic() + 30
    while len(rig.sleepers()) < 2:  # blocks the loop, so that the start cannot finish
        assert time.monotonic() < deadline
    assert starting.cancel()
    await asyncio.wait([starting], timeout=30)
    assert starting.cancelled()
    assert not rig.processes()


async def test_trees_that_end_together_share_a_sweep_which_spares_the_rest(
    rig, spawner, monkeypatch
):
    reap, sweeps = reaper.reap, []
    monkeypatch.setattr(reaper, "reap", lambda *given: sweeps.append(reap(*given)))
    command = ["sh", "-c", "env -i setsid sleep 300 & sleep 300"]
    spared, *doomed = [
        await spawner.adding({}).spawn(command, rig.project, talks=False) for _ in range(6)
    ]
    await until("all to sleep", lambda: len(rig.sleepers()) == 12)
    await asyncio.gather(*(child.end() for child in doomed))
    assert (len(sweeps), len(rig.sleepers()), spared.exit_code) == (1, 2, None)


async def test_last_words_are_whole_once_it_has_been_waited_for(rig, spawner, monkeypatch):
    monkeypatch.setattr("host_agent.system.child.DRAIN_SECONDS", 30)
    parent_gone = "while kill -0 $$ 2>&-; do :; done"
    command = ["sh", "-c", f"({parent_gone}; echo late >&2) & exit 3"]
    child = await spawner.spawn(command, rig.project, talks=True)
    assert (await child.wait(), child.last_words) == (3, "late")


async def test_waiting_does_not_last_as_long_as_what_it_left_in_the_background(rig, spawner):
    child = await spawner.spawn(["sh", "-c", "sleep 300 &"], rig.project, talks=True)
    assert await asyncio.wait_for(child.wait(), 30) == 0


async def test_a_search_gets_no_arguments_from_ripgreps_settings(tmp_path):
    environment = {"PATH": "/bin", "RIPGREP_CONFIG_PATH": str(tmp_path / "rg")}
    async with open_spawner(tmp_path, environment) as spawner:
        child = await spawner.spawn(["env"], tmp_path, talks=False)
        printed = await child.stdout.read()
    assert b"PATH=/bin" in printed and b"RIPGREP" not in printed
