"""Away: visiting workers as they are stored, with the news that their home has yet to hear."""

import time

from sqlalchemy import delete, func, insert, select

from host_agent.api import events
from host_agent.api.events import Event, FeatureEvent
from host_agent.api.values import Action
from host_agent.api.visits import Called, News
from host_agent.features.teams import records, tables
from host_agent.features.teams.model import LONGEST_MESSAGE, Visit, Worker
from host_agent.features.usage.ledger import usage_of
from host_agent.policy.redaction import Redactor
from host_agent.sessions.speech import in_full
from host_agent.store import sessions
from host_agent.store.transaction import Transaction

BATCH = 50
PROGRESS = ("text", "tool_called")
PROGRESS_KEPT = 30  # the rest of the news is never dropped

_RECORD = tables.workers.c.record
_VISITING = _RECORD["visit", "peer"].as_string() != ""
_ARCHIVED = _RECORD["state"].as_string() == "archived"


def find(tx: Transaction, visitor: str) -> Worker | None:
    query = select(_RECORD).where(tables.workers.c.id == visitor, _VISITING)
    record = tx.execute(query).scalar()
    return None if record is None else Worker.model_validate(record)


def visit(visitor: Worker) -> Visit:
    assert visitor.visit, "only a visitor is asked for its visit"
    return visitor.visit


def change(tx: Transaction, visitor: str, /, **changes: object) -> None:
    changed = visit(records.worker(tx, visitor)).model_copy(update=changes)
    records.change_worker(tx, visitor, visit=changed)


def present(tx: Transaction) -> list[Worker]:
    query = select(_RECORD).where(_VISITING, ~_ARCHIVED)
    return list(map(Worker.model_validate, tx.execute(query).scalars()))


def forget(tx: Transaction, now: float) -> None:
    """Those that have left. Their team is not here, so none goes with it."""
    unused = select(sessions.records.c.id).where(
        sessions.records.c.used < now - records.KEPT_SECONDS
    )
    tx.execute(delete(tables.workers).where(_VISITING, _ARCHIVED, tables.workers.c.id.in_(unused)))


def worth_telling(event: Event | FeatureEvent) -> Event | None:
    """What a person is asked to approve is no business of the lead's workstation."""
    match event:
        case events.ApprovalAsked():
            bare = Action(kind=event.action.kind, tool=event.action.tool)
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


def tell(
    tx: Transaction, redactor: Redactor, visitor: str, turn: str, event: Event | Called
) -> int:
    """Returns the news's number. It is by the clock, so a restored store repeats none."""
    last, column = visit(records.worker(tx, visitor)), tables.news.c
    number = max(last.told + 1, time.time_ns() // 1000)
    change(tx, visitor, told=number)
    news = News(number=number, turn=turn, usage=usage_of(tx, turn), event=event)
    row = {"visitor": visitor, "number": number, "kind": event.kind}
    tx.execute(insert(tables.news), row | {"record": redactor.value(news.model_dump())})
    progress = column.visitor == visitor, column.kind.in_(PROGRESS)
    older = select(column.number).where(*progress).order_by(column.number.desc())
    tx.execute(delete(tables.news).where(*progress, column.number.in_(older.offset(PROGRESS_KEPT))))
    return number


def confirm(tx: Transaction, visitor: str, heard: int) -> None:
    column = tables.news.c
    tx.execute(delete(tables.news).where(column.visitor == visitor, column.number <= heard))


def unheard(tx: Transaction, visitor: str) -> list[News]:
    column = tables.news.c
    query = select(column.record).where(column.visitor == visitor).order_by(column.number)
    return list(map(News.model_validate, tx.execute(query.limit(BATCH)).scalars()))


def count(tx: Transaction, visitor: str, *kinds: str) -> int:
    """Of its unheard news: of these kinds, or of all."""
    column = tables.news.c
    chosen = [column.kind.in_(kinds)] if kinds else []
    return tx.execute(select(func.count()).where(column.visitor == visitor, *chosen)).scalar_one()
