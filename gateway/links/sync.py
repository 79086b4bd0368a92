"""Brings the gateway's records in step with a workstation that has just linked."""

from dataclasses import dataclass, replace

from gateway.model import ON_HOST, Host, Outdated, new_id
from gateway.people import roster
from gateway.sessions import requests, turns
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Greeting, Versioned
from host_agent.api.values import OLDEST_VERSION, VERSION, Problem


@dataclass(frozen=True)
class Resumption:
    cursor: int
    # Turns that the host no longer counts as unfinished. Its journal should say how they ended.
    expected_to_end: tuple[str, ...]


def epoch(tx: Tx) -> str:
    return tables.notes.read(tx, "epoch") or tables.notes.write(tx, "epoch", new_id())


def epoch_for(tx: Tx, host_id: str) -> str | None:
    """None while the workstation waits for an admin, after a restore."""
    return epoch(tx) if tables.hosts.one(tx, host_id).standing == "active" else None


def outdated(theirs: Versioned) -> Outdated:
    if theirs.version < OLDEST_VERSION:
        return "host"
    return "gateway" if theirs.oldest_version > VERSION else ""


def greet(tx: Tx, host_id: str, greeting: Greeting) -> Resumption:
    host, epochs = tables.hosts.one(tx, host_id), f"{epoch(tx)} {greeting.epoch}"
    unfinished = turns.unfinished_on(tx, host.id)
    if host.epochs not in ("", epochs) or host.cursor > greeting.newest:
        # One of the stores was replaced, so neither can vouch for what has already run.
        host = replace(host, cursor=0)
        tables.outbox.change(tx, tables.outbox.c.host == host.id, created_at=0)  # all is stale
        for turn in unfinished:
            requests.void(tx, turn)
            if turn.phase == "sending":
                turns.hold(tx, turn)
    tables.hosts.save(tx, replace(host, epochs=epochs, outdated="", offer_at=0))
    roster.update_offer(tx, host.id, greeting.workstation, greeting.newest)
    gone = (t.id for t in unfinished if t.phase in ON_HOST and t.id not in greeting.unfinished)
    return Resumption(host.cursor, tuple(gone))


def end_forgotten(tx: Tx, turn_ids: tuple[str, ...]) -> None:
    for turn in turns.unfinished(tx, tables.turns.c.id.in_(turn_ids)):
        requests.void(tx, turn)
        turns.end(tx, turn, TurnEnded(outcome="interrupted", problem=Problem(code="forgotten")))


def set_online(tx: Tx, host_id: str, *, online: bool) -> None:
    _change_presence(tx, replace(tables.hosts.one(tx, host_id), online=online))


def set_outdated(tx: Tx, host_id: str, side: Outdated) -> None:
    _change_presence(tx, replace(tables.hosts.one(tx, host_id), outdated=side))


def _change_presence(tx: Tx, after: Host) -> None:
    """Record whether a workstation can be reached, and show it on its turns' cards."""
    before = tables.hosts.one(tx, after.id)
    tables.hosts.save(tx, after)
    tx.wake(roster.PresenceChanged())
    for turn in turns.unfinished_on(tx, after.id):
        turns.show(tx, turn)
    for hooks in tx.hooks:
        hooks.host_changed(tx, before, after)
