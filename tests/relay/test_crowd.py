"""A whole fleet that calls its gateway at once."""

import asyncio

from relay.circuit import Circuit
from relay.envelope import Kind
from tests.relay.rig import stop
from tests.support.waiting import until

HOSTS = 40


async def test_the_first_callers_are_linked_before_the_last_are_answered(rig, monkeypatch):
    gateway = await rig.gateway()
    hosts = [await rig.host(gateway, f"host{number}") for number in range(HOSTS)]
    await stop(gateway.task)
    await until("the links to close", lambda: all(host.links[0].closed for host in hosts))
    gateway.links.clear()
    answer, linked_by_then = Circuit.answer, []

    def noting(*args):
        linked_by_then.append(len(gateway.links))
        answer(*args)

    monkeypatch.setattr(Circuit, "answer", noting)
    rig.spawn(gateway.client.run())
    await until("every link", lambda: len(gateway.links) == HOSTS)
    assert len(linked_by_then) == HOSTS and linked_by_then[-1] > 0


async def test_a_call_that_is_given_up_while_it_waits_is_not_answered(rig, monkeypatch):
    gateway = await rig.gateway()
    host, tap = await rig.paired(gateway), await rig.tap()
    host.membership = host.membership.model_copy(update={"url": tap.url})
    answer_calls, free = gateway.client._answer_calls, asyncio.Event()

    async def when_free(connection):
        await free.wait()
        await answer_calls(connection)

    await stop(gateway.task)
    monkeypatch.setattr(gateway.client, "_answer_calls", when_free)
    rig.spawn(gateway.client.run())
    with monkeypatch.context() as hurried:
        hurried.setattr("relay.circuit.HANDSHAKE_TIMEOUT", 0.05)
        rig.start(host)
        await until("a hang-up", lambda: any(frame.kind is Kind.CLOSE for frame in tap.sent))
    abandoned = next(frame.id for frame in tap.sent if frame.kind is Kind.OPEN)
    await until("the next call", lambda: _waits(gateway, host, but=abandoned))
    free.set()
    await host.link(gateway)
    assert not [frame for frame in tap.received if frame.id == abandoned]


def _waits(gateway, host, but):
    call = gateway.client._calls.get(host.id)
    return call and call[0].id != but
