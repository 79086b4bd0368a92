import asyncio
import os

import pytest

from relay.errors import ErrorCode, LinkError
from relay.stream import MAX_BODY
from tests.relay.rig import fails, stop
from tests.support.waiting import until


@pytest.fixture
async def link(gateway, host):
    return await gateway.link(host)


async def test_either_end_invokes_the_other(gateway, host, link):
    assert await link.invoke("echo", b"down") == b"down"
    assert await (await host.link(gateway)).invoke("echo", b"") == b""
    assert link.peer == host.identity.peer


async def test_only_listed_invokes_run(link):
    for name in ("sh", "pair"):
        with fails(ErrorCode.NOT_ALLOWED, f"does not offer {name!r}"):
            await link.invoke(name, b"")


async def test_a_link_error_reaches_the_caller_and_any_other_stays_in_the_log(host, link, caplog):
    async def fail(link, body):
        raise KeyError("private") if body else LinkError(ErrorCode.NOT_FOUND, "没有 such thing")

    host.handlers["fail"] = fail
    with fails(ErrorCode.NOT_FOUND, "^没有 such thing$"):
        await link.invoke("fail", b"")
    with fails(ErrorCode.INTERNAL, "^(?!.*private)"):
        await link.invoke("fail", b"crash")
    assert "private" in caplog.text


async def test_the_largest_messages_pass_on_both_lanes_and_a_larger_one_is_refused(host, link):
    body = os.urandom(MAX_BODY)
    calls = [link.invoke("echo", body, bulk=bulk) for bulk in (False, True)]
    assert await asyncio.gather(*calls) == [body, body]
    with fails(ErrorCode.TOO_LARGE):
        await link.invoke("echo", body + b"!")
    host.handlers["grow"] = lambda link, _: host.echo(link, body + b"!")
    with fails(ErrorCode.TOO_LARGE):
        await link.invoke("grow", b"")


async def test_a_control_invoke_overtakes_a_bulk_one(host, link):
    big = bytes(8 << 20)
    await asyncio.gather(link.invoke("note", big, bulk=True), link.invoke("note", b"stop"))
    assert [len(note) for note in host.notes] == [4, len(big)]


async def test_pushes_wait_for_a_slow_peer_and_arrive_in_order(rig, host, link):
    release, bodies = asyncio.Event(), [b"%d" % n for n in range(1000)]

    async def slow(link, body):
        host.notes.append(body)
        await release.wait()

    async def push_all():
        for body in bodies:
            await link.push("slow", body)

    host.handlers["slow"] = slow
    rig.spawn(push_all())
    await until("the handlers to fill", lambda: len(host.notes) >= 256)
    await link.invoke("echo", b"", bulk=True)
    assert len(host.notes) == 256
    release.set()
    await until("every push", lambda: host.notes == bodies)


async def test_a_peer_that_ignores_its_budget_is_refused(host, link, monkeypatch):
    monkeypatch.setattr("relay.link.cost", lambda body: 0)
    host.handlers["hang"] = lambda *_: asyncio.Event().wait()
    for _ in range(768):
        await link.push("hang")
    with fails(ErrorCode.BUSY):
        await link.invoke("echo", b"")


async def test_a_late_answer_times_out_and_harms_nothing(host, link):
    release = asyncio.Event()

    async def late(link, body):
        await release.wait()
        return b"late"

    host.handlers["late"] = late
    with fails(ErrorCode.TIMEOUT):
        await link.invoke("late", b"", timeout=0.05)
    release.set()
    assert await link.invoke("echo", b"next") == b"next"


async def test_a_handler_outlives_its_link_but_not_its_device(gateway, host, link):
    async def work(link, body):
        link.close()
        try:
            await asyncio.Event().wait()
        finally:
            host.notes.append("ended")

    host.handlers["work"] = work
    with fails(ErrorCode.CLOSED):
        await link.invoke("work", b"")
    with fails(ErrorCode.CLOSED):
        await link.push("note")
    assert await (await gateway.link(host)).invoke("echo", b"again") == b"again"
    assert host.notes == []
    await stop(host.task)
    assert host.notes == ["ended"]


async def test_on_link_finishes_before_the_next_one_starts(rig, gateway):
    steps, release = [], asyncio.Event()

    async def on_link(link):
        steps.append("start")
        try:
            await asyncio.Event().wait()
        finally:
            await release.wait()
            steps.append("end")

    gateway.on_link = on_link
    host = await rig.host(gateway)
    (await host.link(gateway)).close()
    await (await host.link(gateway)).invoke("echo", b"")
    release.set()
    await until("the second on_link", lambda: len(steps) == 3)
    assert steps == ["start", "end", "start"]


async def test_a_failing_on_link_is_logged_and_gets_a_new_link(rig, gateway, caplog):
    async def fail_once(link):
        del gateway.on_link
        raise RuntimeError("the store is locked")

    gateway.on_link = fail_once
    host = await rig.host(gateway)
    assert await (await gateway.link(host)).invoke("echo", b"hi") == b"hi"
    assert "the store is locked" in caplog.text
