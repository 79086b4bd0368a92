"""Wires a host agent to its gateway: pairing, and the link that follows."""

import asyncio
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from host_agent.agent import Host, open_host
from host_agent.api.values import Introduction, Welcome
from host_agent.errors import HostError
from host_agent.policy.redaction import maskable
from host_agent.sessions.observers import Observe
from host_agent.sessions.session import Crash
from host_agent.settings import HostSettings
from orcalink.errors import StartError
from orcalink.local_control import HostState, Request, serve_requests
from orcalink.monitoring.host import TurnLog
from orcalink.monitoring.monitor import UNMONITORED, Monitor, open_monitor
from orcalink.monitoring.settings import MonitoringSettings
from orcalink.process import announce, claim, start_again
from orcalink.settings import tables
from orcalink.settings.file import SettingsFile
from relay.host_client import HostClient
from relay.identity import Identity
from relay.invite import Invite
from relay.link import Handler, Link
from relay.pairing import Membership, pair

UNPAIRED = "This workstation is not paired. Send /pair to the bot, and run the line it gives."
QUIET_SECONDS = 30  # for which a restart waits for an order under way, such as a merge


class Pairing(Membership, frozen=True):
    owner: str


@dataclass(frozen=True)
class HostConfig:
    """All of the settings that a host needs, checked."""

    folder: Path
    settings: HostSettings
    hidden_variables: Collection[str]
    settings_file: Path
    monitoring: MonitoringSettings

    @classmethod
    def read(cls, file: SettingsFile) -> "HostConfig":
        settings = file.load(HostSettings, "host").anchored(file.path.parent, Path.cwd())
        ours = file.variables("gateway", "relay", "channels", "monitoring")
        hidden, monitoring = ours - {"HOME", "USER", "PATH"}, MonitoringSettings.read(file)
        return cls(tables.data_dir(file) / "host", settings, hidden, file.path, monitoring)

    @property
    def identity(self) -> Identity:
        return Identity.load_or_create(self.folder / "identity.pem")

    @property
    def pairing_file(self) -> Path:
        return self.folder / "pairing.json"

    def environment(self, secrets: Collection[str]) -> dict[str, str]:
        """What harnesses get: this process's own, less Orcalink's secrets."""
        secrets = {*secrets, *self.settings.secrets}
        telling = maskable(secrets)  # a token such as "local" is also a part of PATH
        return {
            name: value
            for name, value in os.environ.items()
            if name not in self.hidden_variables
            and value not in secrets
            and not any(each in value for each in telling)
        }


class HostControl:
    """Answers this machine's own commands about a running host."""

    def __init__(self, config: HostConfig, host: Host) -> None:
        self._file = config.settings_file
        self._settings = config.settings
        self._host = host
        self._link: Link | None = None
        self._started = time.time()
        self._invokes = 0  # that are being served
        self._restarting = asyncio.Event()
        self.handlers = {name: self._counted(each) for name, each in host.handlers.items()}

    def linked(self) -> bool:
        return self._link is not None and not self._link.closed

    async def on_link(self, link: Link) -> None:
        self._link = link
        await self._host.on_link(link)

    async def run(self, request: Request) -> HostState:
        if request == "restart":
            self._restarting.set()
        return HostState(
            started=self._started,
            refusal=await self._reload() if request == "reload" else "",
            settings_file=self._file,
            projects={name: project.path for name, project in self._settings.projects.items()},
            linked=self.linked(),
        )

    async def restart_when_asked(self) -> None:
        await self._restarting.wait()
        deadline = time.monotonic() + QUIET_SECONDS
        while self._invokes and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        announce("Restarting. Running turns go on.")
        start_again()

    def _counted(self, handler: Handler) -> Handler:
        async def counted(link: Link, body: bytes) -> bytes:
            self._invokes += 1
            try:
                return await handler(link, body)
            finally:
                self._invokes -= 1

        return counted

    async def _reload(self) -> str:
        try:
            settings = HostConfig.read(SettingsFile.read(self._file, os.environ)).settings
            await self._host.reload(settings)
        except (StartError, HostError) as error:
            return str(error)
        self._settings = settings
        return ""


async def join(config: HostConfig, invite: Invite) -> Pairing:
    introduction = Introduction(name=config.settings.name).model_dump_json().encode()
    membership, welcome = await pair(invite, config.identity, introduction)
    return Pairing(owner=Welcome.model_validate_json(welcome).owner, **dict(membership))


async def serve(
    config: HostConfig,
    pairing: Pairing,
    secrets: Collection[str] = (),
    *,
    quiet: bool = False,
    monitor: Monitor = UNMONITORED,
    observers: Sequence[Observe] = (),
    crash: Crash | None = None,
) -> None:
    async with open_host(
        config.settings,
        owner=pairing.owner,
        folder=config.folder,
        environment=config.environment(secrets),
        private=[config.folder.with_name("gateway"), config.settings_file],
        secrets=[*secrets, pairing.credential],
        observers=observers,
        crash=crash,
    ) as host:
        if not quiet:
            for name, project in config.settings.projects.items():
                announce(f"Project {name}: {project.path}")
            announce(host.banner)
        control = HostControl(config, host)
        client = HostClient(
            config.identity,
            pairing,
            handlers=control.handlers,
            on_link=control.on_link,
            mesh=host.mesh,
        )
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(serve_requests(config.folder, control.run))
            tasks.create_task(control.restart_when_asked())
            tasks.create_task(host.watch())
            with monitor.gauge("host_linked", "1 while linked to the gateway.", control.linked):
                await client.run()


async def run_host(config: HostConfig, crash: Crash | None = None) -> None:
    with claim(config.folder):
        if not config.pairing_file.exists():
            raise StartError(UNPAIRED)
        pairing, running = Pairing.load(config.pairing_file), set[str]()
        async with open_monitor(config.monitoring) as monitor:
            with monitor.gauge("host_turns_running", "Turns that run here.", lambda: len(running)):
                observers = [partial(TurnLog, running)]
                await serve(config, pairing, monitor=monitor, observers=observers, crash=crash)
