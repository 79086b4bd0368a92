"""A relay, a gateway and two hosts, which restart quickly.

Most of a start is imports. So each process is forked from one that has done those and nothing
else, and then runs the `orcalink` command line.
"""

import multiprocessing
import os
import random
import socket
import sys
from contextlib import suppress
from multiprocessing.context import ForkServerProcess
from pathlib import Path

from bench.chaos import agent
from bench.chaos.chat import quicken_channel
from bench.chaos.evidence import Effect
from tests.host_agent.features.review.repository import Repository
from tests.support.deployment import RELAY_TOKEN, Deployment
from tests.support.model import Model
from tests.support.platforms.telegram import Telegram
from tests.support.waiting import until

# Each host's owner has several accounts, for as many direct chats.
OWNERS = {"laptop": "ada", "tower": "bob"}
ACCOUNTS = {host: [f"{n}00{k}" for k in range(1, 6)] for n, host in enumerate(OWNERS, 1)}
PARTS = ("gateway", "relay", *OWNERS)


class Forked(ForkServerProcess):
    """Stands in for a `Popen`."""

    def __init__(self, command: list[str], home: dict[str, str], log: Path, plant: str) -> None:
        super().__init__()
        self._command, self._environment, self._log, self._plant = command, home, log, plant

    def run(self) -> None:
        from bench.chaos.plants import PLANTS
        from orcalink.cli import app

        os.environ.clear()
        os.environ.update(self._environment)
        os.chdir(self._log.parent)
        with self._log.open("a") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        quicken_channel()
        if self._plant:
            PLANTS[self._plant]()
        app(self._command)

    def poll(self) -> int | None:
        return self.exitcode

    returncode = property(poll)


def spare_port() -> int:
    """Away from those of the tests, which would take it while its server is dead."""
    while True:
        port = random.randrange(10_000, 15_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Cluster(Deployment):
    def __init__(self, folder: Path, model: Model, chat: Telegram, plant: str) -> None:
        super().__init__(folder, model, chat)
        multiprocessing.set_forkserver_preload(["bench.chaos.warm"])
        self.relay_port = spare_port()
        self.ledger = folder / "ledger"
        self.ledger.touch()
        self._plant = plant

    def start(self, part: str, *command: str) -> Forked:
        command = command or ("host" if part in OWNERS else part,)
        arguments = [*command, "--config", str(self.folder / f"{part}.toml")]
        (log := self.folder / f"{part}.log").touch()
        self.processes[part] = Forked(arguments, self.environment, log, self._plant)
        self.processes[part].start()
        return self.processes[part]

    async def open(self, relay_url: str) -> None:
        relay = {"listen": f"127.0.0.1:{self.relay_port}", "gateways": {"team": RELAY_TOKEN}}
        self.configure("relay", {"relay": relay})
        self.gateway["gateway"] = {
            "listen": f"127.0.0.1:{spare_port()}",
            "relay_url": relay_url,
            "relay_token": RELAY_TOKEN,
        }
        self.gateway["people"] = {
            owner: {"accounts": [f"telegram:{user}" for user in ACCOUNTS[host]]}
            for host, owner in OWNERS.items()
        }
        self.configure("gateway", self.gateway)
        self.start("relay")
        self.start("gateway")
        for host in OWNERS:
            await self._add(host)
        await until("both hosts", lambda: self.log("gateway").count("is online") >= len(OWNERS))

    def effects(self) -> list[Effect]:
        *whole, _being_written = self.ledger.read_text().split("\n")
        return [Effect.parse(line.strip()) for line in whole]

    def mishaps(self) -> list[str]:
        """What no kill explains. Call it while every part should be running."""
        gone = [f"{part} exited by itself" for part in PARTS if not self.processes[part].is_alive()]
        return gone + [f"{p}.log has a traceback" for p in PARTS if "Traceback" in self.log(p)]

    async def _add(self, host: str) -> None:
        (project := self.project / host).mkdir()
        Repository.create(project, {"README.md": "A shop\n"})
        arguments = ["-IS", agent.__file__, str(self.ledger)]
        light = {"kind": "acp", "command": sys.executable, "args": arguments}
        own = {"name": host, "harness": "light", "projects": {"shop": str(project)}}
        own["mode"] = "ask"
        own["harnesses"] = self.host["harnesses"] | {"light": light}
        self.configure(host, {"host": own})
        await self.platform.say("/pair", user=ACCOUNTS[host][0])
        await self.join(host, self.platform, chat=ACCOUNTS[host][0])
