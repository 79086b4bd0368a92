"""What a guest asks of a workstation's owner: turning it down, and asking for an undo."""

from cards.card import Card
from cards.wording import Words
from gateway.calls import Call, command, on_press
from gateway.delivery.desired import Audience
from gateway.model import RefusalError, Turn, new_id
from gateway.sessions import handoff
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from gateway.views.actions import Withdraw
from gateway.views.handoff import undo_card
from host_agent.api.review import Undo


@on_press(Withdraw)
def withdraw(call: Call, action: Withdraw) -> None:
    """Close a guest's request. This needs no share, so it still works once that has ended."""
    if not (session := call.session_here()):
        raise RefusalError("chat.stale_button")
    topic, who = handoff.find(call.tx, session.id, action.topic), call.person.id
    if topic.outcome:
        raise RefusalError("handoff.settled")
    if who not in (topic.guest, call.host(session).owner):
        raise RefusalError("chat.not_your_button", owner=topic.guest)
    said = "handoff.withdrawn" if who == topic.guest else "handoff.declined"
    outcome = Outcome(said=said, values={"who": who}, done=False)
    handoff.settle(call.tx, session.id, action.topic, outcome)


def ask_owner_to_undo(call: Call, turn_id: str = "") -> bool:
    """Unless the caller is the owner. Without a turn, it is about the last changes so far."""
    session = call.require_session("problem.no_changes")
    if call.host(session).owner == call.person.id:
        return False
    turn = tables.turns.get(call.tx, turn_id) if turn_id else _last_turn(call, session.id)
    if not turn:
        raise RefusalError("problem.no_changes")

    def draw(words: Words) -> Card:
        where = call.whereabouts(session)
        if turn_id:
            return undo_card(words, turn.text, f"undo_of {turn.id}", f"undo-{turn.id}", where)
        return undo_card(words, session.title, f"undo_last {turn.id}", _last_topic(turn), where)

    to = Audience(call.place, call.words, session.id)
    handoff.post(call.tx, to, draw(to.words), key=new_id(), person=call.person.id, redraw=draw)
    return True


def report_undo(call: Call, turn_id: str) -> None:
    """To a guest who asked for it."""
    session, outcome = (
        call.session(),
        Outcome(said="handoff.undone", values={"who": call.person.id}),
    )
    last = _last_turn(call, session.id)
    for name in (f"undo-{turn_id}", *([_last_topic(last)] if last else [])):
        if not handoff.find(call.tx, session.id, name).outcome:
            handoff.settle(call.tx, session.id, name, outcome)


@command("undo_last", None)
def undo_last(call: Call, turn_id: str) -> None:
    session = call.require_session("chat.stale_button")
    if not (last := _last_turn(call, session.id)) or last.id != turn_id:
        raise RefusalError("handoff.moved_on")
    if handoff.find(call.tx, session.id, _last_topic(last)).outcome:
        raise RefusalError("handoff.settled")
    # A second tap, before the first has its reply, would undo one turn more.
    c = tables.outbox.c
    if not tables.outbox.count(call.tx, c.queue == session.id, c.name == Undo.name):
        call.order(Undo, session, in_line=True)


def _last_topic(last: Turn) -> str:
    return f"undo-last-{last.id}"


def _last_turn(call: Call, session: str) -> Turn | None:
    c = tables.turns.c
    return tables.turns.first(call.tx, c.session == session, by=(c.created_at.desc(),))
