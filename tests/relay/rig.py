"""A relay, gateways and hosts on loopback, and a tap that can do whatever a bad relay could."""

import asyncio
from contextlib import AsyncExitStack, contextmanager, suppress

import aiohttp
import pytest
from aiohttp import web

from relay.envelope import PATH, Frame, Hello, Kind
from relay.errors import ErrorCode, LinkError
from relay.gateway_client import GatewayClient, Roster
from relay.host_client import HostClient
from relay.identity import Identity
from relay.invite import Invite
from relay.pairing import pair
from relay.server import Relay
from tests.support.waiting import free_port, until

TOKENS = {"red": "red-token", "blue": "blue-token"}


@contextmanager
def fails(code, match=None):
    with pytest.raises(LinkError, match=match) as caught:
        yield
    assert caught.value.code is code


async def stop(task):
    task.cancel()
    with suppress(asyncio.CancelledError, LinkError):
        await task


class Device:
    """Offers `echo` and `note`, and remembers its links."""

    def __init__(self, identity):
        self.identity, self.id = identity, identity.peer.id
        self.links, self.notes = [], []
        self.handlers = {"echo": self.echo, "note": self.note}

    async def echo(self, link, body):
        return body

    async def note(self, link, body):
        self.notes.append(body)
        return b""

    async def on_link(self, link):
        self.links.append(link)

    async def link(self, other):
        def look():
            return [x for x in self.links if not x.closed and x.peer.id == other.id]

        return (await until("an open link", look))[0]


class Gateway(Device):
    def __init__(self, identity, url, token, **options):
        super().__init__(identity)
        self.url, self.members, self.invites = url, {}, {}
        self.client = GatewayClient(
            identity,
            url,
            token,
            handlers=self.handlers,
            on_link=lambda link: self.on_link(link),
            on_pair=self.on_pair,
            **options,
        )

    async def admit(self):
        await self.client.admit(Roster(tuple(self.members.values()), tuple(self.invites.values())))

    async def invite(self, url=None):
        invite = Invite.new(url or self.url, self.identity.peer)
        self.invites[invite.secret_hash] = invite.ticket_hash
        await self.admit()
        return invite

    async def on_pair(self, applicant):
        if not self.invites.pop(applicant.secret_hash, None):
            raise LinkError(ErrorCode.NOT_ALLOWED, "No such invite.")
        self.members[applicant.member.peer.id] = applicant.member
        await self.admit()
        return b"welcome " + applicant.body


class Tap:
    """Stands between devices and the relay. `up` and `down` map a frame to those passed on."""

    def __init__(self, relay_url, session):
        self._target, self._session = relay_url + PATH, session
        self.sent, self.received = [], []
        self.up = self.down = lambda frame: [frame]

    async def serve(self, request):
        self.device = device = web.WebSocketResponse()
        await device.prepare(request)
        async with self._session.ws_connect(self._target) as relay:
            self.relay = relay
            down = asyncio.create_task(self._copy(relay, device, self.received, "down"))
            await self._copy(device, relay, self.sent, "up")
            await stop(down)
        return device

    async def _copy(self, source, sink, record, direction):
        with suppress(ConnectionError):
            async for message in source:
                record.append(Frame.decode(message.data))
                for frame in getattr(self, direction)(record[-1]):
                    await sink.send_bytes(frame.encode())
        await sink.close()


class Rig(AsyncExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.session = aiohttp.ClientSession()
        self.push_async_callback(self.session.close)
        self.runner = None

    def identity(self, name):
        return Identity.load_or_create(self.folder / f"{name}.pem")

    def spawn(self, work):
        task = asyncio.create_task(work)
        self.push_async_callback(stop, task)
        return task

    async def listen(self, app, port=0):
        runner = web.AppRunner(app, shutdown_timeout=0.5)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        self.push_async_callback(runner.cleanup)
        return runner

    async def route(self, handler):
        app = web.Application()
        app.router.add_get(PATH, handler)
        return f"http://127.0.0.1:{(await self.listen(app)).addresses[0][1]}"

    async def relay(self, limits=None):
        app = web.Application()
        Relay(TOKENS, limits).attach(app)
        self.runner = await self.listen(app, self.port)

    async def tap(self):
        tap = Tap(self.url, self.session)
        tap.url = await self.route(tap.serve)
        return tap

    async def gateway(self, scope="red", url=None, **options):
        if self.runner is None:
            await self.relay()
        gateway = Gateway(self.identity(scope), url or self.url, TOKENS[scope], **options)
        gateway.task = self.spawn(gateway.client.run())
        await until("the gateway to connect", lambda: gateway.client.trouble is None)
        return gateway

    async def paired(self, gateway, name="host", url=None):
        host = Device(self.identity(name))
        host.invite = await gateway.invite(url)
        host.membership, _ = await pair(host.invite, host.identity, b"")
        return host

    def start(self, host, **options):
        client = HostClient(
            host.identity, host.membership, handlers=host.handlers, on_link=host.on_link, **options
        )
        host.task = self.spawn(client.run())
        return host

    async def host(self, gateway, name="host", url=None):
        host = self.start(await self.paired(gateway, name, url))
        await host.link(gateway)
        return host

    async def socket(self, host=None, **options):
        """A bare WebSocket; for a paired host, one that has been welcomed."""
        socket = await self.session.ws_connect(self.url + PATH, **options)
        if host:
            await socket.send_bytes(hello("member", host.id, host.membership.credential))
            await expect(socket, Kind.WELCOME)
        return socket


def hello(role, device, credential):
    payload = Hello(role=role, device=device, credential=credential).model_dump_json()
    return Frame(Kind.HELLO, payload=payload.encode()).encode()


async def expect(socket, kind):
    async with asyncio.timeout(30):
        while (frame := Frame.decode(await socket.receive_bytes())).kind is not kind:
            pass
    return frame
