"""The host's handle on one sandbox: starts its supervisor, and gives it orders."""

import asyncio
import json
import os
import platform
import shlex
import shutil
import sys
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.system.processes import Child, Spawner
from host_agent.system.runner import PATIENCE_SECONDS
from host_agent.system.runners import short_path
from host_agent.system.sandbox.layout import Layout
from host_agent.system.sandbox.supervisor import orders
from host_agent.system.sandbox.supervisor.orders import (
    Approved,
    Order,
    Status,
    Update,
    ViewSettings,
)
from host_agent.system.tasks import started

SECONDS = 20
PYTHON = (sys.executable, "-I", "-S")
MAIN = f"""import sys
sys.path.append(sys.argv[1])
from {orders.__package__}.server import main
main(*sys.argv[2:])"""
SENDMSG = {"x86_64": 46, "i686": 370, "armv7l": 296, "ppc64le": 341, "s390x": 370}
SENDMSG_ELSEWHERE = 211  # on 64-bit Arm, and all newer processors
PACKAGES = {"bwrap": "bubblewrap", "perl": "perl"}
INSTALLERS = {"apt-get": "install", "dnf": "install", "pacman": "-S", "zypper": "install"}
PROXY = f"http://127.0.0.1:{orders.PROXY_PORT}"
LOOPBACK = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
PROXIED = {
    **dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), PROXY),
    **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), PROXY),
    **dict.fromkeys(("no_proxy", "NO_PROXY"), LOOPBACK),
    # For those that do not read the variables above by themselves.
    "NODE_USE_ENV_PROXY": "1",
    **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), PROXY),
}
JAVA_PROXY = "-Daether.connector.http.useSystemProperties=true " + " ".join(
    f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={orders.PROXY_PORT}"
    for scheme in ("http", "https")
)

Decide = Callable[[str], Awaitable[str]]  # on `HOST:PORT`: why it is refused, or nothing


