"""Orcalink as real processes, each with an environment and a home made for the test."""

import asyncio
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import tomli_w

from tests.support import harnesses
from tests.support.agents import claude
from tests.support.leftovers import end_programs
from tests.support.waiting import free_port, until

ORCALINK = Path(sys.executable).with_name("orcalink")
RELAY_TOKEN = "invented-relay-token"


class Deployment:
    """`settings` holds each part's tables, for a test to change before it starts the part."""

    def __init__(self, folder, model, platform=None):
        self.folder, self.model, self.platform = folder, model, platform
        self.project = folder / "shop"
        self.project.mkdir()
        self.environment = harnesses.bare_environment(folder / "home")
        self.processes = {}
        self._spent = set()
        self.port = free_port()
        self.gateway = {"gateway": {"listen": f"127.0.0.1:{self.port}"}}
        if platform:
            self.gateway["channels"] = {platform.kind: platform.settings()}
            account = f"{platform.kind}:{platform.user}"
            self.gateway["people"] = {"ada": {"role": "admin", "accounts": [account]}}
        self.host = {
            "mode": "ask",
            "name": "laptop",
            "harness": "claude",
            "projects": {"shop": str(self.project)},
            "harnesses": {"claude": claude.table(model, folder / "home")},
        }

    def configure(self, part, tables):
        projects = tables.get("host", {}).get("projects", {})
        if projects.get("shop") == str(self.project) and not (self.project / ".git").exists():
            # Without git there are no worktrees, so sessions run side by side only by choice.
            shop = {"shop": {"path": str(self.project), "concurrent": True}}
            tables = tables | {"host": tables["host"] | {"projects": projects | shop}}
        settings = {"data_dir": str(self.folder / "data" / part)} | tables
        (self.folder / f"{part}.toml").write_text(tomli_w.dumps(settings))

    def start(self, part, *command):
        """Run `orcalink PART`, or another command with that part's settings."""
        with (self.folder / f"{part}.log").open("a") as log:
            self.processes[part] = subprocess.Popen(
                [ORCALINK, *(command or [part]), "--config", self.folder / f"{part}.toml"],
                cwd=self.project,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self.processes[part]

    async def kill(self, part):
        self.processes[part].kill()
        await self.exits(part)

    async def reboot(self, part):
        """Kills it with its agents, which otherwise wait for the next host."""
        await self.kill(part)
        await end_programs(self.folder / "data" / part / "host")

    async def exits(self, part):
        await until(f"{part} to exit", lambda: self.processes[part].poll() is not None)
        return self.processes[part].returncode

    def log(self, part):
        return (self.folder / f"{part}.log").read_text()

    async def delivered(self, part):
        """Wait until the gateway has recorded its sends, which no person could outrun."""
        path = self.folder / "data" / part / "gateway/gateway.db"
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as store:
            due = "SELECT id FROM desired_cards WHERE state = 'due'"
            await until("the record", lambda: not store.execute(due).fetchall())

    def read(self, name):
        path = self.project / name
        return path.read_text() if path.exists() else ""

    def working_in_project(self, project=None):
        """Harnesses and their commands."""
        ours = {process.pid for process in self.processes.values()}
        return [
            process
            for process in psutil.process_iter(["cwd", "cmdline"])
            if process.info["cwd"] == str(project or self.project) and process.pid not in ours
        ]

    async def up(self):
        self.configure("up", self.gateway | {"host": self.host})
        self.start("up")
        await until("the channel", lambda: ": receiving" in self.log("up"), 60)

    async def apart(self):
        """A relay, a gateway and a host, paired from chat."""
        self.start_servers(f"127.0.0.1:{free_port()}")
        self.configure("host", {"host": self.host})
        await self.platform.say("/pair")
        await self.join("host", self.platform)

    def start_servers(self, listen):
        """A relay at this address, and a gateway that uses it."""
        self.configure("relay", {"relay": {"listen": listen, "gateways": {"team": RELAY_TOKEN}}})
        self.gateway["gateway"] |= {"relay_url": f"http://{listen}", "relay_token": RELAY_TOKEN}
        self.configure("gateway", self.gateway)
        self.start("relay")
        self.start("gateway")

    async def join(self, part, platform, chat=None):
        """Pair a host by an unspent invite that this platform shows, and start it."""

        def unspent():
            shown = " ".join(card.text for card in platform.showing("orcalink pair", chat=chat))
            return set(re.findall(r"orcalink pair (\S+)", shown)) - self._spent

        self._spent.add(invite := (await until("an invite", unspent, 60)).pop())
        await self.run(part, "pair", invite)
        self.start(part, "host")

    async def run(self, part, *command):
        self.start(part, *command)
        assert await self.exits(part) == 0, self.log(part)

    async def close(self):
        for process in self.processes.values():
            process.terminate()
        try:
            await asyncio.gather(*map(self.exits, self.processes))
        finally:
            for part, process in self.processes.items():
                process.kill()
                print(f"--- {part}\n{self.log(part)}")
            for sockets in self.folder.glob("data/*/host/runners"):  # of a host that stayed dead
                if any(sockets.glob("*.*")):
                    await end_programs(sockets.parent)
        assert not any("Traceback" in self.log(part) for part in self.processes)
