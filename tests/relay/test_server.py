import asyncio
from contextlib import suppress

import pytest
from aiohttp import WSMsgType

from relay.device import Limits, LocalDevice
from relay.envelope import MAX_FRAME, OFFLINE, Frame, Hello, Kind
from relay.errors import ErrorCode
from tests.relay.rig import expect, hello


async def closed(socket):
    async with asyncio.timeout(30):
        return [Frame.decode(m.data) async for m in socket if m.type is WSMsgType.BINARY]


async def still_works(gateway, host):
    await (await gateway.link(host)).invoke("note", b"fine")
    return host.notes == [b"fine"] and len(host.links) == 1


async def test_src_is_set_by_the_relay(rig, gateway):
    ada, bob = await rig.paired(gateway, "ada"), await rig.paired(gateway, "bob")
    sender, receiver = await rig.socket(ada), await rig.socket(bob)
    await sender.send_bytes(Frame(Kind.DATA, 1, gateway.id, bob.id, b"hi").encode())
    assert await expect(receiver, Kind.DATA) == Frame(Kind.DATA, 1, ada.id, bob.id, b"hi")


async def test_another_scope_looks_offline(rig, gateway, host):
    blue = await rig.gateway("blue")
    socket = await rig.socket(await rig.paired(blue, "outsider"))
    for address in (gateway.id, host.id):
        await socket.send_bytes(Frame(Kind.DATA, 1, dst=address).encode())
        refusal = await expect(socket, Kind.ERROR)
        assert (refusal.src, refusal.code) == (address, ErrorCode.OFFLINE)


async def test_a_credential_serves_one_device_in_one_role(rig, gateway, host):
    credential = host.membership.credential
    for role, device in [("member", gateway.id), ("gateway", host.id), ("guest", host.id)]:
        socket = await rig.socket()
        await socket.send_bytes(hello(role, device, credential))
        assert [frame.code for frame in await closed(socket)] == [ErrorCode.UNKNOWN_CREDENTIAL]


async def test_guests_are_few_displace_nobody_and_reach_only_the_gateway(rig, gateway, host):
    greeting = hello("guest", host.id, (await gateway.invite()).ticket)
    sockets = [await rig.socket() for _ in range(5)]
    for socket in sockets[:4]:
        await socket.send_bytes(greeting)
        assert (await expect(socket, Kind.WELCOME)).dst != host.id
    await sockets[4].send_bytes(greeting)
    assert (await expect(sockets[4], Kind.ERROR)).code is ErrorCode.BUSY
    await sockets[0].send_bytes(Frame(Kind.DATA, 1, dst=host.id).encode())
    assert (await expect(sockets[0], Kind.ERROR)).code is ErrorCode.OFFLINE
    assert await still_works(gateway, host)


@pytest.mark.parametrize("welcomed", [False, True])
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b"\x01\x09short", id="short"),
        pytest.param(b"\x01\xff" + bytes(40), id="unknown kind"),
        pytest.param(Frame(Kind.HELLO, payload=b"[" * 100_000).encode(), id="nested"),
        pytest.param(
            Frame(Kind.ROSTER, payload=b'{"members":{},"tickets":[]}').encode(), id="roster"
        ),
        pytest.param(Frame(Kind.PRESENCE).encode(), id="presence"),
        pytest.param(Frame(Kind.DATA, payload=bytes(MAX_FRAME)).encode(), id="oversized"),
    ],
)
async def test_a_bad_frame_ends_only_its_senders_connection(rig, gateway, host, data, welcomed):
    socket = await rig.socket(await rig.paired(gateway, "bad") if welcomed else None)
    with suppress(ConnectionError):
        await socket.send_bytes(data)
    frames = await closed(socket)
    assert len(data) > MAX_FRAME or frames[-1].code is ErrorCode.BAD_REQUEST
    assert await still_works(gateway, host)


