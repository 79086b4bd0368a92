"""A turn's life at the gateway: the changes to its record, and the cards that follow."""

from dataclasses import replace

from sqlalchemy import select

from gateway import board, outbox
from gateway.board import Audience
from gateway.facts import Ended
from gateway.fold import fold
from gateway.model import UNFINISHED, UNSENT, Turn
from gateway.schedules import jobs
from gateway.store.records import Condition
from gateway.store.tables import drafts, hosts, people, postings, sessions, turns
from gateway.store.tables import outbox as outgoing
from gateway.store.transaction import Tx
from gateway.views import schedule
from gateway.views.phrases import whereabouts
from gateway.views.progress import clock_reading, held_card, last_progress_card, progress_card
from gateway.views.result import result_card
from host_agent.api.events import TurnEnded

PROGRESS_AFTER = 1.0  # seconds; a quicker turn spends no send on progress


def unfinished(tx: Tx, *where: Condition) -> list[Turn]:
    return turns.find(tx, turns.c.phase.in_(UNFINISHED), *where, by=(turns.c.created_at,))


def audience(tx: Tx, turn: Turn) -> Audience:
    return Audience.of(people.one(tx, turn.person), turn.place, turn.session)


def where(tx: Tx, turn: Turn) -> str:
    return whereabouts(hosts.one(tx, turn.host), sessions.one(tx, turn.session))


def show(tx: Tx, turn: Turn) -> None:
    """Save a turn, and bring its progress card up to date."""
    turns.save(tx, turn)
    to = audience(tx, turn)
    card = None
    if turn.phase in UNFINISHED and turn.phase != "held":
        session, host = sessions.one(tx, turn.session), hosts.one(tx, turn.host)
        hidden = session.quiet or session.parent or turn.silent
        if not hidden or (turn.phase == "sending" and not host.online):
            card = progress_card(to.words, turn, session, host, tx.now)
    if turn.activity.asking and not board.was_seen(tx, f"progress:{turn.id}"):
        card = None  # a new message now would push the request out of sight
    # Two messages, since not every platform can turn the notice of a wait into a live card.
    for kind in ("notice", "progress"):
        key = f"{kind}:{turn.id}"
        if card and card.kind == kind:
            board.post(tx, to, card, key=key, delay=PROGRESS_AFTER)
        else:
            last = last_progress_card(to.words, turn) if kind == "progress" else None
            board.retire(tx, key, last)


def refresh(tx: Tx, *where: Condition) -> None:
    for turn in unfinished(tx, *where):
        show(tx, turn)


def with_slow_clocks(tx: Tx, rested: float) -> list[str]:
    """Those whose card shows too little elapsed time, and has not changed for `rested` seconds."""
    cards = postings.c.id == "progress:" + turns.c.id, ~postings.c.retired
    drawn = select(postings.c.changed_at).where(*cards).scalar_subquery()
    running = select(turns.c.id, turns.c.started_at, drawn).where(turns.c.phase == "running")
    return [
        turn
        for turn, began, at in tx.db.execute(running)
        if at
        and abs(tx.now - at) >= rested
        and clock_reading(at - began) != clock_reading(tx.now - began)
    ]


def result_key(turn: Turn) -> str:
    return f"result:{turn.id}"


def end(tx: Tx, turn: Turn, ended: TurnEnded) -> None:
    """Close a turn with its result card."""
    session, host = sessions.one(tx, turn.session), hosts.one(tx, turn.host)
    reported_elsewhere = session.parent and turn.phase not in UNSENT
    silent = ended.silent or (turn.silent and schedule.has_nothing_to_say(ended))
    # A withdrawn turn's end was shown then.
    if not (silent or reported_elsewhere or turn.phase == "withdrawn"):
        board.forget(tx, result_key(turn))  # it was withdrawn, and turned out to be running
        to = audience(tx, turn)
        card, document = result_card(to.words, turn, ended, session, host)
        if turn.job:
            card = schedule.as_run(to.words, card, turn, session)
        board.post(tx, to, card, key=result_key(turn), document=document)
    if turn.job:
        jobs.run_ended(tx, turn, ended)
    leave_outbox(tx, turn)
    show(tx, fold(turn, ended, tx.now))
    if turn.phase != "withdrawn":
        tx.facts.append(Ended(turn, ended, tx.now))


def withdraw(tx: Tx, turn: Turn) -> None:
    """Cancel a prompt that its host has not confirmed."""
    end(tx, turn, TurnEnded(outcome="stopped"))
    turns.amend(tx, turn.id, phase="withdrawn")


def hold(tx: Tx, turn: Turn) -> None:
    """Set a prompt aside until someone says that it is still wanted."""
    outbox.update(tx, replace(outgoing.one(tx, turn.id), state="held"))
    show(tx, turn := replace(turn, phase="held"))
    to = audience(tx, turn)
    card = held_card(to.words, turn, hosts.one(tx, turn.host))
    board.forget(tx, f"held:{turn.id}")
    board.post(tx, to, card, key=f"held:{turn.id}")


def release(tx: Tx, turn: Turn) -> None:
    held = replace(outgoing.one(tx, turn.id), created_at=tx.now)
    outbox.update(tx, replace(held, state="draft" if drafts.get(tx, turn.id) else "ready"))
    _close_held_card(tx, turn)
    show(tx, replace(turn, phase="sending"))


def leave_outbox(tx: Tx, turn: Turn) -> None:
    """The prompt must not be sent (again): the host has it, or it is over."""
    if outbox.remove(tx, turn.id):
        drafts.delete(tx, drafts.c.id == turn.id)
        _close_held_card(tx, turn)


def _close_held_card(tx: Tx, turn: Turn) -> None:
    if turn.phase == "held":
        board.close(tx, f"held:{turn.id}", audience(tx, turn).words("turn.held_over"))
