"""A turn's life: queued, running, perhaps stopping, then one outcome."""

import time
from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict
from sqlalchemy import bindparam, delete, insert, select, update

from host_agent.api.events import Event, FeatureEvent, Outcome, TurnEnded, TurnStarted
from host_agent.api.values import Actor, Excerpt, File, Mode, Usage
from host_agent.policy import lowest
from host_agent.store import passages, requests, sessions
from host_agent.store.tables import turns
from host_agent.store.transaction import Transaction

State = Literal["queued", "running", "stopping", "resumed"] | Outcome
UNFINISHED = ("queued", "running", "stopping")
# Adds what a feature knows to the ending of a turn, named by its id, that died with the last host.
Recovered = Callable[[Transaction, str, TurnEnded], TurnEnded]

_THIS = turns.c.id == bindparam("turn")
_FIND = select(turns.c.record).where(_THIS)
_STATE = select(turns.c.state).where(_THIS)
_CHANGE = update(turns).where(_THIS)
_ADD = insert(turns)
_UNFINISHED = select(turns.c.record).where(turns.c.state.in_(UNFINISHED)).order_by(turns.c.position)
_QUEUE = _UNFINISHED.where(turns.c.session == bindparam("session"))


class TurnRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    session: str
    state: State = "queued"
    origin: Literal["prompt", "resume", "agent"] = "prompt"
    person: str = ""
    chat: str = ""  # the group in which they asked
    text: str = ""
    shell: bool = False
    excerpts: tuple[Excerpt, ...] = ()
    files: tuple[File, ...] = ()
    cap: Mode = "full"
    slash: bool = False  # the text is one of the harness's own commands
    steers: bool = False  # it is to join the turn that runs, if it can
    continues: str = ""  # the turn whose prompt this is a late piece of
    joint: str = "\n"  # between that text and this
    scheduled: bool = False  # a job's run
    sender: str = ""  # in a team, who queued it; none for a prompt from chat

    @property
    def actor(self) -> Actor:
        return Actor(person=self.person, chat=self.chat)


def find(tx: Transaction, turn: str) -> TurnRecord | None:
    record = tx.execute(_FIND, {"turn": turn}).scalar()
    return None if record is None else TurnRecord.model_validate(record)


def unfinished(tx: Transaction, session: str | None = None) -> list[TurnRecord]:
    """In the order of their arrival."""
    rows = tx.execute(_UNFINISHED) if session is None else tx.execute(_QUEUE, {"session": session})
    return [TurnRecord.model_validate(record) for record in rows.scalars()]


def add(tx: Transaction, turn: TurnRecord) -> None:
    tx.execute(_ADD, _row(turn))
    sessions.touch(tx, turn.session)


def change(tx: Transaction, turn: TurnRecord, **changes: object) -> TurnRecord:
    changed = turn.model_copy(update=changes)
    tx.execute(_CHANGE, _row(changed) | {"turn": turn.id})
    return changed


def requeue(tx: Transaction, queue: Sequence[TurnRecord]) -> None:
    """Put a session's queued turns in this order."""
    for turn in queue:
        tx.execute(delete(turns).where(turns.c.id == turn.id))
        add(tx, turn)


def note(tx: Transaction, turn: TurnRecord, *events: Event | FeatureEvent) -> None:
    """Journal these, unless the turn is over: nothing follows its end."""
    if tx.execute(_STATE, {"turn": turn.id}).scalar() in UNFINISHED:
        for event in events:
            tx.append(turn.session, turn.id, event)


def start(tx: Transaction, turn_id: str) -> TurnRecord | None:
    """The turn as it now reads, unless it was stopped first."""
    turn = find(tx, turn_id)
    if turn is None or turn.state != "queued":
        return None
    tx.append(turn.session, turn.id, TurnStarted())
    if not turn.shell and any(excerpt.foreign for excerpt in turn.excerpts):
        sessions.note_quotation(tx, turn.session)
    # A quotation can steer the agent for as long as it is in the conversation.
    session = sessions.find(tx, turn.session)
    held = session and not turn.shell and sessions.quotes_others(tx, session)
    return change(tx, turn, state="running", cap=lowest(turn.cap, "ask") if held else turn.cap)


def end(tx: Transaction, turn: TurnRecord, ended: TurnEnded) -> None:
    requests.void(tx, turn.id)
    passages.forget(tx, turn.id)
    note(tx, turn, ended)
    change(tx, turn, state=ended.outcome)


def recover(
    tx: Transaction,
    usage_of: Callable[[Transaction, str], Usage | None],
    recovered: Sequence[Recovered] = (),
) -> set[str]:
    """End the turns that died with the last host. Returns the sessions that have more queued."""
    for turn in unfinished(tx):
        if turn.state != "queued" and not sessions.get(tx, turn.session).runs_on:
            outcome: Outcome = "stopped" if turn.state == "stopping" else "interrupted"
            ended = TurnEnded(outcome=outcome, usage=usage_of(tx, turn.id))
            for complete in recovered:
                ended = complete(tx, turn.id, ended)
            end(tx, turn, ended)
    return {turn.session for turn in unfinished(tx)}


def _row(turn: TurnRecord) -> dict[str, object]:
    return {
        "id": turn.id,
        "session": turn.session,
        "state": turn.state,
        "record": turn.model_dump(mode="json"),
        "changed": time.time(),
    }
