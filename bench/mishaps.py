"""`python -m bench.mishaps [MISHAP] [PART]`: a full disk, a clock that jumps, a damaged store.

Each meets a real gateway or host that has an approval pending, a prompt queued and a job due.
Needs Linux, `unshare` and libfaketime. The exit status is 1 if any goes wrong.
"""

import argparse
import asyncio
import io
import os
import select
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from pathlib import Path

from bench.chaos import agent
from bench.chaos.chat import TIME_SCALE
from bench.chaos.cluster import Cluster, Forked, spare_port
from tests.support.deployment import RELAY_TOKEN
from tests.support.model import Model, scripted_model
from tests.support.platforms.base import Shown
from tests.support.platforms.telegram import Telegram
from tests.support.waiting import until

PARTS = ("gateway", "host")
START_SECONDS = 240  # even on a busy machine


class Faked(Forked):
    def run(self) -> None:
        # Under libfaketime 0.9.10 with real timers, Python's own fails with EINVAL.
        time.sleep = lambda seconds: select.select([], [], [], seconds)
        super().run()


class Scene(Cluster):
    """The mishap is to befall `part`, whose data is on a small disk and whose clock can be set."""

    def __init__(self, folder: Path, model: Model, chat: Telegram, part: str) -> None:
        super().__init__(folder, model, chat, plant="")
        self.part, self.chat, self.disk = part, chat, folder / "data" / part
        self.store = self.disk / part / f"{part}.db"
        arguments = ["-IS", agent.__file__, str(self.ledger)]
        light = {"kind": "acp", "command": sys.executable, "args": arguments}
        self.host |= {"harness": "light", "approval_hours": 4}
        self.host["harnesses"] = {"light": light}
        self.disk.mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", self.disk], check=True)
        (folder / "true-clock").write_text("+0h\n")
        self.set_clock(0)

    def start(self, part: str, *command: str) -> Forked:
        clock = self.folder / ("clock" if part == self.part else "true-clock")
        environment = self.environment | {"FAKETIME_TIMESTAMP_FILE": str(clock)}
        arguments = [*(command or [part]), "--config", str(self.folder / f"{part}.toml")]
        (log := self.folder / f"{part}.log").touch()
        self.processes[part] = Faked(arguments, environment, log, plant="")
        self.processes[part].start()
        return self.processes[part]

    def set_clock(self, hours: int) -> None:
        (self.folder / "clock.new").write_text(f"{hours:+}h\n")
        (self.folder / "clock.new").replace(self.folder / "clock")

    @contextmanager
    def disk_full(self) -> Iterator[None]:
        with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))
        yield
        (self.disk / "filler").unlink()

    async def link(self) -> None:
        relay, listen = (f"127.0.0.1:{spare_port()}" for _ in range(2))
        reach = {"listen": listen, "relay_url": f"http://{relay}", "relay_token": RELAY_TOKEN}
        self.configure("relay", {"relay": {"listen": relay, "gateways": {"team": RELAY_TOKEN}}})
        self.configure("gateway", self.gateway | {"gateway": reach})
        self.configure("host", {"host": self.host})
        self.start("relay")
        self.start("gateway")
        await until("the relay", lambda: relay in self.log("relay"), START_SECONDS)
        await self.chat.say("/pair")
        await self.join("host", self.chat)
        await until("the link", lambda: "is online" in self.log("gateway"), START_SECONDS)

    async def exits(self, part: str) -> int:
        process = self.processes[part]
        await until(f"{part} to exit", lambda: process.poll() is not None, START_SECONDS)
        return process.returncode

    async def busy(self, job_in: str) -> Shown:
        """Returns the card of the approval that job `a` waits for. Job `b` is queued behind it."""
        await self.link()
        await self.chat.say("job a allow")
        card = await self.chat.sees(button="Allow", seconds=START_SECONDS)
        await self.chat.say("job b plain")
        await self.chat.sees("Queued")
        await self.chat.say(f"/cron in {job_in} job c plain")
        await self.chat.sees("job c plain")
        return card

    async def logs(self, words: str) -> None:
        await until(f"{words!r} in the log", lambda: words in self.log(self.part))

    async def answers(self, *jobs: str) -> None:
        for job in jobs:
            await self.chat.sees(f"answer {job}")
            assert len(self.chat.showing(f"answer {job}")) == self.did("start", job) == 1, job

    def did(self, verb: str, job: str) -> int:
        return sum(line.split()[1:3] == [verb, job] for line in self.ledger.read_text().split("\n"))


def faketime() -> Path | None:
    return next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


async def disk(scene: Scene) -> None:
    """A tap, a prompt and the job's time come while the disk is full. All is done afterwards."""
    card = await scene.busy("5s")
    with scene.disk_full():
        await scene.chat.tap(card, "Allow")
        await scene.chat.say("job d plain")
        await scene.logs("the disk is full")
        await asyncio.sleep(15)  # the length of the mishap
        assert not scene.did("ran", "a"), "it acted on a decision that it could not store"
    await scene.answers("a", "b", "c", "d")
    assert scene.did("ran", "a") == 1


async def disk_in_a_turn(scene: Scene) -> None:
    """A command ends while the disk is full. Its output arrives afterwards."""
    scene.host |= {"max_mode": "full", "mode": "full"}
    await scene.link()
    await scene.chat.say("/sh echo x >> began; until [ -e go ]; do sleep 1; done; expr 40000 + 2")
    await until("the command", lambda: scene.read("began"))
    with scene.disk_full():
        (scene.project / "go").touch()
        await scene.logs("the disk is full")
        await asyncio.sleep(5)
    await scene.chat.sees("40002")
    assert scene.read("began") == "x\n"


