"""A host that is killed outright. Run as a program, this file is that host."""

import asyncio
import sys
from pathlib import Path

import psutil
import pytest

from host_agent.api import events, invokes
from tests.host_agent.rig import SPRAWL, Rig
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def doomed_host(root):
    async with Rig(root, mode="full").running() as host:
        await host.order(
            invokes.Prompt, key="asking", session="t", text="ls", setup={"mode": "ask"}
        )
        await host.asked("asking")
        await host.order(
            invokes.Prompt, key="talking", session="u", text="echo so far; tail -f /dev/null"
        )
        await host.sees(events.Text, "talking")
        await host.order(invokes.Prompt, key="running", text=f"[ -e again ] || {{ {SPRAWL}; }}")
        for key in ("a", "b"):
            await host.order(invokes.Prompt, key=key, text=f"echo {key} >> log")
        print("ready", flush=True)
        await asyncio.Future()


@pytest.mark.parametrize("watchdog_dies_too", [False, True])
async def test_nothing_is_orphaned_lost_or_repeated(rig, watchdog_dies_too):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.host_agent.sessions.test_crash", rig.root),
        cwd=Path(__file__).parents[3],
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        assert await process.stdout.readline() == b"ready\n"
        await until("the sleepers", lambda: len(rig.sleepers()) == 4)
        if watchdog_dies_too:
            children = psutil.Process(process.pid).children()
            next(child for child in children if "reaper" in str(child.cmdline())).kill()
    finally:
        process.kill()
        await process.wait()
    if not watchdog_dies_too:
        await until("the orphans to go with no restart", lambda: not rig.processes())
    async with rig.running():
        assert not rig.sleepers()
        await rig.ended("b")
        assert rig.read("log") == "a\nb\n"
        assert rig.events(events.TurnEnded, "running") == [events.TurnEnded(outcome="interrupted")]
        [talked] = rig.events(events.TurnEnded, "talking")
        assert talked.answer.startswith("so far\n") and talked.verbatim and talked.cut
        assert rig.events(events.RequestSettled, "asking")[0].settlement == "void"
        (rig.project / "again").touch()
        assert (await rig.turn("", resumes="running")).outcome == "done"


if __name__ == "__main__":
    asyncio.run(doomed_host(Path(sys.argv[1])))
