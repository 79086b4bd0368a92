"""What a relay cannot do, even when it tries."""

import dataclasses

import pytest

from relay.envelope import Frame, Kind
from relay.errors import ErrorCode
from relay.pairing import pair
from relay.tls import Tunnel
from tests.relay.rig import expect, fails, stop
from tests.support.waiting import until


@pytest.fixture
async def tap(rig, gateway):
    return await rig.tap()


@pytest.fixture
async def host(rig, gateway, tap):
    host = await rig.host(gateway, url=tap.url)
    await (await host.link(gateway)).invoke("echo", b"")
    return host


async def test_the_relay_sees_neither_a_prompt_nor_the_pairing_secret(gateway, tap, host):
    prompt, secret = b"rewrite the billing module", host.invite.secret
    assert await (await gateway.link(host)).invoke("echo", prompt) == prompt
    seen = b"".join(frame.encode() for frame in tap.sent + tap.received)
    assert host.invite.ticket.encode() in seen
    for hidden in (prompt, secret.encode(), bytes.fromhex(secret)):
        assert hidden not in seen


def flip(frame):
    payload = bytearray(frame.payload)
    payload[-20] ^= 1
    return frame._replace(payload=bytes(payload))


def forge(frame):
    message = b"\x02" + bytes(8) + b"\x04noteforged"
    return frame._replace(payload=b"\x02" + len(message).to_bytes(4) + message)


@pytest.mark.parametrize(
    ("meddle", "runs"),
    [
        pytest.param(lambda a, b: [flip(a), b], [], id="alter"),
        pytest.param(lambda a, b: [forge(a), a, b], [], id="forge"),
        pytest.param(lambda a, b: [b, a], [], id="reorder"),
        pytest.param(lambda a, b: [b], [], id="drop"),
        pytest.param(lambda a, b: [a, a, b], [b"first"], id="replay"),
    ],
)
async def test_meddling_closes_the_link_and_runs_nothing_new(gateway, tap, host, meddle, runs):
    link, held = await gateway.link(host), []

    def hold_two(frame):
        held.append(frame)
        if len(held) > 2:
            return [frame]
        return meddle(*held) if len(held) == 2 else []

    tap.down = hold_two
    await link.push("note", b"first")
    with fails(ErrorCode.CLOSED):
        await link.invoke("note", b"second")
    await (await gateway.link(host)).invoke("note", b"afterwards")
    assert host.notes == [*runs, b"afterwards"]


async def test_a_recorded_session_cannot_be_replayed_to_the_gateway(rig, gateway, tap, host):
    link = await host.link(gateway)
    await link.invoke("note", b"once")
    opening = next(frame for frame in tap.sent if frame.kind is Kind.OPEN)
    recording = [frame for frame in tap.sent if frame.id == opening.id]
    await stop(host.task)
    await until("the link to close", lambda: gateway.links[0].closed)
    await gateway.admit()
    socket = await rig.socket(host)
    for frame in recording:
        await socket.send_bytes(frame.encode())
    assert (await expect(socket, Kind.CLOSE)).code is ErrorCode.BAD_REQUEST
    assert gateway.notes == [b"once"]
    assert len(gateway.links) == 1


async def test_a_recorded_session_cannot_be_replayed_to_the_host(gateway, tap, host):
    link = await gateway.link(host)
    await link.invoke("note", b"once")
    number = next(frame.id for frame in tap.sent if frame.kind is Kind.OPEN)
    recording = [frame for frame in tap.received if frame.id == number]
    tap.sent.clear()
    tap.up = lambda frame: []
    link.close()
    opening = await until("a new link", lambda: [f for f in tap.sent if f.kind is Kind.OPEN])
    for frame in recording:
        await tap.device.send_bytes(frame._replace(id=opening[0].id).encode())
    closing = await until("a refusal", lambda: [f for f in tap.sent if f.kind is Kind.CLOSE])
    assert closing[0].code is ErrorCode.BAD_REQUEST
    assert host.notes == [b"once"]
    assert len(host.links) == 1


@pytest.mark.parametrize("shown", ["host", "impostor"])
@pytest.mark.parametrize("pairing", [False, True])
async def test_a_credential_without_the_key_opens_nothing_as_that_host(rig, shown, pairing):
    await rig.relay()
    tap = await rig.tap()
    gateway = await rig.gateway(url=tap.url)
    host = await rig.paired(gateway, url=rig.url)
    kind = Kind.PAIR if pairing else Kind.OPEN
    tap.down = lambda frame: [frame._replace(kind=kind) if frame.kind is Kind.OPEN else frame]
    socket, tunnel = await rig.socket(host), Tunnel.client(rig.identity("impostor"), gateway.id)
    certificate = rig.identity(shown).peer.certificate.encode()
    await socket.send_bytes(Frame(Kind.OPEN, 7, dst=gateway.id, payload=certificate).encode())
    frame = Frame(Kind.DATA)
    while frame.kind is not Kind.CLOSE and frame.kind is not Kind.ACCEPT:
        tunnel.decrypt(frame.payload if frame.kind is Kind.DATA else b"")
        if flight := tunnel.unsent():
            await socket.send_bytes(Frame(Kind.DATA, 7, dst=gateway.id, payload=flight).encode())
        frame = Frame.decode(await socket.receive_bytes())
    # Anyone may apply to pair, but only under the key that they hold.
    assert (frame.kind is Kind.ACCEPT) == (pairing and shown == "impostor")
    assert gateway.links == []


async def test_a_relay_that_passes_off_another_gateway_learns_no_secret(rig, gateway, tap):
    expected = rig.identity("expected").peer.id
    invite = dataclasses.replace(await gateway.invite(tap.url), gateway_id=expected)
    tap.up = lambda frame: [frame._replace(dst=gateway.id)]
    tap.down = lambda frame: [frame._replace(src=expected)]
    with fails(ErrorCode.WRONG_PEER):
        await pair(invite, rig.identity("host"), b"")
    assert invite.secret_hash in gateway.invites
    assert [frame.kind for frame in tap.sent].count(Kind.DATA) == 1


async def test_revocation_holds_even_if_the_relay_ignores_it(rig):
    await rig.relay()
    tap = await rig.tap()
    gateway = await rig.gateway(url=tap.url)
    host = await rig.host(gateway, url=rig.url)
    link = await gateway.link(host)
    tap.up = lambda frame: [] if frame.kind is Kind.ROSTER else [frame]
    gateway.members.clear()
    rig.spawn(gateway.admit())
    await until("a refused link", lambda: any(f.payload == b"not_allowed" for f in tap.sent))
    assert link.closed
    assert gateway.links == [link]