async def disk_and_stop(scene: Scene) -> None:
    """`/stop` comes while the disk is full. The command ends, and the queue never runs."""
    scene.host |= {"max_mode": "full", "mode": "full"}
    await scene.link()
    await scene.chat.say("/sh echo $$ > pid; while sleep 0.1; do echo filling; done")
    await scene.chat.say("/sh touch queued")
    await scene.chat.sees("Queued")
    process = Path("/proc", (await until("the command", lambda: scene.read("pid"))).strip())
    with scene.disk_full():
        await scene.chat.say("/stop")
        if scene.part == "host":  # a gateway that cannot store a message does not take it
            await until("the command to end", lambda: not process.exists())
            await scene.chat.sees("cannot write to its disk")
    await scene.chat.sees("Stopped")
    assert not process.exists() and not (scene.project / "queued").exists()


async def clock(scene: Scene) -> None:
    """Three hours on, then five back. The approval outlasts both, and the job runs once."""
    card = await scene.busy("150m" if scene.part == "gateway" else "5s")
    scene.set_clock(3)
    await scene.answers("c")
    await scene.chat.say("/status")
    await scene.chat.sees("laptop")
    await asyncio.sleep(10)  # long enough for the later time to be written down
    scene.set_clock(-2)
    await scene.chat.tap(card, "Allow")
    await scene.answers("a", "b", "c")
    await until("no card to look busy", lambda: not scene.chat.showing(button="Stop"))
    assert scene.did("ran", "a") == 1


async def sleep(scene: Scene) -> None:
    """Five hours pass at once. An approval of four is over by the host's clock, and by no other."""
    card = await scene.busy("1h" if scene.part == "host" else "270m")
    scene.set_clock(5)
    await scene.chat.tap(card, "Allow")
    await scene.answers("a", "b")
    if scene.part == "host":
        await scene.chat.sees("nobody answered in time")
    assert scene.did("ran", "a") == (scene.part == "gateway")


async def damage(scene: Scene) -> None:
    """The store is scribbled on, then cut short. It is named, and a backup restored."""
    await scene.busy("1h")
    backup = str(scene.folder / "backup.zip")
    shutil.copy(scene.folder / f"{scene.part}.toml", scene.folder / "backup.toml")
    await scene.run("backup", "backup", backup)
    del scene.processes["backup"]
    await scene.kill(scene.part)
    for harm in (_scribble, _truncate):
        harm(scene.store)
        before = scene.log(scene.part).count("it is damaged")
        scene.start(scene.part)
        assert await scene.exits(scene.part) == 1
        assert scene.log(scene.part).count("it is damaged") > before
    await scene.run(scene.part, "restore", backup)
    scene.start(scene.part)
    await until("the link", lambda: scene.log("gateway").count("is online") > 1, START_SECONDS)
    await until("the approval to be void", lambda: not scene.chat.showing(button="Allow"))
    if scene.part == "host":  # both turns are shown as interrupted, and neither runs unasked
        await until("two cards", lambda: len(scene.chat.showing(button="Resume")) == 2)
    else:
        await scene.answers("a", "b")
    await scene.chat.say("job d plain")
    await scene.answers("d")
    assert not scene.did("ran", "a") and scene.did("start", "a") == 1


def _scribble(store: Path) -> None:
    """All but the first page. A young store is mostly in its log, so that is moved over first."""
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    whole = store.read_bytes()
    store.write_bytes(whole[:4096].ljust(len(whole), b"\xa5"))


def _truncate(store: Path) -> None:
    os.truncate(store, 5000)


MISHAPS = {
    each.__name__: each for each in (disk, disk_in_a_turn, disk_and_stop, clock, sleep, damage)
}


async def play(mishap: str, part: str, folder: Path) -> None:
    async with scripted_model() as model, Telegram(time_scale=TIME_SCALE) as chat:
        scene = Scene(folder, model, chat, part)
        try:
            await MISHAPS[mishap](scene)
            assert all(each.poll() is None for each in scene.processes.values()), "a part exited"
        finally:
            with redirect_stdout(io.StringIO()):  # it prints the logs, and objects to tracebacks
                await scene.close()


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.mishaps", description=__doc__)
    parser.add_argument("mishap", nargs="?", choices=MISHAPS)
    parser.add_argument("part", nargs="?", choices=PARTS)
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    asked, failures = parser.parse_args(), 0
    if not faketime():
        parser.error("install libfaketime")
    if not asked.unshared:  # so that nothing else sees its disks, and they go when it does
        again = [sys.executable, "-m", "bench.mishaps", *sys.argv[1:], "--unshared"]
        clocks = {
            "LD_PRELOAD": str(faketime()),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",  # timers do not jump, just as in sleep
        }
        os.execvpe(
            "unshare", ["unshare", "--map-root-user", "--mount", *again], os.environ | clocks
        )
    for mishap in [asked.mishap] if asked.mishap else MISHAPS:
        for part in [asked.part] if asked.part else PARTS:
            folder = Path(tempfile.mkdtemp(prefix="mishap-")).resolve()
            try:
                asyncio.run(play(mishap, part, folder))
            except AssertionError:
                failures += 1
                print(f"FAILED {mishap} {part}; logs are in {folder}\n{traceback.format_exc()}")
            else:
                subprocess.run(["umount", folder / "data" / part], check=True)
                shutil.rmtree(folder)
                print(f"ok     {mishap} {part}")
            sys.stdout.flush()
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
