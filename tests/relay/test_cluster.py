"""Replicas of the relay, joined by the real nats-server."""

import asyncio

import pytest
from aiohttp import web

from relay import bus
from relay.bus import Bus
from relay.errors import ErrorCode
from relay.server import Relay
from tests.relay.rig import TOKENS, Device, fails, stop
from tests.support.nats import nats_server
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
async def nats(tmp_path, monkeypatch):
    monkeypatch.setattr(bus, "TICK_SECONDS", 0.25)
    async with nats_server(tmp_path) as server:
        yield server


async def replica(rig, nats):
    relay, app = Relay(TOKENS), web.Application()
    relay.attach(app)
    rig.runner = await rig.listen(app)
    relay.url = f"http://127.0.0.1:{rig.runner.addresses[0][1]}"
    relay.bus = rig.spawn(Bus(relay.cluster, [nats.url]).run())
    return relay


@pytest.fixture
async def apart(nats, rig):
    """A gateway at one replica, and its host at another that started after it paired."""
    first = await replica(rig, nats)
    gateway = await rig.gateway(url=first.url)
    host = await rig.paired(gateway)
    second = await replica(rig, nats)
    host.membership = host.membership.model_copy(update={"url": second.url})
    await rig.start(host).link(gateway)
    return first, second, gateway, host


async def works(gateway, host):
    async with asyncio.timeout(60):
        while True:
            link = await gateway.link(host)
            (reply,) = await asyncio.gather(link.invoke("echo", b"hi"), return_exceptions=True)
            if reply == b"hi":
                return link


async def test_devices_pair_and_link_through_any_replica(rig, apart):
    _, second, gateway, host = apart
    large = bytes(range(256)) * 20_000
    assert await (await works(gateway, host)).invoke("echo", large, bulk=True) == large
    invite = await gateway.invite(second.url)
    roster = second.cluster.scopes["red"].snapshot
    await until("the ticket", lambda: invite.ticket_hash in next(roster()).admissions.tickets)
    gateway.invite = lambda url: asyncio.sleep(0, invite)
    await works(gateway, await rig.host(gateway, "tower"))


async def test_a_revocation_reaches_the_other_replica(apart):
    _, _, gateway, host = apart
    del gateway.members[host.id]
    await gateway.admit()
    with fails(ErrorCode.REVOKED):
        await host.task


async def test_a_device_at_one_replica_displaces_its_twin_at_another(rig, apart):
    first, _, gateway, host = apart
    twin = Device(host.identity)
    twin.membership = host.membership.model_copy(update={"url": first.url})
    rig.start(twin)
    with fails(ErrorCode.REPLACED):
        await host.task
    await works(gateway, twin)


async def test_a_device_that_leaves_is_missed(apart):
    _, _, gateway, host = apart
    link = await works(gateway, host)
    await stop(host.task)
    await until("the gateway to see it", lambda: link.closed)


async def test_a_replica_that_falls_silent_takes_its_devices_with_it(apart):
    _, second, gateway, host = apart
    link = await works(gateway, host)
    await stop(second.bus)
    await until("the gateway to see it", lambda: link.closed)


@pytest.mark.parametrize("loser", [0, 1])
async def test_a_message_lost_either_way_ends_in_a_new_link(apart, loser):
    gateway, host = apart[2:]
    link, cluster = await works(gateway, host), apart[loser].cluster
    publish, lost = cluster.publish, []

    def lose_one(subject, data):
        if lost or "stream" not in subject:
            return publish(subject, data)
        lost.append(data)
        return True

    cluster.publish = lose_one
    await until("the loss to show", lambda: link.closed)
    await works(gateway, host)


async def test_links_return_after_nats_is_killed_and_local_ones_never_notice(rig, nats, apart):
    first, _, gateway, host = apart
    near = await works(gateway, await rig.host(gateway, "near", first.url))
    far = await works(gateway, host)
    await nats.kill()
    await until("the gateway to see it", lambda: far.closed)
    await nats.start()
    await works(gateway, host)
    assert await near.invoke("echo", b"hi") == b"hi"
