"""What each order does. It runs in the transaction that records its key, and refuses by raising."""

from functools import partial

from host_agent.api.events import RequestSettled, Settlement, TurnEnded, TurnQueued
from host_agent.api.invokes import Configure, Decide, Prompt, Reword, Stop
from host_agent.errors import ProblemError
from host_agent.session import Sessions
from host_agent.store import requests, sessions, turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord
from host_agent.workstation import SHELL, Offer

LONGEST_QUEUE = 100
LONGEST_PROMPT = 500_000  # characters, with what it quotes


def prompt(offer: Offer, awake: Sessions, tx: Transaction, order: Prompt) -> None:
    if turns.find(tx, order.key):  # Stop overtook it
        return
    session = sessions.find(tx, order.session)
    if session is None:
        sessions.save(tx, session := offer.new_session(order.session, order.setup))
    turn = _resumption(tx, order, order.resumes) if order.resumes else _new_turn(order)
    offer.harness(SHELL if turn.shell else session.harness)
    ahead = turns.unfinished(tx, session.id)
    if len(ahead) >= LONGEST_QUEUE:
        raise ProblemError("queue_full", limit=str(LONGEST_QUEUE))
    turns.add(tx, turn)
    if ahead:
        tx.append(session.id, turn.id, TurnQueued())
    tx.after(partial(awake.wake, session.id))


def reword(tx: Transaction, order: Reword) -> None:
    turn = turns.find(tx, order.turn)
    if turn is None or turn.session != order.session:
        raise ProblemError("unknown_turn")
    if turn.text != order.text:
        if turn.state != "queued":
            raise ProblemError("already_started")
        _check_text(turns.change(tx, turn, text=order.text))


def stop(awake: Sessions, tx: Transaction, order: Stop) -> None:
    for turn_id in order.turns:
        turn = turns.find(tx, turn_id)
        if turn is None:
            turns.add(tx, turn := TurnRecord(id=turn_id, session=order.session))
        if turn.session != order.session:
            raise ProblemError("unknown_turn")
        if turn.state == "queued":
            turns.end(tx, turn, TurnEnded(outcome="stopped"))
        elif order.only_queued and turn.state != "stopped":
            raise ProblemError("already_started")
        elif turn.state == "running":
            turns.change(tx, turn, state="stopping")
            requests.void(tx, turn.id)
        tx.after(partial(awake.stop, turn.session, turn.id))


def configure(offer: Offer, tx: Transaction, order: Configure) -> None:
    session = sessions.find(tx, order.session) or offer.new_session(order.session, order.setup)
    sessions.save(tx, offer.reconfigured(session, order.setup))


def decide(tx: Transaction, order: Decide) -> None:
    request = requests.find(tx, order.request)
    if request is None or request.session != order.session:
        raise ProblemError("unknown_request")
    if request.settlement:
        by = request.settled_by or ""
        raise ProblemError("already_settled", settlement=request.settlement, by=by)
    settlement = _settlement(request, order)
    if settlement == "always":
        sessions.grant(tx, request.session, request.rule)
    settled = RequestSettled(
        request=request.id,
        settlement=settlement,
        by=order.actor.person,
        reason=order.reason,
        answers=order.answers,
    )
    requests.settle(tx, settled)


def _settlement(request: requests.RequestRecord, order: Decide) -> Settlement:
    if order.verdict == "deny":
        return "denied"
    if request.questions:
        if order.verdict != "answer" or len(order.answers) != request.questions:
            raise ProblemError("needs_answers")
        return "answered"
    if order.verdict == "allow":
        return "allowed"
    if order.verdict == "always" and request.rule:
        return "always"
    raise ProblemError("needs_verdict")


def _new_turn(order: Prompt) -> TurnRecord:
    turn = TurnRecord(
        id=order.key,
        session=order.session,
        person=order.actor.person,
        text=order.text,
        shell=order.shell,
        excerpts=order.excerpts,
        files=order.files,
        slash=order.slash,
        steers=order.steers,
        cap="ask" if any(excerpt.foreign for excerpt in order.excerpts) else "full",
    )
    _check_text(turn)
    return turn


def _resumption(tx: Transaction, order: Prompt, interrupted: str) -> TurnRecord:
    old = turns.find(tx, interrupted)
    if old is None or old.session != order.session or old.state != "interrupted":
        raise ProblemError("not_resumable")
    turns.change(tx, old, state="resumed")
    anew = {"id": order.key, "state": "queued", "origin": "resume", "person": order.actor.person}
    return old.model_copy(update=anew)


def _check_text(turn: TurnRecord) -> None:
    if not turn.text.strip() and not turn.excerpts and not turn.files:
        raise ProblemError("empty_prompt")
    if len(turn.text) + sum(len(excerpt.text) for excerpt in turn.excerpts) > LONGEST_PROMPT:
        raise ProblemError("prompt_too_long", limit=f"{LONGEST_PROMPT:,}")
