"""The viewer's HTTP API. Each call but `open` needs its token, which is checked every time."""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import TypeAdapter, ValidationError

from gateway.features.desktop import viewings
from gateway.features.desktop.ice import IceSettings, ice_servers
from gateway.features.desktop.leases import Leases
from gateway.features.desktop.tables import Viewing
from gateway.links.host_link import HostLink
from gateway.store.transaction import Store
from host_agent.api.desktop import Connect, IceServer, Live, NextFrame, SendInput
from host_agent.api.invokes import Invoke
from host_agent.api.values import Wire
from relay.errors import LinkError

REPLY_SECONDS = 20
MOST_CALLS = 8  # of one viewer at once; orders, such as the one to stop it, share the link
_FIELDS = TypeAdapter(dict[str, Any])


class LinkSecret(Wire):
    secret: str


class Admission(Wire):
    token: str
    host: str


class Servers(Wire):
    servers: tuple[IceServer, ...]


class ViewerApi:
    def __init__(self, store: Store, link_to: Callable[[str], HostLink | None], ice: IceSettings):
        self._store = store
        self._link_to = link_to
        self._ice = ice
        self.leases = Leases(store, link_to)
        self._calls: Counter[str] = Counter()  # by viewing

    def routes(self) -> list[web.RouteDef]:
        calls = (self.open, self.check, self.ice, self.connect, self.frame, self.input)
        return [web.post(f"/api/{call.__name__}", _answering(call)) for call in calls]

    async def open(self, request: web.Request) -> Wire:
        link = LinkSecret.model_validate_json(await request.read())
        token, host = await self._store.run(viewings.spend, link.secret)
        return Admission(token=token, host=host.name)

    async def check(self, request: web.Request) -> Wire:
        await self._admit(request)
        return Live()

    async def ice(self, request: web.Request) -> Wire:
        return Servers(servers=self._servers(await self._admit(request)))

    async def connect(self, request: web.Request) -> Wire:
        viewing = await self._admit(request)
        invoke = await _read(request, Connect, viewing, ice_servers=self._servers(viewing))
        return await self._relay(viewing, invoke)

    async def frame(self, request: web.Request) -> Wire:
        viewing = await self._admit(request)
        frame = await self._relay(viewing, await _read(request, NextFrame, viewing), bulk=True)
        await self._admit(request)  # access may have ended during the wait
        return frame

    async def input(self, request: web.Request) -> Wire:
        viewing = await self._admit(request)
        return await self._relay(viewing, await _read(request, SendInput, viewing))

    async def _admit(self, request: web.Request) -> Viewing:
        await request.read()  # first, or a slow upload would be judged by how things once stood
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return await self._store.run(viewings.admit, token)

    def _servers(self, viewing: Viewing) -> tuple[IceServer, ...]:
        return ice_servers(self._ice, viewing.id[:12], self._store.clock())

    async def _relay(self, viewing: Viewing, invoke: Invoke[Any], *, bulk: bool = False) -> Wire:
        if not (link := self._link_to(viewing.host)):
            raise web.HTTPServiceUnavailable(text="The workstation is offline.")
        self.leases.keep(viewing)
        if self._calls[viewing.id] >= MOST_CALLS:
            raise web.HTTPTooManyRequests(text="Wait for the answers to earlier calls.")
        self._calls[viewing.id] += 1
        try:
            reply: Live = await link.ask(invoke, timeout=REPLY_SECONDS, bulk=bulk)
        finally:
            self._calls -= Counter([viewing.id])
        if reply.ended:  # the journal is silent on a viewing that never began
            await self._store.run(viewings.record_end, viewing.host, viewing.remote_id, reply.ended)
        return reply


async def _read(
    request: web.Request, kind: type[Invoke[Any]], viewing: Viewing, **ours: object
) -> Invoke[Any]:
    """The invoke in a request. A browser chooses neither its viewing nor its ICE servers."""
    theirs = _FIELDS.validate_json(await request.read())
    return kind.model_validate(theirs | ours | {"viewing": viewing.remote_id})


def _answering(call: Callable[[web.Request], Awaitable[Wire]]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        try:
            return web.json_response(text=(await call(request)).model_dump_json())
        except viewings.NotAdmittedError as refusal:
            return web.json_response({"ended": str(refusal)}, status=403)
        except ValidationError:
            raise web.HTTPBadRequest(text="That message is malformed or too large.") from None
        except LinkError:
            raise web.HTTPServiceUnavailable(text="The workstation did not answer.") from None

    return handle
