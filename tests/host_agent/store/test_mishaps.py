"""A host whose disk fills, whose machine sleeps, or whose clock is set."""

import time
from functools import partial
from types import SimpleNamespace

import pytest

from host_agent.api import invokes
from host_agent.api.events import RequestReminded, RequestSettled
from host_agent.api.sharing import SetShare
from host_agent.api.values import RIGHTS, Share
from host_agent.link import deciding, guests
from host_agent.sessions import asking
from host_agent.store import transaction
from relay.errors import ErrorCode
from storage.database import Database
from storage.migrate import StoreError
from tests.relay.rig import fails
from tests.support.waiting import until


@pytest.fixture
def clock(monkeypatch):
    """Only the time of day moves, as in sleep."""
    clock = SimpleNamespace(ahead=0, monotonic=time.monotonic)
    clock.time = lambda: time.time() + clock.ahead
    monkeypatch.setattr(asking, "time", clock)
    monkeypatch.setattr(deciding, "time", clock)
    return clock


@pytest.fixture
def disk(monkeypatch):
    disk, run = SimpleNamespace(full=False, refused=0, passed=False), Database.run

    def without_writing(work, connection):
        """As SQLite does, it fails only once there is something to commit."""
        before = connection.connection.total_changes
        result = work(connection)
        if connection.connection.total_changes > before and connection.in_transaction():
            disk.refused += 1
            raise StoreError("the disk is full")
        return result

    async def unless_full(database, work):
        if disk.full:
            return await run(database, partial(without_writing, work))
        result = await run(database, work)
        disk.passed = disk.refused > 0
        return result

    monkeypatch.setattr(Database, "run", unless_full)
    monkeypatch.setattr(transaction, "RETRY_SECONDS", 0.01)
    return disk


async def test_an_approval_runs_out_while_the_machine_sleeps(host, clock, monkeypatch):
    monkeypatch.setattr(asking, "RECHECK_SECONDS", 0.01)
    await host.asked(turn := await host.prompt("touch x"))
    clock.ahead = 13 * 3600
    assert (await host.sees(RequestSettled, turn)).settlement == "timed_out"
    assert not host.events(RequestReminded)


async def test_a_tap_that_arrives_on_waking_is_too_late(host, clock):
    asked = await host.asked(await host.prompt("touch x"))
    clock.ahead = 13 * 3600
    assert await host.decide(asked, "allow") == "already_settled"
    assert host.read("x") is None


async def test_a_clock_that_is_set_back_does_not_prolong_an_approval(rig, clock):
    async with rig.running(approval_hours=1 / 3600):
        await rig.asked(turn := await rig.prompt("touch x"))
        clock.ahead = -3600
        assert (await rig.ended(turn)).problem.code == "command_timed_out"


async def fill_as_a_turn_ends(rig, disk):
    await rig.configure(mode="full")
    turn = await rig.prompt("echo >> began; until [ -e go ]; do sleep 0.05; done; echo finished")
    await until("the command", lambda: rig.read("began"))
    disk.full = True
    (rig.project / "go").touch()
    await until("some tries", lambda: disk.refused > 2)
    return turn


async def test_a_turn_waits_for_room_on_the_disk_and_orders_are_put_off(host, disk):
    turn = await fill_as_a_turn_ends(host, disk)
    with fails(ErrorCode.BUSY, "the disk is full"):
        await host.order(invokes.Prompt, text="true")
    disk.full = False
    await until("the store to go on", lambda: disk.passed)
    assert "finished" in (await host.ended(turn)).answer
    assert host.read("began") == "\n"


async def test_a_stop_ends_a_command_while_the_disk_is_full(host, disk):
    await host.configure(mode="full")
    running = await host.prompt("while sleep 0.05; do echo filling; done & sleep 300")
    queued = await host.prompt("touch ran")
    await until("the command", host.sleepers)
    await host.invoke(invokes.Hello(epoch=""))
    disk.full = True
    for person, key in (("eve", "no right"), ("ada", "stop"), ("ada", "stop")):
        assert person == "ada" or host.sleepers()
        with fails(ErrorCode.BUSY, "store: the disk is full"):
            await host.stop(running, queued, person=person, key=key)
    await until("the command to end", lambda: not host.processes())
    assert running in (await host.invoke(invokes.Hello(epoch=""))).unfinished

    disk.full = False
    assert [(await host.ended(turn)).outcome for turn in (running, queued)] == ["stopped"] * 2
    assert await host.stop(running, queued, key="stop") is None
    assert host.read("ran") is None


async def test_a_host_stops_without_waiting_for_the_disk(rig, disk):
    with pytest.raises(ExceptionGroup) as raised:
        async with rig.running():
            await fill_as_a_turn_ends(rig, disk)
    assert raised.group_contains(StoreError)


async def test_a_share_runs_out_while_the_disk_is_full(rig, disk, monkeypatch):
    monkeypatch.setattr(guests, "RECHECK_SECONDS", 0.05)
    async with rig.running(
        sh="guests", mode="full", projects={"shop": {"path": rig.project, "share": RIGHTS}}
    ):
        bob = Share(project="shop", person="bob", rights=RIGHTS, until=time.time() + 600)
        await rig.order(SetShare, share=bob)
        turn = await rig.prompt("while sleep 0.05; do echo filling; done & sleep 300", person="bob")
        await until("the command", rig.sleepers)
        disk.full = True
        await until("the store to wait", lambda: disk.refused)
        monkeypatch.setattr(Share, "lasts", lambda *_: False)
        await until("the command to end", lambda: not rig.processes())
        disk.full = False
        assert (await rig.ended(turn)).problem.code == "not_shared"
