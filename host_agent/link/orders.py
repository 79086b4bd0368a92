"""What each order does. It runs in the transaction that records its key, and refuses by raising."""

from functools import partial

from host_agent.api.events import TurnEnded, TurnQueued
from host_agent.api.invokes import Configure, Prompt, Reword, Stop
from host_agent.api.sharing import SetShare
from host_agent.errors import ProblemError
from host_agent.link import guest_grants
from host_agent.sessions import pieces
from host_agent.sessions.pieces import LONGEST_PROMPT
from host_agent.sessions.session import Sessions
from host_agent.store import sessions, shares, turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord
from host_agent.workstation.offer import SHELL
from host_agent.workstation.rights import Rights

LONGEST_QUEUE = 100


def prompt(rights: Rights, active: Sessions, tx: Transaction, order: Prompt) -> None:
    offer = rights.offer
    if turns.find(tx, order.key):  # Stop overtook it
        return
    session = sessions.find(tx, order.session)
    if session is None:
        sessions.save(tx, session := offer.new_session(order.session, order.setup))
        if order.setup.mode:
            guest_grants.note_mode(rights, tx, session.id, order.actor, offer.settings.mode)
        if order.capped and not order.shell:  # its conversation begins with other people's words
            sessions.note_quotation(tx, session.id)
    turn = _resumption(tx, order, order.resumes) if order.resumes else _new_turn(order)
    harness = offer.harness(SHELL if turn.shell else session.harness)
    rights.require_turn(tx, order.actor, session.project, harness)
    turn = turn.by(order.actor, rights.cap(tx, order.actor, session.project))
    ahead = turns.unfinished(tx, session.id)
    if len(ahead) >= LONGEST_QUEUE:
        raise ProblemError("queue_full", limit=str(LONGEST_QUEUE))
    turns.add(tx, turn)
    if pieces.join_queued(tx, turn):
        return
    if ahead:
        tx.append(session.id, turn.id, TurnQueued())
    tx.after(partial(active.wake, session.id))


def reword(tx: Transaction, order: Reword) -> None:
    turn = turns.find(tx, order.turn)
    if turn is None or (turn.session, turn.person) != (order.session, order.actor.person):
        raise ProblemError("unknown_turn")
    if turn.text != order.text:
        if turn.state != "queued" or turn.origin == "continue":
            raise ProblemError("already_started")
        turns.reword(tx, turn.id, order.text)
        _check_text(turns.get(tx, turn.id))


def stop(rights: Rights, active: Sessions, tx: Transaction, order: Stop) -> None:
    for turn_id in order.turns:
        turn = turns.find(tx, turn_id)
        if turn is None:
            turns.add(tx, turn := TurnRecord(id=turn_id, session=order.session))
        elif turn.person not in ("", order.actor.person):  # one's own can always be stopped
            rights.require(tx, order.actor, sessions.get(tx, turn.session).project)
        if turn.session != order.session:
            raise ProblemError("unknown_turn")
        if order.only_queued and turn.state not in ("queued", "stopped"):
            raise ProblemError("already_started")
        halt(active, tx, turn)


def configure(rights: Rights, tx: Transaction, order: Configure) -> None:
    offer, mode = rights.offer, order.setup.mode
    known = sessions.find(tx, order.session)
    session = known or offer.new_session(order.session, order.setup)
    if mode and not rights.may_set(tx, order.actor, mode, session.project):
        raise ProblemError("mode_not_for_guests", owner=rights.owner)
    sessions.save(tx, offer.reconfigured(session, order.setup))
    if mode:
        guest_grants.note_mode(rights, tx, session.id, order.actor, (known or offer.settings).mode)


def set_share(rights: Rights, tx: Transaction, order: SetShare) -> None:
    if order.share.rights:
        rights.check_shareable(order.share)
    shares.replace(tx, order.share)
    rights.announce(tx)


def halt(active: Sessions, tx: Transaction, turn: TurnRecord) -> None:
    if turn.state == "queued":
        turns.end(tx, turn, TurnEnded(outcome="stopped"))
    elif turn.state == "running":
        turns.begin_stopping(tx, turn.id)
    tx.after(partial(active.stop, turn.session, turn.id))


def _new_turn(order: Prompt) -> TurnRecord:
    turn = TurnRecord(
        id=order.key,
        session=order.session,
        origin="resume" if order.resumes else "prompt",
        text=order.text,
        shell=order.shell,
        excerpts=order.excerpts,
        files=order.files,
        slash=order.slash,
        steers=order.steers and not (order.files or order.excerpts),  # a steer is only text
        continues=order.continues or "",
        joint=order.joint,
        scheduled=order.scheduled,
        cap="ask" if order.capped or any(each.foreign for each in order.excerpts) else "full",
    )
    _check_text(turn)
    return turn


def _resumption(tx: Transaction, order: Prompt, interrupted: str) -> TurnRecord:
    old = turns.find(tx, interrupted)
    if old is None:  # the store was replaced since, but the gateway still has the text
        return _new_turn(order)
    if old.session != order.session or old.state not in ("interrupted", "failed"):
        raise ProblemError("not_resumable")
    return turns.resume(tx, old, order.key)


def _check_text(turn: TurnRecord) -> None:
    if not turn.text.strip() and not turn.excerpts and not turn.files:
        raise ProblemError("empty_prompt")
    if pieces.length(turn) > LONGEST_PROMPT:
        raise ProblemError("prompt_too_long", limit=f"{LONGEST_PROMPT:,}")
