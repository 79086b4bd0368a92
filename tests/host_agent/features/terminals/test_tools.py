"""Real terminals, through the real MCP server. Run as a program, this file is a doomed host."""

import asyncio
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from host_agent import agent
from host_agent.api.events import ApprovalAsked, SessionChanged
from host_agent.api.sharing import SetShare
from host_agent.api.terminal import StopTerminals
from host_agent.api.values import Share
from host_agent.features.terminals import terminal, terminals
from tests.host_agent.features.teams.puppets import Puppets, Refused
from tests.host_agent.rig import SECRET, SPRAWL, Rig
from tests.support.waiting import until

PYTHON = f"{sys.executable} -q"
BASH = "PS1='$ ' bash --norc"


class Desk:
    """Plays the agent."""

    def __init__(self, rig, puppets):
        self.rig, self.puppets = rig, puppets

    async def begin(self, **fields):
        self.key = await self.rig.prompt("Work", **fields)
        self.turn = await asyncio.wait_for(self.puppets.started["lead"].get(), 30)

    async def finish(self):
        self.turn.end("Done")
        await self.rig.ended(self.key)

    async def call(self, verb, name="t", **arguments):
        waits = {"wait_seconds": 60} if verb != "stop" else {}
        return await self.turn.call(f"terminal_{verb}", name=name, **waits | arguments)

    async def asks(self, verdict, verb, **arguments):
        """Returns the approval that the call asked for, and the call."""
        await self.rig.catch_up()
        count = len(self.rig.events(ApprovalAsked)) + 1
        calling = asyncio.create_task(self.call(verb, **arguments))
        asked = await self.rig.sees(ApprovalAsked, count=count)
        assert await self.rig.decide(asked, verdict) is None
        return asked, await calling

    async def sprawl(self):
        await self.call("start", command=SPRAWL, wait_seconds=0)
        await until("the sleepers", lambda: len(self.rig.sleepers()) == 4)


async def lists(rig, *names):
    async with asyncio.timeout(30):
        await rig.catch_up()
        while rig.events(SessionChanged)[-1].terminals != names:
            await asyncio.sleep(0.02)
            await rig.catch_up()


