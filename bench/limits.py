"""`python -m bench.limits`: pushes at each stated limit, just past it and far past it.

Each limit gets a process with a cap on memory and time. The exit status is 1 unless the limit
itself is taken and all beyond it meets the stated refusal.
"""

import asyncio
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from pydantic import BaseModel, ValidationError

from bench.fuzz.commands import new_desk
from bench.fuzz.text import verdict
from cards.text import card_text
from channels.web import wire
from host_agent.api import desktop, invokes
from host_agent.errors import ProblemError
from host_agent.features.memory.notes_file import NotesFile
from host_agent.features.plans.tools import Steps
from host_agent.features.review.checks.syntax import check_syntax
from host_agent.features.teams.tools.arguments import Report
from host_agent.features.terminals.tools import Send
from relay.envelope import Frame, Kind
from relay.errors import LinkError
from tests.host_agent.rig import Rig as HostRig
from tests.relay.rig import Rig as RelayRig

MEMORY = 2 * 2**30  # bytes of address space
CPU_SECONDS = 30
SECONDS = 120
ROOT = Path(__file__).parents[1]

Push = Callable[[int], str]  # with this much, it returns what it is told


@dataclass(frozen=True)
class Limit:
    page: str
    stated: str  # in that page, so that this table cannot drift from it
    most: int
    far: int
    push: Push
    refusal: str


def typing(messages: Callable[[int], list[str]]) -> Push:
    def push(amount: int) -> str:
        with (desk := new_desk()).trial():
            return " ".join(map(card_text, [desk.say(text) for text in messages(amount)][-1]))

    return push


def judging(line: Callable[[int], str]) -> Push:
    return lambda amount: verdict(line(amount), "plan")


def giving(model: type[BaseModel], fields: Callable[[int], object]) -> Push:
    def push(amount: int) -> str:
        try:
            model.model_validate(fields(amount))
        except ValidationError as error:
            assert all(each["type"] != "missing" for each in error.errors()), error
            return " ".join(each["msg"] for each in error.errors())
        return ""

    return push


def in_a_folder(work: Callable) -> Push:
    def push(amount: int) -> str:
        with TemporaryDirectory() as folder:
            try:
                return asyncio.run(work(Path(folder), amount)) or ""
            except LinkError as error:
                return error.code.value
            except ProblemError as error:
                return error.problem.code

    return push


def prompting(texts: Callable[[int], list[str]]) -> Push:
    """Each is a command that waits for an approval which never comes."""

    async def work(folder: Path, amount: int) -> str:
        async with HostRig(folder).running() as host:
            return [await host.refusal(invokes.Prompt, text=text) for text in texts(amount)][-1]

    return in_a_folder(work)


@in_a_folder
async def body(folder: Path, size: int) -> None:
    async with RelayRig(folder) as rig:
        host = await rig.host(gateway := await rig.gateway())
        await (await host.link(gateway)).invoke("note", bytes(size), timeout=SECONDS)


@in_a_folder
async def frame(folder: Path, size: int) -> str:
    async with RelayRig(folder) as rig:
        socket = await rig.socket(await rig.paired(await rig.gateway()))
        try:
            await socket.send_bytes(Frame(Kind.DATA, dst="ab" * 16).encode().ljust(size))
        except ConnectionError:
            return "disconnected"
        async for message in socket:
            if Frame.decode(message.data).kind is Kind.ERROR:  # there is no such device
                return ""
        return "disconnected"


@in_a_folder
async def notes(folder: Path, size: int) -> None:
    notes = NotesFile(folder, "shop", Lock())
    notes.path.write_text(("- note\n" * size)[:size])
    await notes.notes()


@in_a_folder
async def source(folder: Path, size: int) -> str:
    (folder / "a.json").write_text("}".ljust(size))
    return "" if await check_syntax(folder, ["a.json"]) else "passed over"


def _plan(count: int) -> object:
    return {"steps": [{"id": n, "desc": "a", "expected": "b"} for n in range(count)]}


