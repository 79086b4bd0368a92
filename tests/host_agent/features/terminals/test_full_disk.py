"""A terminal may be what fills the disk, so it has to end while nothing can be stored."""

import pytest

from host_agent.api.sharing import SetShare
from host_agent.api.terminal import StopTerminals
from host_agent.api.values import Share
from host_agent.features.terminals import terminals
from host_agent.harnesses.protocol import Text
from relay.errors import LinkError
from tests.host_agent.features.terminals import test_tools
from tests.host_agent.store import test_mishaps
from tests.support.waiting import until

disk, desk = test_mishaps.disk, test_tools.desk


async def test_a_stop_ends_the_terminals_of_an_idle_session(disk, desk):
    await desk.sprawl()
    await desk.finish()
    disk.full = True
    with pytest.raises(LinkError, match="disk is full"):
        await desk.rig.order(StopTerminals)
    await until("their end", lambda: not desk.rig.sleepers(), 10)
    disk.full = False
    await test_tools.lists(desk.rig)


async def test_a_stop_ends_the_terminals_of_a_running_turn(disk, desk):
    await desk.sprawl()
    disk.full = True
    await desk.turn.turn.report(Text(text="Still working."))
    await until("the turn to wait for the store", lambda: disk.refused)
    with pytest.raises(LinkError, match="disk is full"):
        await desk.rig.stop(desk.key)
    await until("their end", lambda: not desk.rig.sleepers(), 10)
    disk.full = False
    assert (await desk.rig.ended(desk.key)).outcome == "stopped"


async def test_a_guests_terminal_ends_with_their_share(disk, desk, monkeypatch):
    monkeypatch.setattr(terminals, "RECHECK_SECONDS", 0.05)
    await desk.finish()
    await desk.rig.order(SetShare, share=Share(project="shop", person="bob", rights=["prompt"]))
    await desk.begin(person="bob")
    await desk.asks("allow", "start", command="touch x; sleep 300", wait_seconds=0)
    await until("the command", desk.rig.sleepers)
    disk.full = True
    desk.turn.end("Done")
    await until("the store to wait", lambda: disk.refused)
    monkeypatch.setattr(Share, "lasts", lambda *_: False)
    await until("its end", lambda: not desk.rig.sleepers(), 10)
    disk.full = False
