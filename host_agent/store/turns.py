"""A turn's life: queued, running, perhaps stopping, then one outcome."""

import time
from collections.abc import Sequence

from sqlalchemy import bindparam, select

from host_agent.api.events import Event, FeatureEvent, TurnEnded, TurnStarted
from host_agent.api.values import Mode
from host_agent.policy import lowest
from host_agent.store import calls, passages, postponed, progress, requests, sessions
from host_agent.store.transaction import Transaction
from host_agent.store.turn_record import UNFINISHED as UNFINISHED
from host_agent.store.turn_record import TurnRecord as TurnRecord
from host_agent.store.turn_record import records as records
from storage.statements import Statement

find, get = records.get, records.one

_STATE = Statement(select(records.c.state).where(records.c.id == bindparam("turn")))
_UNFINISHED = records.all.where(records.c.state.in_(UNFINISHED)).order_by(records.c.position)
_QUEUE = _UNFINISHED.where(records.c.session == bindparam("session"))


def unfinished(tx: Transaction, session: str | None = None) -> list[TurnRecord]:
    """In the order of their arrival."""
    return records.all_of(tx, _UNFINISHED if session is None else _QUEUE, session=session)


def any_prompt_has_run(tx: Transaction, session: str) -> bool:
    ran = records.c.state.in_(("done", "failed", "interrupted", "resumed"))
    return records.first(tx, ran, records.c.session == session, ~records.c.shell) is not None


def note(tx: Transaction, turn: TurnRecord, *events: Event | FeatureEvent) -> None:
    """Journal these, unless the turn is over: nothing follows its end."""
    if _STATE.scalar(tx.db, turn=turn.id) in UNFINISHED:
        for event in events:
            tx.append(turn.session, turn.id, event)


def add(tx: Transaction, turn: TurnRecord) -> None:
    stamp = {"position": records.next_position(tx), "changed": time.time()}
    records.add(tx, turn.model_copy(update=stamp))
    sessions.touch(tx, turn.session)


def requeue(tx: Transaction, queue: Sequence[TurnRecord]) -> None:
    """Put a session's queued turns in this order."""
    for turn in queue:
        records.amend(tx, turn.id, position=records.next_position(tx))


def reword(tx: Transaction, turn: str, text: str) -> None:
    records.amend(tx, turn, text=text)


def lower_cap(tx: Transaction, turn: str, *caps: Mode) -> None:
    cap = get(tx, turn).cap
    if (lowered := lowest(cap, *caps)) != cap:
        records.amend(tx, turn, cap=lowered)


def join(tx: Transaction, turn: TurnRecord, piece: TurnRecord) -> TurnRecord:
    """Make a late piece of a prompt part of its turn, and end the piece."""
    end(tx, piece, TurnEnded(outcome="done", steered=True, silent=True))
    if turn.state == "running" and piece.quotes_others:
        sessions.note_quotation(tx, turn.session)
    records.amend(
        tx,
        turn.id,
        text=piece.joint.join(filter(None, (turn.text, piece.text))),
        files=turn.files + piece.files,
        excerpts=turn.excerpts + piece.excerpts,
        cap=lowest(turn.cap, piece.cap),
        steers=turn.steers and not (piece.files or piece.excerpts),  # a steer is only text
    )
    return get(tx, turn.id)


def start(tx: Transaction, turn_id: str) -> TurnRecord | None:
    """The turn as it now reads, unless it was stopped first."""
    turn = find(tx, turn_id)
    if turn is None or turn.state != "queued":
        return None
    tx.append(turn.session, turn.id, TurnStarted())
    dispatch(tx, turn)
    progress.reset(tx, turn_id)
    return get(tx, turn_id)


def dispatch(tx: Transaction, turn: TurnRecord) -> None:
    """From queued to running, here or wherever its session runs."""
    if turn.quotes_others:
        sessions.note_quotation(tx, turn.session)
    # A quotation can steer the agent for as long as it is in the conversation.
    session = sessions.find(tx, turn.session)
    if session and not turn.shell and sessions.quotes_others(tx, session):
        lower_cap(tx, turn.id, "ask")
    records.amend(tx, turn.id, state="running")


def steer(tx: Transaction, turn: str) -> None:
    """Have a queued turn join the running one, if the agent takes it."""
    records.amend(tx, turn, steers=True)


def put_back(tx: Transaction, turn: str) -> None:
    """A steer that the agent has not taken waits as a turn of its own."""
    records.amend(tx, turn, state="queued", steers=False)


def begin_stopping(tx: Transaction, turn: str) -> None:
    records.amend(tx, turn, state="stopping")
    requests.void(tx, turn)


def end(tx: Transaction, turn: TurnRecord, ended: TurnEnded) -> None:
    requests.void(tx, turn.id)
    passages.forget(tx, turn.id)
    calls.forget(tx, turn.id)
    if ended.outcome != "interrupted":  # or it tells whether a side effect is in doubt
        progress.forget(tx, turn.id)
    note(tx, turn, postponed.whole(tx, turn.id, ended))
    records.amend(tx, turn.id, state=ended.outcome, changed=time.time())


def make_resumable(tx: Transaction, turn: str) -> None:
    records.amend(tx, turn, state="interrupted")


def resume(tx: Transaction, turn: TurnRecord, new_id: str) -> TurnRecord:
    """Returns the turn that picks an interrupted one up, which is still to be added."""
    records.amend(tx, turn.id, state="resumed")
    return turn.model_copy(update={"id": new_id, "state": "queued", "origin": "resume"})


def forget(tx: Transaction, before: float) -> None:
    """Their requests go with them."""
    records.delete(tx, records.c.changed < before, records.c.state.not_in(UNFINISHED))