@asynccontextmanager
async def open_desk(rig, mode="full", idle_minutes=30, **project):
    puppets, load = Puppets(), agent.load_harnesses
    projects = {"shop": {"path": str(rig.project)} | project}
    settings = {"harness": "puppet", "mode": mode, "idle_minutes": idle_minutes}
    with patch.object(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": puppets}):
        async with rig.running(projects=projects, **settings):
            await (desk := Desk(rig, puppets)).begin()
            yield desk


@pytest.fixture
async def desk(rig):
    async with open_desk(rig) as desk:
        yield desk
    assert not rig.processes()


async def test_a_repl_keeps_its_state_across_turns_and_takes_keys(desk):
    assert await desk.call("start", command=PYTHON, until=">>> ") == "Running.\n>>> "
    await desk.call("send", text="def total():\r\n    return '共 42'\r\n\r\n", until=">>> ")
    await desk.finish()
    await desk.rig.turn("true", shell=True)
    await desk.begin()
    await desk.call("send", text="print('busy'); import time; time.sleep(300)", until="busy")
    assert "Interrupt" in await desk.call("send", key="ctrl-c", until="Interrupt\n>>> ")
    assert "共 42" in await desk.call("send", text="total()", until=">>> ")
    assert "Exited with code 0." in await desk.call("send", key="ctrl-d", until="never")
    with pytest.raises(Refused, match='no terminal "t"'):
        await desk.call("read")


async def test_a_read_ends_on_quiet_on_its_deadline_or_on_an_exit(desk):
    command = f"echo {SECRET} >/dev/tty; read line; printf '\\e[31m%s' $line; exit 3"
    assert await desk.call("start", command=command) == "Running.\n[redacted]"
    assert await desk.call("read", wait_seconds=0.05) == "Running. No new output."
    assert "not seen" in await desk.call("read", until="ready", wait_seconds=0.05)
    assert await desk.call("send", text="bye", until="never") == "Exited with code 3.\nbye"
    assert (await desk.call("start", command="kill -9 $$")).startswith("Ended by signal 9.")


async def test_a_flood_of_output_gives_its_end_and_says_so(desk):
    said = await desk.call("start", command="seq 100000", until="never")
    assert said.startswith("Exited with code 0. Earlier output was dropped.")
    assert said.endswith("99999\n100000") and len(said) < 17_000


async def test_long_input_arrives_whole_and_a_deaf_program_takes_no_more(desk):
    text = ("x" * 999 + "\n") * 16
    await desk.call("start", command="echo ready; head -n 32 | wc -c; sleep 300", until="ready")
    await desk.call("send", text=text, wait_seconds=0)
    assert "32000" in await desk.call("send", text=text, until="32000")
    with pytest.raises(Refused, match="not reading its input"):
        for _ in range(20):
            await desk.call("send", text=text, wait_seconds=0)


async def test_input_that_would_not_run_as_it_reads_is_refused(desk):
    await desk.call("start", command="cat", wait_seconds=0)
    for text in ("git pu\t", "ls\x15rm x", "\x1b[A", "ls\rrm x", "字" * 400):
        with pytest.raises(Refused, match=r"control characters|over 1000 bytes"):
            await desk.call("send", text=text)
    with pytest.raises(Refused, match="not both"):
        await desk.call("send", text="a", key="ctrl-c")
    assert await desk.call("send", text="ok") == "Running.\nok"


async def test_terminals_are_capped_and_each_session_has_its_own(desk, monkeypatch):
    monkeypatch.setattr(terminals, "MOST_ON_A_HOST", 5)
    starts = (desk.call("start", name, command="cat", wait_seconds=0) for name in "abcde")
    refused = [
        r for r in await asyncio.gather(*starts, return_exceptions=True) if type(r) is not str
    ]
    assert len(refused) == 1 and "Stop one of" in str(refused[0])
    await desk.finish()
    await desk.begin(session="other")
    for name in "ab":
        with pytest.raises(Refused, match="This session has: none"):
            await desk.call("stop", name)
    await desk.call("start", "a", command="cat", wait_seconds=0)
    for name, why in (("a", "already is"), ("b", "workstation has no room")):
        with pytest.raises(Refused, match=why):
            await desk.call("start", name, command="cat")


async def test_typing_asks_even_where_that_command_would_not_and_plan_refuses_it(rig):
    async with open_desk(rig, "auto", allow=["$ touch *", "$ touch a"]) as desk:
        asked, _ = await desk.asks("allow", "start", command=BASH, until="$ ")
        assert asked.action.detail == BASH
        asked, _ = await desk.asks("allow", "send", text="touch a", until="$ ")
        assert (asked.action.detail, asked.rule) == (f"# stdin → {BASH}\ntouch a", "")
        for typed in ({"text": "touch b"}, {"key": "ctrl-d"}, {}):
            with pytest.raises(Refused, match="denied"):
                await desk.asks("deny", "send", **typed)
        await rig.configure(mode="plan")
        for verb, given in (("send", {"text": "ls"}), ("start", {"name": "u", "command": PYTHON})):
            with pytest.raises(Refused, match="plan mode"):
                await desk.call(verb, **given)
        assert (await desk.call("stop")).startswith("Stopped.")
        assert (rig.read("a"), rig.read("b")) == ("", None)


async def test_rules_hold_in_full_mode_however_a_command_is_typed(rig):
    async with open_desk(rig, deny=["$ git push"]) as desk:
        await desk.call("start", command="cat", wait_seconds=0)
        with pytest.raises(Refused, match=r"\$ git push"):
            await desk.call("start", "u", command="git push")
        with pytest.raises(Refused, match=r"\$ git push"):
            await desk.call("send", text="ls\ngit push origin")
        for text in ("push", "!git", "os.system('git push')"):
            with pytest.raises(Refused, match="denied"):
                await desk.asks("deny", "send", text=text)


async def test_stopping_a_terminal_lets_it_tidy_up_and_wakes_its_reader(desk, monkeypatch):
    monkeypatch.setattr(terminal, "HANG_UP_SECONDS", 60)
    command = "trap 'echo tidied; exit' TERM; read; echo >up; while :; do read -t 0.1; done"
    await desk.call("start", command=command, wait_seconds=0)
    reading = asyncio.create_task(desk.call("send", until="never"))
    await until("the reader", lambda: desk.rig.read("up"))
    said = await asyncio.gather(reading, desk.call("stop"))
    assert "tidied" in "".join(said) and "Running" not in said[0]
    assert not desk.rig.processes()


async def test_stop_ends_the_terminals_of_earlier_turns_too(desk):
    await desk.sprawl()
    await desk.finish()
    await desk.begin()
    await desk.rig.stop(desk.key)
    await desk.rig.ended(desk.key)
    assert not desk.rig.processes()


async def test_those_that_run_are_listed_until_they_are_stopped_or_the_host_is(rig, monkeypatch):
    monkeypatch.setattr(terminals, "RECHECK_SECONDS", 0.05)
    async with open_desk(rig) as desk:
        await desk.call("start", "dev", command="sleep 300", wait_seconds=0)
        await desk.call("start", command="read line", wait_seconds=0)
        await lists(rig, "dev", "t")
        await desk.call("send", text="bye", wait_seconds=0)
        await lists(rig, "dev")
        await desk.finish()
        assert await rig.refusal(StopTerminals, person="bob") == "not_shared"
        assert await rig.refusal(StopTerminals) is None
        await until("their end", lambda: not rig.processes())
        await lists(rig)
        await desk.begin()
        await desk.call("start", command="sleep 300", wait_seconds=0)
        await lists(rig, "t")
        monkeypatch.setattr(terminals, "_list", lambda *_: None)  # as if it had crashed
    monkeypatch.undo()
    async with rig.running():
        await lists(rig)


async def test_a_guests_terminal_ends_with_their_share_and_the_owners_stays(desk):
    rig, share = desk.rig, Share(project="shop", person="bob", rights=["prompt"])
    await desk.call("start", "mine", command="cat", wait_seconds=0)
    await desk.finish()
    await rig.order(SetShare, share=share)
    await desk.begin(person="bob")
    await desk.asks("allow", "start", command="touch x; sleep 300 # " + "x" * 3000, wait_seconds=0)
    asked, _ = await desk.asks("allow", "send", text="hello", wait_seconds=0)
    assert asked.action.detail.endswith("x…\nhello") and len(asked.action.detail) < 300
    await desk.finish()
    await lists(rig, "mine", "t")
    assert rig.sleepers()
    await rig.order(SetShare, share=share.model_copy(update={"rights": ()}))
    await lists(rig, "mine")
    assert not rig.sleepers()


async def test_what_a_guest_typed_into_ends_too_and_the_rest_still_goes_idle(rig, monkeypatch):
    monkeypatch.setattr(terminals, "RECHECK_SECONDS", 0.05)
    share = Share(project="shop", person="bob", rights=["prompt"])
    async with open_desk(rig, idle_minutes=0.05) as desk:
        for name in ("mine", "t"):
            await desk.call("start", name, command="cat", wait_seconds=0)
        await rig.order(SetShare, share=share)
        await desk.finish()
        await desk.begin(person="bob")
        await desk.asks("allow", "send", text="hello", wait_seconds=0)
        await desk.finish()
        await rig.order(SetShare, share=share.model_copy(update={"rights": ()}))
        await lists(rig, "mine")
        await lists(rig)


async def test_an_idle_session_loses_its_terminals(rig):
    async with open_desk(rig, idle_minutes=0.001) as desk:
        await desk.call("start", command="echo up; sleep 300", until="up")
        assert rig.processes()
        await desk.finish()
        await until("the terminal to end", lambda: not rig.processes())


@pytest.mark.slow
async def test_a_terminal_is_confined_and_ctrl_c_spares_its_sandbox(sandbox_root):
    async with open_desk(rig := Rig(sandbox_root), sandbox=True) as desk:
        await desk.call("start", command=BASH, until="$ ")
        assert "Read-only" in await desk.call("send", text="touch a ../b", until="$ ")
        await desk.call("send", text="sleep 300", wait_seconds=0)
        await until("the sleeper", rig.sleepers)
        await desk.call("send", key="ctrl-c", until="$ ")
        assert "130" in await desk.call("send", text="echo $?", until="130")
        assert rig.read("a") == "" and not (sandbox_root / "b").exists()
    assert not rig.processes()


@pytest.mark.slow
async def test_a_terminal_from_before_the_sandbox_is_no_way_out_of_it(sandbox_root):
    async with open_desk(rig := Rig(sandbox_root)) as desk:
        await desk.call("start", command="cat", wait_seconds=0)
        await desk.finish()
        projects = {"shop": {"path": str(rig.project), "sandbox": True}}
        await rig.host.reload(agent.HostSettings.model_validate({"projects": projects}))
        await desk.begin()
        with pytest.raises(Refused, match="no terminal"):
            await desk.call("send", text="touch ../b")


@pytest.mark.slow
async def test_terminals_outlast_a_killed_host_and_end_with_the_next(rig):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.host_agent.features.terminals.test_tools", rig.root),
        cwd=Path(__file__).parents[4],
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        assert await process.stdout.readline() == b"ready\n"
    finally:
        process.kill()
        await process.wait()
    async with rig.running():
        assert len(rig.sleepers()) == 4
    assert not rig.processes()


async def doomed_host(root):
    async with open_desk(Rig(root)) as desk:
        await desk.sprawl()
        print("ready", flush=True)
        await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(doomed_host(Path(sys.argv[1])))
