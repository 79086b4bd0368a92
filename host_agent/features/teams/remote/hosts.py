"""Finds the peers that would take a worker."""

import asyncio
from collections.abc import Sequence

from host_agent.api.remote_workers import AskModels, AskOffer
from host_agent.api.values import Actor, Mode, Model
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.features.teams.model import RemoteWorker, folded
from host_agent.features.teams.tools.arguments import NewWorker
from host_agent.store.sessions import SessionRecord
from host_agent.tools.tool import ToolError

ASKING_SECONDS = 10


class Hosts:
    def __init__(self, peers: Peers, name: str, owner: str) -> None:
        self._peers = peers
        self._here = ("", folded(name))
        self._owner = owner

    async def eligible(self, actor: Actor) -> list[dict[str, object]]:
        """Describes the peers that take workers, and those that are offline and so may."""
        described = await asyncio.gather(*(self._describe(n, actor) for n in self._peers.known()))
        return list(filter(None, described))

    async def models(self, host: str, actor: Actor, agent: str) -> Sequence[Model] | None:
        """An agent's models on a peer. None if the host is this one."""
        if host in self._here:
            return None
        asked = AskModels(actor=actor, agent=agent)
        return (await self._peers.ask(self._peers.named(host), asked, timeout=60)).models

    async def placement(
        self, actor: Actor, lead: SessionRecord, new: NewWorker, worker_id: str
    ) -> RemoteWorker | None:
        """Where the worker is to work, if not here."""
        if new.host in self._here:
            if new.project not in ("", folded(lead.project)):
                raise ToolError(f"A worker on this workstation works in {lead.project}.")
            return None
        peer = self._peers.named(new.host)
        offer = await self._peers.ask(peer, AskOffer(actor=actor), timeout=ASKING_SECONDS)
        if not offer.projects:
            raise ToolError(
                f"No project of {peer.name} is shared with this team. Its owner, {peer.owner}, "
                "lists them under [host.peers], and for another person also sends /share."
            )
        projects = {folded(name): name for name in offer.projects}
        if not (project := projects.get(new.project or folded(lead.project))):
            raise ToolError(f"Set project to one of {peer.name}'s: {', '.join(offer.projects)}.")
        if (new.agent or lead.harness) not in offer.agents:
            raise ToolError(f"Set agent to one of {peer.name}'s: {', '.join(offer.agents)}.")
        cap: Mode = "full" if folded(peer.owner) == folded(self._owner) else "ask"
        return RemoteWorker(id=worker_id, peer=peer.id, host=peer.name, project=project, cap=cap)

    async def _describe(self, peer: Neighbour, actor: Actor) -> dict[str, object] | None:
        try:
            offer = await self._peers.ask(peer, AskOffer(actor=actor), timeout=ASKING_SECONDS)
        except ProblemError as error:
            offline = error.problem.code == "peer_offline"
            return {"host": peer.name, "online": False} if offline else None
        if not offer.projects:
            return None
        return {"host": peer.name, "online": True, "owner": peer.owner} | offer.model_dump()
