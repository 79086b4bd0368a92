"""A guest worker's updates, which are stored until its lead's host confirms them."""

import time

from sqlalchemy import select

from host_agent.api import events
from host_agent.api.events import Event, FeatureEvent
from host_agent.api.remote_workers import Called, Update
from host_agent.api.values import Action
from host_agent.features.teams.model import LONGEST_MESSAGE, GuestUpdate
from host_agent.features.teams.tables import guest_updates, guest_workers
from host_agent.features.usage.ledger import usage_of
from host_agent.policy.redaction import Redactor
from host_agent.sessions.speech import in_full
from host_agent.store.transaction import Transaction

BATCH = 50
PROGRESS = ("text", "tool_called")
PROGRESS_KEPT = 30  # other updates are never dropped

_COLUMN = guest_updates.c


def forwarded(event: Event | FeatureEvent) -> Event | None:
    """What the lead's host learns of an event, which is never what a person is asked."""
    match event:
        case events.ApprovalAsked():
            newer = event.action.kind in ("network", "trust")  # than the oldest peer
            bare = Action(kind="tool" if newer else event.action.kind, tool=event.action.tool)
            return events.ApprovalAsked(request=event.request, action=bare, seconds=event.seconds)
        case events.QuestionsAsked():
            return event.model_copy(update={"questions": (), "said": ""})
        case events.RequestSettled():
            return events.RequestSettled(request=event.request, settlement=event.settlement)
        case events.TurnEnded():
            said = {"answer": in_full(event, LONGEST_MESSAGE), "narration": ()}
            return event.model_copy(update=said)
        case events.TurnStarted() | events.Text() | events.ToolCalled():
            return event
    return None


def add(tx: Transaction, redactor: Redactor, guest: str, turn: str, event: Event | Called) -> int:
    """Stores an update. Its number is by the clock, so that a restored store repeats none."""
    number = max(guest_workers.one(tx, guest).told + 1, time.time_ns() // 1000)
    guest_workers.amend(tx, guest, told=number)
    update = Update(number=number, turn=turn, usage=usage_of(tx, turn), event=event)
    safe = Update.model_validate(redactor.value(update.model_dump()))
    position = guest_updates.next_position(tx)
    row = GuestUpdate(position=position, guest=guest, number=number, kind=event.kind, content=safe)
    guest_updates.add(tx, row)
    progress = _COLUMN.guest == guest, _COLUMN.kind.in_(PROGRESS)
    newest = select(_COLUMN.position).where(*progress).order_by(_COLUMN.position.desc())
    guest_updates.delete(tx, _COLUMN.position.in_(newest.offset(PROGRESS_KEPT)))
    return number


def confirm(tx: Transaction, guest: str, heard: int) -> None:
    guest_updates.delete(tx, _COLUMN.guest == guest, _COLUMN.number <= heard)


def unconfirmed(tx: Transaction, guest: str) -> list[Update]:
    return [each.content for each in guest_updates.find(tx, _COLUMN.guest == guest, limit=BATCH)]


def count(tx: Transaction, guest: str, *kinds: str) -> int:
    """The number of its unconfirmed updates: of these kinds, or of all."""
    chosen = [_COLUMN.kind.in_(kinds)] if kinds else []
    return guest_updates.count(tx, _COLUMN.guest == guest, *chosen)
