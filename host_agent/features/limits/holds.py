"""Which turns wait for their provider, and when they go on. All times are the wall clock's."""

import time
from dataclasses import replace

from host_agent.api.events import TurnPostponed, Wait
from host_agent.features.limits.tables import Hold, Waiting, holds, waits
from host_agent.store import postponed, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord


def login_of(session: SessionRecord) -> str:
    """A harness has one login for each provider, which a model's name may begin or end with."""
    _, at, lender = session.model.rpartition("@")
    if at and "/" in lender:  # MODEL@HOST/SERVICE, on another workstation
        return f"{session.harness} @{lender}"
    return f"{session.harness} {session.model.rpartition('/')[0].partition('/')[0]}"


def model_of(session: SessionRecord) -> str:
    return f"{login_of(session)} model {session.model}"


def of_session(tx: Transaction, session: SessionRecord) -> list[Hold]:
    """The limits that its turns have to mind, the last to lift first."""
    found = (holds.get(tx, name) for name in (login_of(session), model_of(session)))
    return sorted(filter(None, found), key=lambda hold: -hold.wait.until)


def in_force(tx: Transaction, now: float) -> list[Hold]:
    return [hold for hold in holds.find(tx) if hold.wait.until > now]


def ready(tx: Transaction, session: SessionRecord, queue: list[TurnRecord]) -> list[TurnRecord]:
    """The turns that may start. A shell command needs no model, so a new one does not wait."""
    if not (prompts := [turn for turn in queue if not turn.shell and turn.state == "queued"]):
        return queue
    now = time.time()
    known = {each.turn: each for each in waits.having(tx, session=session.id)}
    limit = next((h.wait for h in of_session(tx, session) if h.wait.until > now), None)
    if limit:
        held = {hold.harness for hold in in_force(tx, now)}
        limit = limit.model_copy(update={"others": tuple(n for n in limit.others if n not in held)})
    elif not known:
        return queue
    free = not limit
    for turn in prompts:
        waiting = known.get(turn.id) or Waiting(turn.id, session.id, session.harness, session.model)
        wait = limit or _own_pause(waiting, session, now)
        free = free and not wait
        if waiting.harness != session.harness and postponed.has_run(tx, turn.id):
            turns.records.amend(tx, turn.id, origin="resume")  # this agent has not seen the prompt
        if wait != waiting.wait:
            tell(tx, turn, waiting, wait)
    if free:
        return queue
    behind = queue[queue.index(prompts[0]) :]
    return [t for t in queue if t not in prompts and not (t in behind and waits.get(tx, t.id))]


def tell(tx: Transaction, turn: TurnRecord, waiting: Waiting, wait: Wait | None) -> None:
    if wait and not waits.get(tx, turn.id):
        # A command that was sent to follow this turn, such as a push, must not see half its work.
        for each in turns.unfinished(tx, turn.session):
            if each.shell and each.position > turn.position:
                waits.save(tx, Waiting(each.id, turn.session, waiting.harness, waiting.model))
    waits.save(tx, replace(waiting, wait=wait))
    turns.note(tx, turn, TurnPostponed(wait=wait))


def lift(tx: Transaction, session: SessionRecord) -> list[str]:
    """Lets the session's turns try at once. Returns the sessions that may now go on."""
    for hold in of_session(tx, session):
        holds.save(tx, replace(hold, wait=hold.wait.model_copy(update={"until": 0})))
    for waiting in waits.find(tx, waits.c.session == session.id):
        if waiting.wait:
            waited = max(0, waiting.waited - max(0, waiting.wait.until - time.time()))
            tell(tx, turns.get(tx, waiting.turn), replace(waiting, waited=waited), None)
    return _sessions(waits.find(tx))


def due(tx: Transaction, now: float) -> tuple[list[str], float | None]:
    """The sessions whose wait is over, and the seconds until the next one's is."""
    left = [(each, each.wait.until - now) for each in waits.find(tx) if each.wait]
    later = min((seconds for _, seconds in left if seconds > 0), default=None)
    return _sessions([each for each, seconds in left if seconds <= 0]), later


def _sessions(waiting: list[Waiting]) -> list[str]:
    """Those with a turn that was cut off come first, since its work is half done."""
    return list(dict.fromkeys(each.session for each in sorted(waiting, key=lambda w: not w.tries)))


def _own_pause(waiting: Waiting, session: SessionRecord, now: float) -> Wait | None:
    wait, same = waiting.wait, (waiting.harness, waiting.model) == (session.harness, session.model)
    return wait if wait and same and not wait.at_limit and wait.until > now else None