@pytest.mark.parametrize("certificate", [b"", b"\xff\x00", b"-----BEGIN CERTIFICATE-----\nAA=="])
async def test_a_bad_certificate_is_refused(rig, gateway, host, certificate):
    socket = await rig.socket(await rig.paired(gateway, "bad"))
    await socket.send_bytes(Frame(Kind.OPEN, 1, dst=gateway.id, payload=certificate).encode())
    assert (await expect(socket, Kind.CLOSE)).code is ErrorCode.BAD_REQUEST
    assert await still_works(gateway, host)


async def test_a_flood_does_not_stop_others(rig, gateway, host):
    socket, flooding = await rig.socket(await rig.paired(gateway, "bad")), asyncio.Event()

    async def flood():
        while True:
            for address in [gateway.id, host.id, "ab" * 16] * 200:
                await socket.send_bytes(Frame(Kind.DATA, 1, dst=address, payload=b"x").encode())
            flooding.set()
            await asyncio.sleep(0)

    rig.spawn(flood())
    await flooding.wait()
    link = await gateway.link(host)
    for _ in range(20):
        await link.invoke("echo", b"")
    assert await still_works(gateway, host)


@pytest.mark.parametrize(
    ("frame", "count"),
    [
        (None, 5_000),
        (Frame(Kind.DATA), 5_000),
        (Frame(Kind.DATA, payload=bytes(1 << 20)), 64),
        (Frame(Kind.OPEN), 10),
    ],
    ids=["pings", "frames", "bytes", "opens"],
)
async def test_a_sender_is_slowed_to_its_rate_after_a_second_of_burst(frame, count):
    device = LocalDevice("ab" * 16, Hello(role="member", device="ab" * 16, credential=""), Limits())
    pauses = [device.charge(frame, now=100) for _ in range(3 * count)]
    assert pauses[count - 2] == 0
    assert pauses[-1] == pytest.approx(2)


async def test_a_stalled_reader_fills_only_its_own_buffer_and_is_dropped(rig):
    await rig.relay(Limits(buffer_bytes=1 << 20, stall_seconds=2))
    gateway = await rig.gateway()
    host, stalled = await rig.host(gateway), await rig.paired(gateway, "stalled")
    unread = await rig.socket(stalled)
    sender = await rig.socket(await rig.paired(gateway, "sender"))

    async def pour():
        while True:
            await sender.send_bytes(
                Frame(Kind.DATA, dst=stalled.id, payload=bytes(1 << 16)).encode()
            )
            await asyncio.sleep(0.001)

    rig.spawn(pour())
    assert (await expect(sender, Kind.ERROR)).code is ErrorCode.BUSY
    assert await still_works(gateway, host)
    async with asyncio.timeout(30):
        while (await expect(sender, Kind.ERROR)).code is not ErrorCode.OFFLINE:
            pass
    await unread.close()


async def test_the_relay_drops_a_deaf_device_and_tells_its_gateway(rig):
    await rig.relay(Limits(heartbeat=1))
    tap = await rig.tap()
    gateway = await rig.gateway(url=tap.url)
    deaf = await rig.paired(gateway, url=rig.url)
    socket = await rig.socket(deaf, autoping=False)
    await closed(socket)
    await gateway.admit()
    assert Frame(Kind.PRESENCE, 0, deaf.id, gateway.id, OFFLINE) in tap.received


async def test_a_connection_that_says_no_hello_is_dropped(rig):
    await rig.relay(Limits(hello_seconds=0.05))
    assert [frame.code for frame in await closed(await rig.socket())] == [ErrorCode.TIMEOUT]


async def test_deflate_is_declined(rig):
    await rig.relay()
    assert (await rig.socket(compress=15)).compress == 0


async def test_another_version_is_answered_in_ours(rig):
    await rig.relay()
    socket = await rig.socket()
    await socket.send_bytes(b"\x02 whatever comes next")
    assert [frame.code for frame in await closed(socket)] == [ErrorCode.VERSION_MISMATCH]
