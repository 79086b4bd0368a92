"""Makes finished spans from a transaction's facts: one trace for each turn.

A span that has begun is a note in the store, committed with the journal's cursor, so whichever
gateway reads its end can finish it.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from gateway.model import Turn
from gateway.monitoring.ids import ids_of, span_id
from gateway.store import tables
from gateway.store.facts import Advanced, Ended, Reported
from gateway.store.rows import AWAITED, DesiredCard, Note
from gateway.store.transaction import Tx
from host_agent.api import events
from host_agent.api.events import Entry

log = logging.getLogger(__name__)

ROOT = "turn"
IDENTIFIER = re.compile(r"[A-Za-z][\w-]{0,79}", re.ASCII)

Attributes = dict[str, str | int]


class Begun(BaseModel, frozen=True):
    part: str  # tells it from the turn's other spans
    name: str
    start: float
    attributes: Attributes = {}


@dataclass(frozen=True)
class Span:
    turn: str
    begun: Begun
    end: float
    outcome: str


def trace(tx: Tx) -> None:
    """A follower of the store. It adds the spans that are now finished to the facts."""
    try:
        with tx.db.begin_nested():
            tx.facts.extend([span for fact in tx.facts for span in _spans(tx, fact)])
    except Exception:  # if it is the store's own trouble, the transaction fails all the same
        log.exception("Some spans were lost")


def _spans(tx: Tx, fact: object) -> Iterator[Span]:
    match fact:
        case Reported(turn, entries) if turn.id:
            for entry in entries:
                yield from _on_the_host(tx, turn.id, entry)
        case Ended():
            for note in tables.notes.find(tx, tables.notes.keyed(_notes_of(fact.turn.id))):
                yield _finish(tx, fact.turn.id, note, fact.at, "unfinished")
            yield _root(tx, fact)
        case Advanced(stored) if _has_arrived(stored):
            if turn_id := _turn_of(tx, stored):
                part, name = f"{stored.id} {stored.revision}", f"card {stored.card.kind}"
                begun = Begun(part=part, name=name, start=stored.changed_at)
                yield Span(turn_id, begun, tx.now, stored.state)


def _has_arrived(stored: DesiredCard) -> bool:
    """Whether the wait for an open request or a result is over."""
    card = stored.card
    closed = card.kind == "request" and card.status and not card.buttons  # ahead of its result
    return stored.rank == AWAITED and stored.state != "due" and not closed


def _on_the_host(tx: Tx, turn: str, entry: Entry) -> Iterator[Span]:
    """Note the span that an entry begins, or yield the one that it ends."""
    begin, end = partial(_begin, tx, turn, entry), partial(_end, tx, turn, entry)
    match event := entry.event:
        case events.TurnStarted():
            begin("run", "run")
        case events.TurnEnded():
            yield from end("run", event.outcome)
        case events.ToolCalled():
            begin(f"call {event.call}", f"tool {_tool_name(event)}")
        case events.ToolFinished():
            yield from end(f"call {event.call}", "done" if event.ok else "failed")
        case events.ApprovalAsked():
            begin(f"request {event.request}", f"approval {event.action.kind}")
        case events.QuestionsAsked():
            begin(f"request {event.request}", "question")
        case events.RequestSettled():
            yield from end(f"request {event.request}", event.settlement)


def _begin(tx: Tx, turn: str, entry: Entry, key: str, name: str) -> None:
    begun = Begun(part=str(entry.number), name=name, start=entry.at or tx.now)
    tables.notes.write(tx, _note(turn, key), begun.model_dump_json())


def _end(tx: Tx, turn: str, entry: Entry, key: str, outcome: str) -> Iterator[Span]:
    if note := tables.notes.get(tx, _note(turn, key)):
        yield _finish(tx, turn, note, entry.at or tx.now, outcome)


def _tool_name(called: events.ToolCalled) -> str:
    """Some agents name a call only by a title, which is its command or its file."""
    is_title = called.tool == re.split(r"[/\\]", called.summary)[-1]
    return called.tool if IDENTIFIER.fullmatch(called.tool) and not is_title else "other"


def _root(tx: Tx, ended: Ended) -> Span:
    turn, how = ended.turn, ended.how
    attributes: Attributes = {**ids_of(turn), "harness": _harness(tx, turn)}
    if how.problem:
        attributes["problem"] = how.problem.code
    if how.usage:
        attributes |= how.usage.model_dump(include={"input_tokens", "output_tokens"})
    begun = Begun(part=ROOT, name=ROOT, start=turn.created_at, attributes=attributes)
    return Span(turn.id, begun, ended.at, how.outcome)


def _harness(tx: Tx, turn: Turn) -> str:
    return "shell" if turn.shell else tables.sessions.one(tx, turn.session).setup.harness or ""


def _turn_of(tx: Tx, stored: DesiredCard) -> str | None:
    match stored.id.split(":", 1):
        case ["result", turn]:
            return turn
        case ["request", rest] if request := tables.requests.get(tx, rest.partition(":")[0]):
            return request.turn
    return None


def _finish(tx: Tx, turn: str, note: Note, at: float, outcome: str) -> Span:
    tables.notes.delete(tx, tables.notes.c.id == note.id)
    return Span(turn, Begun.model_validate_json(note.value), at, outcome)


def _notes_of(turn: str) -> str:
    return f"span {turn} "


def _note(turn: str, key: str) -> str:
    """Hashed, since an agent chooses a call's id, and an index takes only so long a key."""
    return f"{_notes_of(turn)}{span_id(turn, key):x}"
