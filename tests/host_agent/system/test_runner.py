"""A runner, and the host's end of it. Dropping the connection stands in for the host's death."""

import asyncio
import sys

import psutil
import pytest

from host_agent.errors import ProblemError
from host_agent.system import processes, runner
from host_agent.system.processes import open_spawner
from tests.support.harnesses import bare_environment
from tests.support.waiting import until


@pytest.fixture
async def spawner(rig):
    (deep := rig.root / ("far too deep for a socket's path " * 4)).mkdir()
    async with open_spawner(deep, bare_environment(rig.home)) as spawner:
        yield spawner


@pytest.fixture
def run(rig, spawner):
    return lambda script: spawner.spawn_in_runner(["sh", "-c", script], rig.project, talks=True)


def with_setting(monkeypatch, name, value):
    source = processes.RUNNER_SOURCE.replace(
        f"\n{name} = ".encode(), f"\n{name} = {value} #".encode()
    )
    monkeypatch.setattr(processes, "RUNNER_SOURCE", source)


def process_of(child):
    found = psutil.Process().children()
    return next(each for each in found if child.marker in each.cmdline())


async def drop(child):
    child._socket.close()
    await child.wait()


async def test_it_passes_on_input_output_errors_and_the_exit_code(run):
    child = await run("cat; echo sorry >&2; exit 3")
    child.stdin.write(data := bytes(range(256)) * 20_000)
    child.stdin.close()
    assert await child.stdout.read() == data
    assert (await child.wait(), child.last_words) == (3, "sorry")


async def test_the_next_host_gets_both_directions_from_the_mark(spawner, run):
    child = await run("echo read; echo unread; read a; echo $a; read b; echo $b")
    assert await child.stdout.readline() == b"read\n"
    child.mark({"turn": "t"})
    child.stdin.write(b"one\n")
    child._socket.write(runner.frame(runner.INPUT, b"half of this\n")[:-5])
    await drop(child)
    for _ in range(2):
        [child] = await spawner.reattach()
        assert (child.note, child.sent, child.touched) == ({"turn": "t"}, b"one\n", True)
        assert await child.stdout.readexactly(11) == b"unread\none\n"
        await drop(child)
    [child] = await spawner.reattach()
    child.stdin.write(b"two\n")
    assert (await child.stdout.read(), await child.wait()) == (b"unread\none\ntwo\n", 0)


async def test_a_program_that_ends_while_the_host_is_away_is_heard_out(rig, spawner, run):
    child = await run("until [ -e go ]; do sleep 0.02; done; seq 200000; exit 4")
    child.mark("kept")
    await drop(child)
    (rig.project / "go").touch()
    await until("its end", lambda: not rig.processes())
    [child] = await spawner.reattach()
    assert not child.touched
    assert (await child.stdout.read()).split() == [b"%d" % n for n in range(1, 200_001)]
    assert await child.wait() == 4


@pytest.mark.parametrize("note", [None, "kept"])
async def test_it_ends_the_whole_tree_when_nobody_comes_back(rig, spawner, run, monkeypatch, note):
    if note:
        with_setting(monkeypatch, "PATIENCE_SECONDS", 0.1)
    child = await run("(setsid sleep 300 &); sleep 300")
    child.mark(note)
    await until("the sleepers", lambda: len(rig.sleepers()) == 2)
    await drop(child)
    await until("their end", lambda: not rig.processes())
    assert await spawner.reattach() == []


async def test_a_full_record_holds_the_program_up_and_loses_nothing(rig, spawner, run, monkeypatch):
    with_setting(monkeypatch, "LARGEST_RECORD", 200_000)
    child = await run("until [ -e go ]; do sleep 0.02; done; touch begun; seq 200000")
    child.mark("kept")
    await drop(child)
    (rig.project / "go").touch()
    await until("the output", (rig.project / "begun").exists)
    [child] = await spawner.reattach()
    assert (await child.stdout.read()).split() == [b"%d" % n for n in range(1, 200_001)]
    await drop(child)  # by now it has dropped the beginning, so it cannot be played again
    await until("the runner to give up", lambda: not any(spawner.sockets.iterdir()))


async def test_a_sweep_spares_only_what_it_is_told_to(rig, spawner, run):
    kept, _ = await run("sleep 300"), await run("sleep 300")
    for name in ("wanted", "unwanted"):
        await spawner.lasting(name).spawn(["sh", "-c", "sleep 300"], rig.project, talks=False)
    await until("the sleepers", lambda: len(rig.sleepers()) == 4)
    await spawner.lasting("the next host").sweep([kept], ["wanted"])
    assert len(rig.sleepers()) == 2
    await spawner.lasting("wanted").end_all()
    assert (len(rig.sleepers()), kept.exit_code) == (1, None)


async def test_a_program_that_is_told_to_end_has_its_last_words(run):
    child = await run("trap 'echo bye; exit 7' TERM; echo ready; while :; do sleep 0.05; done")
    await child.stdout.readline()
    await child.end()
    assert (await child.stdout.read(), child.exit_code, child.lost) == (b"bye\n", 7, False)


async def test_a_program_that_cannot_start_says_why(rig, spawner):
    with pytest.raises(ProblemError) as refused:
        await spawner.spawn_in_runner(["sh"], rig.project / "gone", talks=True)
    assert refused.value.problem.code == "cannot_start"
    assert "gone" in refused.value.problem.detail


async def test_a_killed_runner_is_told_from_a_program_that_exits(run):
    child = await run("sleep 300")
    process_of(child).kill()
    await child.wait()
    assert child.lost


async def test_it_stays_under_15_mb_however_much_passes_through(rig, spawner):
    flood = "import sys; sys.stdout.buffer.write(bytes(50_000_000))"
    child = await spawner.spawn_in_runner([sys.executable, "-c", flood], rig.project, talks=True)
    child.mark("kept")
    await asyncio.wait_for(child.wait(), 60)
    assert process_of(child).memory_info().rss < 15_000_000
