"""Links between members."""

import pytest

from relay import mesh as module
from relay.envelope import Kind
from relay.mesh import Mesh
from tests.relay.rig import stop
from tests.support.waiting import until


def start(rig, host):
    host.mesh = Mesh(host.handlers, lambda: None)
    return rig.start(host, mesh=host.mesh)


def introduce(*hosts):
    for host in hosts:
        host.mesh.introduce({other.id: True for other in hosts if other is not host})


async def link(one, other):
    await until("both ends", lambda: other.id in one.mesh.links and one.id in other.mesh.links)
    return one.mesh.links[other.id]


@pytest.fixture
async def trio(rig):
    """The gateway, the host that dials and the one that answers, behind a tap."""
    gateway = await rig.gateway()
    rig.tapped = await rig.tap()
    hosts = [await rig.paired(gateway, name, rig.tapped.url) for name in "ab"]
    return gateway, *(start(rig, host) for host in sorted(hosts, key=lambda host: host.id))


async def test_either_end_invokes_and_the_relay_sees_only_ciphertext(rig, trio):
    _, a, b = trio
    introduce(a, b)
    assert await (await link(a, b)).invoke("echo", b"top secret") == b"top secret"
    assert await (await link(b, a)).invoke("echo", b"top secret") == b"top secret"
    assert not any(b"top secret" in frame.payload for frame in rig.tapped.sent)


async def test_a_caller_that_was_not_introduced_is_refused(rig, trio):
    _, a, b = trio
    a.mesh.introduce({b.id: True})
    refusal = Kind.CLOSE, a.id, b"not_allowed"
    await until(
        "a refusal", lambda: refusal in [(f.kind, f.dst, f.payload) for f in rig.tapped.sent]
    )
    assert not a.mesh.links and not b.mesh.links


@pytest.mark.parametrize("who", [1, 2])
async def test_withdrawing_an_introduction_at_either_end_closes_the_link(trio, who):
    _, a, b = trio
    introduce(a, b)
    await link(a, b)
    trio[who].mesh.introduce({})
    await until("no link", lambda: not a.mesh.links and not b.mesh.links)


async def test_the_link_outlives_the_gateway_and_one_that_sees_nobody_yet(trio):
    gateway, a, b = trio
    introduce(a, b)
    before = await link(a, b)
    await stop(gateway.task)
    a.mesh.introduce({b.id: False})
    assert await before.invoke("echo", b"still") == b"still"


@pytest.mark.parametrize("who", [1, 2])
async def test_a_host_that_was_killed_is_missed_and_linked_again(rig, trio, monkeypatch, who):
    monkeypatch.setattr(module, "PING_SECONDS", 0.05)
    _, a, b = trio
    victim, survivor = trio[who], trio[3 - who]
    introduce(a, b)
    before = await link(survivor, victim)
    rig.tapped.up = lambda frame: [] if frame.kind is Kind.CLOSE else [frame]
    await stop(victim.task)
    await until("the loss", lambda: before.closed)
    rig.tapped.up = lambda frame: [frame]
    start(rig, victim).mesh.introduce({survivor.id: True})
    assert await (await link(survivor, victim)).invoke("echo", b"back") == b"back"