class SandboxHandle:
    def __init__(self, folder: Path, spawner: Spawner) -> None:
        self._folder = folder
        self._spawner = spawner
        self._supervisor: Child | None = None
        self.shared = folder / orders.SHARED  # the agent has to see this
        self.wrapper = self.shared / "run"
        self.shell = self.shared / "bash"
        self.agent = (str(folder / "run-agent"),)
        self.command = (str(self.wrapper),)

    async def start(self) -> None:
        """Unless one is there. It starts no program before the first `update`."""
        if await self._order("status") is None:
            await self._start()

    async def update(self, update: Update) -> None:
        """Starts the supervisor, if none is there."""
        try:
            status = await self._order(update)
            if status is None:
                await self._start()
                status = await self._order(update)
        except OSError as error:
            raise ProblemError("sandbox_broke", repr(error)) from error
        if status is None or status["failure"]:
            raise ProblemError("sandbox_broke", status["failure"] if status else "")

    async def outdate(self) -> Status | None:
        """No program starts until the next `update`, and one that waits has the host asked."""
        return await self._order("outdate")

    async def is_busy(self) -> bool:
        """Whether a command is running, or has left a process behind."""
        status = await self._order("status")
        return bool(status and status["busy"])

    async def has_been_busy(self) -> bool:
        """At any time since this was last asked."""
        status = await self._order("checked")
        return not status or status["ran"]

    async def remove(self) -> None:
        await self.end()
        await asyncio.to_thread(shutil.rmtree, self._folder)

    async def end(self) -> None:
        """With all that runs in it."""
        with suppress(OSError):
            await self._order("end")
        if supervisor := self._supervisor:
            self._supervisor = None
            await supervisor.end()

    def approve(self, command: str, folder: Path, shell: Sequence[str]) -> None:
        """The next time that this command is started, it runs outside."""
        name = uuid.uuid4().hex
        approved = Approved(command=command, folder=str(folder), shell=list(shell))
        (draft := self._folder / name).write_text(json.dumps(approved))
        draft.rename(self._folder / orders.APPROVED / name)

    def approved(self) -> list[str]:
        """The commands that have not run since."""
        commands = []
        for file in (self._folder / orders.APPROVED).glob("*"):
            with suppress(FileNotFoundError):
                commands.append(json.loads(file.read_bytes())["command"])
        return commands

    def withdraw_approvals(self) -> bool:
        """Returns whether any was unused."""
        unused = list((self._folder / orders.APPROVED).glob("*"))
        for file in unused:
            file.unlink(missing_ok=True)
        return bool(unused)

    def prepare(self) -> None:
        """Writes its folder, which has to be there before a layout is made. Blocks."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        for name in orders.SHARED, orders.APPROVED:
            (self._folder / name).mkdir(exist_ok=True)

    @asynccontextmanager
    async def answering(self, decide: Decide) -> AsyncIterator[None]:
        """The supervisor's questions: about the network, or `WANTS_UPDATE`."""

        async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(OSError, ValueError):
                refusal = await decide(json.loads(await reader.readline()))
                writer.write(f"{json.dumps(refusal)}\n".encode())

        async def serve(connections: asyncio.Queue[_Streams]) -> None:
            async with asyncio.TaskGroup() as answers:
                while True:
                    answers.create_task(answer(*await connections.get()))

        queue: asyncio.Queue[_Streams] = asyncio.Queue()
        with short_path(self._folder / orders.QUESTIONS) as address:
            server = await asyncio.start_unix_server(lambda *pair: queue.put_nowait(pair), address)
        with closing(server):
            async with started(serve(queue)):
                yield

    async def _order(self, order: Order) -> Status | None:
        """None if no supervisor answers."""
        with suppress(FileNotFoundError, ConnectionError):
            os.utime(self._folder)  # it is in use
            async with asyncio.timeout(SECONDS):
                with short_path(self._folder / orders.CONTROL) as address:
                    reader, writer = await asyncio.open_unix_connection(address)
                with closing(writer):
                    writer.write(f"{json.dumps(order)}\n".encode())
                    status: Status | None = json.loads(await reader.readline() or "null")
                    return status
        return None

    async def _start(self) -> None:
        bwrap, perl = (find_program(self._spawner, name) for name in ("bwrap", "perl"))
        await self.end()
        await asyncio.to_thread(self._write_programs, perl)
        command = [
            *PYTHON,
            "-c",
            MAIN,
            str(Path(__file__).parents[3]),
            bwrap,
            str(PATIENCE_SECONDS),
        ]
        child = self._supervisor = await self._spawner.spawn(command, self._folder, talks=True)
        async with asyncio.timeout(SECONDS):
            said = await child.stdout.readline()
        if said != b"\n":
            await self.end()
            raise ProblemError("sandbox_broke", said.decode().strip() or child.last_words)

    def _write_programs(self, perl: str) -> None:
        # A copy, so that an upgrade does not change the client under a running supervisor.
        copy = shutil.copyfile(Path(__file__).with_name("client.pl"), self.shared / "client.pl")
        client = (perl, "-C0", copy, SENDMSG.get(platform.machine(), SENDMSG_ELSEWHERE))
        command = (*client, self.shared, Path(orders.START_COMMAND).name)
        for file, words in (
            (Path(*self.agent), (*client, self._folder, orders.START_AGENT)),
            (self.wrapper, command),
            (self.shell, (*command, self._spawner.find("bash") or "/bin/sh")),
        ):
            # Else a locale that is not installed would put a warning before each command's output.
            file.write_text(f'#!/bin/sh\nPERL_BADLANG=0 exec {shlex.join(map(str, words))} "$@"\n')
            file.chmod(0o700)


_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def find_program(spawner: Spawner, name: str) -> str:
    """The system's own before the PATH's, which may begin with a folder that an agent writes."""
    if found := shutil.which(name, path=os.defpath) or spawner.find(name):
        return found
    package = PACKAGES[name]
    fixes = (f"sudo {k} {verb} {package}" for k, verb in INSTALLERS.items() if spawner.find(k))
    raise ProblemError("sandbox_lacks", next(fixes, ""), package=package)


def view_of(
    layout: Layout,
    environment: Mapping[str, str],
    secrets: Sequence[str] = (),
    inherited_secrets: Sequence[str] = (),
) -> ViewSettings:
    return ViewSettings(
        mounts=list(layout.arguments),
        stamp=" ".join(str(mount.inode) for mount in layout.mounts.values()),
        environment={**environment, **PROXIED, **layout.environment},
        secrets=list(secrets),
        inherited_secrets=list(inherited_secrets),
    )
