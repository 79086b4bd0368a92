import asyncio
import logging

import pytest
from aiohttp import web

from relay.backoff import Backoff
from relay.envelope import Frame, Kind
from relay.errors import ErrorCode
from tests.relay.rig import TOKENS, Gateway, fails, stop
from tests.support.waiting import until


def moved(host, url):
    host.membership = host.membership.model_copy(update={"url": url})
    return host


async def test_links_return_after_the_relay_restarts(rig, gateway, host, caplog):
    caplog.set_level(logging.DEBUG)
    await rig.runner.cleanup()
    await until("the cause", lambda: "Cannot reach the relay" in (gateway.client.trouble or ""))
    await gateway.admit()
    await rig.relay()
    assert await (await gateway.link(host)).invoke("echo", b"back") == b"back"
    assert gateway.client.trouble is None
    assert "Linked to the gateway" in caplog.text
    assert host.membership.credential not in caplog.text


async def test_a_gateway_that_restarts_revokes_nobody_before_it_has_its_roster(rig, gateway, host):
    await stop(gateway.task)
    again = await rig.gateway()
    again.members = gateway.members
    await again.admit()
    assert await (await again.link(host)).invoke("echo", b"back") == b"back"


async def test_a_host_waits_for_a_relay_that_does_not_know_it_yet(rig, gateway, caplog):
    caplog.set_level(logging.INFO)
    host = await rig.paired(gateway)
    await stop(gateway.task)
    await rig.runner.cleanup()
    await rig.relay()
    rig.start(host)
    await until("a refusal", lambda: "does not know this workstation" in caplog.text)
    rig.spawn(gateway.client.run())
    assert await (await host.link(gateway)).invoke("echo", b"in") == b"in"


async def test_a_revoked_host_is_told_so_and_stops(gateway, host):
    link = await gateway.link(host)
    gateway.members.clear()
    await gateway.admit()
    assert link.closed
    with fails(ErrorCode.REVOKED, "/pair"):
        await host.task


async def test_a_second_process_with_the_same_identity_ends_the_first(rig, gateway, host):
    first = host.task
    rig.start(host)
    with fails(ErrorCode.REPLACED):
        await first
    await until("the second process to link", lambda: len(host.links) == 2)


async def test_a_host_notices_a_deaf_socket_and_dials_again(rig, gateway):
    visits = []

    async def deaf(request):
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        await socket.send_bytes(Frame(Kind.WELCOME).encode())
        visits.append(socket)
        async for _ in socket:
            pass
        return socket

    rig.start(moved(await rig.paired(gateway), await rig.route(deaf)), heartbeat=0.1)
    await until("a second connection", lambda: len(visits) > 1)


@pytest.mark.parametrize(("version", "where"), [(2, "on this machine"), (0, "where the relay")])
async def test_a_version_mismatch_says_which_side_to_upgrade(rig, gateway, version, where):
    async def other_version(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        await socket.send_bytes(bytes([version]) + b"anything")
        return socket

    host = rig.start(moved(await rig.paired(gateway), await rig.route(other_version)))
    with fails(ErrorCode.VERSION_MISMATCH, f"Upgrade Orcalink {where}"):
        await host.task


async def test_a_wrong_token_is_named(rig):
    await rig.relay()
    client = Gateway(rig.identity("red"), rig.url, TOKENS["red"] + "x").client
    rig.spawn(client.run())
    await until("the cause", lambda: "token" in client.trouble)


@pytest.fixture
def proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    return monkeypatch.setenv


async def test_an_https_relay_is_reached_through_the_proxy(rig, proxy):
    asked = []

    async def refuse(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    server = await rig.enter_async_context(await asyncio.start_server(refuse, "127.0.0.1", 0))
    proxy("HTTPS_PROXY", f"http://ada:hunter2@127.0.0.1:{server.sockets[0].getsockname()[1]}")
    client = Gateway(rig.identity("red"), "https://relay.invalid", TOKENS["red"]).client
    rig.spawn(client.run())
    await until("the cause", lambda: "403" in client.trouble)
    assert asked[0].startswith(b"CONNECT relay.invalid:443 ")
    assert "hunter2" not in client.trouble


async def test_an_http_relay_is_reached_through_the_proxy(rig, gateway, proxy):
    tap = await rig.tap()
    proxy("HTTP_PROXY", tap.url)
    await rig.host(gateway, url="http://relay.invalid")
    assert Kind.OPEN in [frame.kind for frame in tap.sent]


async def test_loopback_is_dialled_without_the_proxy(rig, gateway, proxy):
    tap = await rig.tap()
    proxy("HTTP_PROXY", tap.url)
    await rig.host(gateway)
    assert tap.sent == []


def test_retries_start_quickly_and_stay_short_and_spread_out():
    backoff = Backoff()
    delays = [backoff.delay() for _ in range(30)]
    assert delays[0] <= 0.1
    assert all(1.25 <= delay <= 2.5 for delay in delays[10:])
    assert len(set(delays[10:])) > 1
