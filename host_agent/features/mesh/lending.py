"""Lends this workstation's model servers. A peer names a service, and never an address."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import aiohttp
from pydantic import BaseModel, ValidationError

from host_agent.api import mesh as api
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.features.mesh.settings import ServiceSettings
from relay.link import Link

# Inference only: these servers also have routes that fetch, load and delete models.
ROUTES: Mapping[str, api.Api] = {
    "/v1/messages": "messages",
    "/v1/messages/count_tokens": "messages",
    "/v1/responses": "responses",
    "/v1/chat/completions": "chat",
}
REQUEST_HEADERS = ("accept", "anthropic-beta", "anthropic-version")
RESPONSE_HEADERS = ("content-type", "retry-after")
MOST_CALLS = 32  # at once, from one peer
PIECE = 64 * 1024
SILENCE_SECONDS = 15 * 60  # loading a model and reading a long prompt can take minutes
LIST_SECONDS = 10


class _Listed(BaseModel):
    id: str


class _Listing(BaseModel):
    data: list[_Listed] | None  # Ollama's is null until it has a model


@dataclass(frozen=True)
class _Call:
    link: Link
    service: str
    response: asyncio.Task[aiohttp.ClientResponse]

    def end(self) -> None:
        """Hangs up, which is what makes a model server stop generating."""
        response = self.response
        if not response.cancel() and not response.cancelled() and not response.exception():
            response.result().close()


@dataclass(frozen=True)
class Lender:
    name: str
    offers: Mapping[str, ServiceSettings]
    peers: Peers
    http: aiohttp.ClientSession
    _calls: dict[tuple[str, str], _Call] = field(default_factory=dict)  # by peer and call

    async def services(self, peer: Neighbour, _invoke: api.ListServices) -> api.Services:
        offered = (api.Service(name=n, apis=self.offers[n].apis) for n in peer.grants.services)
        return api.Services(services=tuple(offered))

    async def models(self, peer: Neighbour, invoke: api.ListServiceModels) -> api.ModelNames:
        service = self._offered(peer, invoke.service)
        with self._reaching(invoke.service):
            async with (
                asyncio.timeout(LIST_SECONDS),
                await self._request(service, "/v1/models", {}) as response,
            ):
                listing = _Listing.model_validate_json(await response.read())
        return api.ModelNames(models=tuple(each.id for each in listing.data or ()))

    async def call(self, peer: Neighbour, invoke: api.CallService) -> api.ResponseHead:
        service, key = self._offered(peer, invoke.service), (peer.id, invoke.call)
        if ROUTES.get(invoke.path) not in service.apis:
            raise ProblemError("service_not_offered", host=self.name, service=invoke.path)
        self._end(key)
        if sum(caller == peer.id for caller, _ in self._calls) >= MOST_CALLS:
            raise ProblemError(
                "service_busy", host=self.name, service=invoke.service, most=str(MOST_CALLS)
            )
        link = self.peers.link(peer)
        headers = only(REQUEST_HEADERS, invoke.headers) | {"content-type": "application/json"}
        request = self._request(service, invoke.path, headers, invoke.body.encode())
        self._calls[key] = _Call(link, invoke.service, asyncio.create_task(request))
        with self._during(key) as call:
            response = await call.response
        headers = only(RESPONSE_HEADERS, response.headers)
        return api.ResponseHead(status=response.status, headers=headers)

    async def read(self, peer: Neighbour, invoke: api.ReadService) -> bytes:
        """The answer's next piece. Little is read ahead, so a slow reader slows the model."""
        key = peer.id, invoke.call
        with self._during(key) as call:
            piece = await (await call.response).content.read(PIECE)
        if not piece:
            self._end(key)
        return piece

    async def cancel(self, peer: Neighbour, invoke: api.CancelService) -> api.Nothing:
        self._end((peer.id, invoke.call))
        return api.Nothing()

    def end_orphans(self) -> None:
        for key in [key for key, call in self._calls.items() if call.link.closed]:
            self._end(key)

    def _offered(self, peer: Neighbour, name: str) -> ServiceSettings:
        if name not in peer.grants.services:
            raise ProblemError("service_not_offered", host=self.name, service=name)
        return self.offers[name]

    async def _request(
        self, to: ServiceSettings, path: str, headers: dict[str, str], body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        method = "GET" if body is None else "POST"
        url, headers = to.address(path), headers | to.credentials
        response = await self.http.request(
            method, url, headers=headers, data=body, allow_redirects=False
        )
        if response.status in (401, 403):  # which a harness would blame on the user's login
            response.close()
            raise ProblemError("service_locked", host=self.name)
        return response

    def _end(self, key: tuple[str, str]) -> None:
        if call := self._calls.pop(key, None):
            call.end()

    @contextmanager
    def _during(self, key: tuple[str, str]) -> Iterator[_Call]:
        if key not in self._calls:
            raise ProblemError("peer_offline", host=self.name)  # it began on an earlier link
        try:
            with self._reaching(self._calls[key].service):
                yield self._calls[key]
        except BaseException:
            self._end(key)
            raise

    @contextmanager
    def _reaching(self, service: str) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, TimeoutError, ValidationError) as error:
            raise ProblemError("service_down", host=self.name, service=service) from error


def only(names: tuple[str, ...], headers: Mapping[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in names if name in headers}


@asynccontextmanager
async def lending(
    name: str, services: Mapping[str, ServiceSettings], peers: Peers
) -> AsyncIterator[None]:
    async with aiohttp.ClientSession(
        # A kept connection that the server has since closed would look like a server that is down.
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=LIST_SECONDS, sock_read=SILENCE_SECONDS),
    ) as http:
        lender = Lender(name, services, peers, http)
        peers.serve(api.ListServices, lender.services)
        peers.serve(api.ListServiceModels, lender.models)
        peers.serve(api.CallService, lender.call)
        peers.serve(api.ReadService, lender.read)
        peers.serve(api.CancelService, lender.cancel)
        with peers.listening(lender.end_orphans):
            yield
