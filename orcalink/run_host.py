"""Wires a host agent to its gateway: pairing, and the link that follows."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from host_agent.agent import open_host
from host_agent.api.values import Introduction, Welcome
from host_agent.settings import HostSettings
from orcalink.errors import StartError
from orcalink.process import announce, claim
from orcalink.settings import tables
from orcalink.settings.file import SettingsFile
from relay.identity import Identity
from relay.invite import Invite
from relay.pairing import Membership, pair
from relay.spoke import Spoke


class Pairing(Membership, frozen=True):
    owner: str


@dataclass(frozen=True)
class HostPlan:
    """All of the settings that a host needs, checked."""

    folder: Path
    settings: HostSettings
    hidden_variables: Collection[str]
    settings_file: Path

    @classmethod
    def read(cls, file: SettingsFile) -> "HostPlan":
        settings = file.load(HostSettings, "host").anchored(file.path.parent, Path.cwd())
        hidden = file.variables("gateway", "relay", "channels") - {"HOME", "USER", "PATH"}
        return cls(tables.data_dir(file) / "host", settings, hidden, file.path)

    @property
    def identity(self) -> Identity:
        return Identity.load_or_create(self.folder / "identity.pem")

    @property
    def pairing_file(self) -> Path:
        return self.folder / "pairing.json"


async def join(plan: HostPlan, invite: Invite) -> Pairing:
    introduction = Introduction(name=plan.settings.name).model_dump_json().encode()
    membership, welcome = await pair(invite, plan.identity, introduction)
    return Pairing(owner=Welcome.model_validate_json(welcome).owner, **dict(membership))


async def serve(plan: HostPlan, pairing: Pairing, secrets: Collection[str] = ()) -> None:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in plan.hidden_variables and not any(secret in value for secret in secrets)
    }
    async with open_host(
        plan.settings,
        owner=pairing.owner,
        folder=plan.folder,
        environment=environment,
        private=[plan.folder.with_name("gateway"), plan.settings_file],
        secrets=[*secrets, pairing.credential],
    ) as host:
        for name, project in plan.settings.projects.items():
            announce(f"Project {name}: {project.path}")
        announce(host.banner)
        spoke = Spoke(plan.identity, pairing, handlers=host.handlers, on_link=host.on_link)
        await spoke.run()


async def run_pair(plan: HostPlan, text: str) -> None:
    invite = Invite.parse(text)
    with claim(plan.folder):
        pairing = await join(plan, invite)
        pairing.save(plan.pairing_file)
    announce(f"{plan.settings.name} now serves {pairing.owner}. Start it with: orcalink host")


async def run_host(plan: HostPlan) -> None:
    with claim(plan.folder):
        if not plan.pairing_file.exists():
            why = (
                "This workstation is not paired. Send /pair to the bot, and run the line it gives."
            )
            raise StartError(why)
        await serve(plan, Pairing.load(plan.pairing_file))