def _lines(size: int) -> object:
    return {"name": "a", "text": (("x" * 99 + "\n") * (size // 100 + 1))[:size]}


M = 10**7
# fmt: off
LIMITS = [
    Limit("chat", "A prompt | 100,000", 100_000, M, typing(lambda n: ["x" * n]), "is over 100,000"),
    Limit("chat", "one person | 50", 50, 200, typing(lambda n: ["x"] * n), "already have 50"),
    Limit("memory", "note of up to 2,000", 2000, M,
          typing(lambda n: ["/memory add " + "x" * n]), "can have 2,000"),
    Limit("memory", "at most 500 kB", 500_000, M, notes, "memory_full"),
    Limit("schedules", "text | 4,000", 4000, M,
          typing(lambda n: ["/cron in 1h " + "x" * n]), "4,000"),
    Limit("schedules", "one person | 20", 20, 100,
          typing(lambda n: ["/cron in 1h x"] * n), "already have 20"),
    Limit("schedules", "120 a minute", 2, 19,
          typing(lambda n: ["/cron every 1s x"] * n), "more than 120"),
    Limit("schedules", "to 366 days", 366, 10**30,
          typing(lambda n: [f"/cron in {n}d x"]), "from 1s to 366d"),
    Limit("harnesses", "up to 500,000", 500_000, M, prompting(lambda n: ["x" * n]), "too_long"),
    Limit("harnesses", "Up to 100 wait", 100, 300, prompting(lambda n: ["x"] * n), "queue_full"),
    Limit("permissions", "20,000 characters", 20_000, M,
          judging(lambda n: "echo ".ljust(n, "x")), "read_only"),
    Limit("permissions", "200 commands", 200, 6000, judging(lambda n: "ls;" * n), "read_only"),
    Limit("permissions", "four wrappers", 4, 3000,
          judging(lambda n: "nice " * n + "ls"), "read_only"),
    Limit("devicelink", "Under 1 MiB", 2**20 - 1, 10 * M, frame, "disconnected"),
    Limit("devicelink", "body | 16 MiB", 2**24, 20 * M, body, "too_large"),
    Limit("review", "over 256 KB", 256 * 1024, 10 * M, source, "passed over"),
    Limit("plans", "up to 30 steps", 30, 100_000, giving(Steps, _plan), "at most 30"),
    Limit("teams", "up to 32,000", 32_000, M,
          giving(Report, lambda n: {"message": "x" * n}), "at most 32000"),
    Limit("terminal", "types up to 16,000", 16_000, M, giving(Send, _lines), "at most 16000"),
    Limit("terminal", "up to 1,000 bytes", 1000, 16_000,
          giving(Send, lambda n: {"name": "a", "text": "x" * n}), "over 1000 bytes"),
    Limit("desktop", "up to 2,000", 2000, M,
          giving(desktop.Type, lambda n: {"text": "x" * n}), "at most 2000"),
    Limit("../operate/channels/web", "100,000 characters", 100_000, M,
          giving(wire.Say, lambda n: {"id": "a" * 32, "act": "say", "text": "x" * n}), "100000"),
]
# fmt: on


def try_under_caps(index: int) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    limit = LIMITS[index]
    page = " ".join((ROOT / "docs/reference" / f"{limit.page}.md").read_text().split())
    assert limit.stated in page, "the page no longer says so"
    for amount in (limit.most, limit.most + 1, limit.far):
        told = limit.push(amount)
        assert (limit.refusal in told) == (amount > limit.most), f"at {amount}: {told[:300]!r}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"ok     {time.process_time():4.1f} s {peak:4} MB  {limit.page}: {limit.stated}")


def main() -> int:
    failures = 0
    for index, limit in enumerate(LIMITS):
        child = multiprocessing.Process(target=try_under_caps, args=(index,))
        child.start()
        child.join(SECONDS)
        child.kill()
        child.join()
        if child.exitcode:
            failures += 1
            print(f"FAILED {limit.page}: {limit.stated} (status {child.exitcode})", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
