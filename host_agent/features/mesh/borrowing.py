"""Runs a session on a peer's model, which is named `MODEL@HOST/SERVICE`."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from host_agent.api.mesh import ListServiceModels, ListServices
from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.features.mesh.endpoint import Endpoint, Loan
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.harnesses.protocol import Harness, Launch, Provider
from host_agent.sessions.observers import Observed, Observer

# A model's own name can have "/@" in it, as OpenRouter's presets do.
BORROWED = re.compile(r"(?P<model>.*[^/])@(?P<host>[^@/]+)/(?P<service>[^@/]+)")


async def borrowable(peers: Peers, harness: Harness) -> Sequence[Model]:
    """What can be had now. A peer or a service that does not answer is left out."""

    async def of(peer: Neighbour) -> list[Model]:
        models = []
        with suppress(ProblemError):
            for service in (await peers.ask(peer, ListServices())).services:
                if set(service.apis) & set(harness.capabilities.speaks):
                    with suppress(ProblemError):
                        listed = await peers.ask(peer, ListServiceModels(service=service.name))
                        models += [f"{name}@{peer.name}/{service.name}" for name in listed.models]
        return [Model(id=name) for name in models]

    return [model for each in await asyncio.gather(*map(of, peers.known())) for model in each]


class Borrowing(Observer):
    """Points the harness at the endpoint, once the peer has said that it would serve."""

    def __init__(self, peers: Peers, endpoint: Endpoint, observed: Observed) -> None:
        super().__init__(observed)
        self._peers = peers
        self._endpoint = endpoint

    async def equip(self, launch: Launch) -> Launch:
        harness, named = self.observed.harness, BORROWED.fullmatch(launch.model)
        if not named or harness.capabilities.takes_commands:
            return launch
        host, service = named["host"].strip(), named["service"].strip().lower()
        offered = await self._peers.ask(await self._peers.reach(host), ListServices())
        apis = {each.name: each.apis for each in offered.services}
        if service not in apis:
            raise ProblemError("service_not_offered", host=host, service=service)
        api = next((api for api in harness.capabilities.speaks if api in apis[service]), None)
        if api is None:
            raise ProblemError("service_foreign", harness=harness.title, host=host, service=service)
        loan = Loan(host, service, self.observed.stop)
        url, token = await self._endpoint.lend(self.observed.session.id, loan)
        return replace(launch, model=named["model"].strip(), provider=Provider(url, token, api))
