"""Joins the links with peers, and the models that are lent and borrowed over them, to the host."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from host_agent.api.mesh import Introduce
from host_agent.api.values import PeerName, Workstation
from host_agent.features import Feature
from host_agent.features.mesh.borrowing import Borrowing, borrowable
from host_agent.features.mesh.endpoint import Endpoint
from host_agent.features.mesh.lending import lending
from host_agent.features.mesh.peers import Peers
from host_agent.features.mesh.settings import WithPeers


@asynccontextmanager
async def open_mesh(settings: WithPeers, peers: Peers) -> AsyncIterator[Feature]:
    endpoint = Endpoint(peers)
    names = tuple(PeerName(name=name, owner=p.owner or "") for name, p in settings.peers.items())

    async def release(session: str) -> None:
        endpoint.revoke(session)

    def describe(workstation: Workstation) -> Workstation:
        return workstation.model_copy(update={"peers": names})

    async with lending(settings.name, settings.services, peers):
        try:
            yield Feature(
                observe=partial(Borrowing, peers, endpoint),
                serve=lambda table: table.live(Introduce, peers.introduce),
                release=release,
                describe=describe,
                models=partial(borrowable, peers),
                mesh=peers.mesh,
            )
        finally:
            await endpoint.close()
