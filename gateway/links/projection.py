"""Turns a host's journal into cards. The cards and the cursor are committed together."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby

from sqlalchemy.exc import OperationalError

from cards.card import Card
from cards.tree import plain
from gateway.calls import Handlers
from gateway.delivery import desired
from gateway.model import UNSENT, Host, Session, Turn
from gateway.people import access, audit, roster
from gateway.sessions import requests, sessions, turns
from gateway.sessions.fold import fold
from gateway.store import tables
from gateway.store.facts import Reported
from gateway.store.transaction import Tx
from gateway.views.phrases import explain
from host_agent.api import events
from host_agent.api.events import Entry
from storage.statements import savepoint

log = logging.getLogger(__name__)


def project(tx: Tx, handlers: Handlers, host_id: str, entries: Sequence[Entry]) -> int:
    """Apply the entries that are new, and return the new cursor."""
    host = tables.hosts.one(tx, host_id)
    for run in _runs(entry for entry in entries if entry.number > host.cursor):
        last, ended = run[-1], run[-1].event
        if not _attempt(tx, handlers, host, *run) and isinstance(ended, events.TurnEnded):
            # Whatever else is wrong with its card, the turn must end and its answer arrive.
            said = ended.model_dump(include={"outcome", "answer", "narration", "cut"})
            bare = events.TurnEnded(**said, verbatim=True)
            _attempt(tx, handlers, host, last.model_copy(update={"event": bare}))
        host = replace(host, cursor=last.number)
    tables.hosts.amend(tx, host.id, cursor=host.cursor)
    return host.cursor


def _runs(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Group the entries, so that a stretch of one turn's progress is drawn once."""

    def stretch(entry: Entry) -> object:
        is_progress = isinstance(entry.event, events.Progress)
        return (entry.session, entry.turn) if is_progress else entry.number

    return (list(run) for _, run in groupby(entries, stretch))


def _attempt(tx: Tx, handlers: Handlers, host: Host, entry: Entry, *more: Entry) -> bool:
    try:
        with savepoint(tx.db):
            _apply(tx, handlers, host, entry, more)
    except OperationalError:  # the store's trouble, not the entry's: it is read again
        raise
    except Exception:
        log.exception("Could not show entry %d of %s's journal", entry.number, host.name)
        return False
    return True


def _apply(tx: Tx, handlers: Handlers, host: Host, entry: Entry, more: Sequence[Entry]) -> None:
    event = entry.event
    if isinstance(event, events.OfferChanged):
        roster.update_offer(tx, host.id, event.workstation, entry.number)
        return
    parent = _parent(tx, host, event) if isinstance(event, events.SessionChanged) else None
    if not (session := _session(tx, host, entry.session, parent)):
        return
    if isinstance(event, events.SessionChanged):
        changes = event.model_dump(
            include={"folder", "terminal_command", "commands", "terminals", "label"}
        )
        changes["parent"] = parent.id if parent else session.parent
        tables.sessions.save(tx, replace(session, setup=event.setup, **changes))
    elif not isinstance(event, events.FeatureEvent):
        _apply_to_turn(tx, host, session, entry, more)
    elif subscriber := handlers.events.get(event.kind):
        subscriber.run(tx, session, subscriber.event.model_validate(event.model_dump()))


def _apply_to_turn(
    tx: Tx, host: Host, session: Session, entry: Entry, more: Sequence[Entry]
) -> None:
    event = entry.event
    source = sessions.task_of(tx, session)  # of the chat that it speaks in
    turn = tables.turns.get(tx, entry.turn) or Turn(
        entry.turn, session.id, host.id, session.person, source.place, tx.now, phase="accepted"
    )
    if turn.session != session.id or turn.phase == "ended":
        return
    tx.facts.append(Reported(turn, (entry, *more)))
    if isinstance(event, events.TurnEnded):
        requests.void(tx, turn)
        turns.end(tx, turn, event)
        return
    if turn.phase in UNSENT:
        turns.leave_outbox(tx, turn)
        turn = turn.accept()
    happened = [_updated(each.event) for each in (entry, *more)]
    if turn.id:  # a notice may be about the session as a whole
        turns.advance(tx, turn, reduce(partial(fold, now=tx.now), happened, turn))
    for each in happened:
        _post(tx, turn, each)


def _updated(event: object) -> object:
    """The first release's hosts report a retry as a notice, which would interrupt."""
    if isinstance(event, events.Noticed) and event.problem.code == "retrying":
        return events.Delayed(why=event.problem)
    return event


def _post(tx: Tx, turn: Turn, event: object) -> None:
    """What an event brings besides progress."""
    match event:
        case events.ApprovalAsked() | events.QuestionsAsked():
            requests.ask(tx, turn, event)
        case events.ToolCalled() | events.ToolFinished():
            audit.record_tool(tx, turn, event)
        case events.ApprovalGiven():
            requests.add_approval(tx, turn, event)
        case events.RequestReminded():
            requests.remind(tx, turn, event)
        case events.RequestSettled():
            requests.settle(tx, turn, event)
        case events.Noticed(problem=problem):
            to = turns.audience(tx, turn)
            body, where = explain(to.words, problem), turns.where(tx, turn)
            desired.post(tx, to, Card(body=body, footer=where, kind="result", tone="attention"))
        case events.FileSent(file=file, caption=caption):
            body = (plain(caption),) if caption else ()
            card = Card(body=body, footer=turns.where(tx, turn), kind="result")
            desired.post(tx, turns.audience(tx, turn), card, file=file, fetch_from=turn.host)


def _parent(tx: Tx, host: Host, made: events.SessionChanged) -> Session | None:
    """The session that a new one works for. On another host, only if its person may work here."""
    if not made.parent:
        return None
    parent = tables.sessions.get(tx, made.parent)
    if parent is None or parent.host == host.id:
        return _session(tx, host, made.parent)
    person, host = tables.people.one(tx, parent.person), tables.hosts.one(tx, host.id)
    allowed = access.projects(tx, person, parent.place, host, "prompt")
    return parent if made.setup.project in allowed else None


def _session(tx: Tx, host: Host, session_id: str, parent: Session | None = None) -> Session | None:
    """The session of an entry. A host speaks only in its own, or else to its owner directly."""
    if session := tables.sessions.get(tx, session_id):
        return session if session.host == host.id else None
    person = tables.people.one(tx, parent.person if parent else host.owner)
    if not (place := parent.place if parent else person.home):
        return None
    return tables.sessions.save(tx, sessions.blank(tx, session_id, host.id, person, place))
