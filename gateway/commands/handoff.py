"""What a guest asks of a workstation's owner: turning it down, and asking for an undo."""

from cards.card import Card
from cards.wording import Words
from gateway import handoff
from gateway.board import Audience
from gateway.calls import Call, command
from gateway.handoff import Outcome
from gateway.model import RefusalError, Turn, new_id
from gateway.store import tables
from gateway.views.handoff import WITHDRAW, undo_card
from host_agent.api.review import Undo


@command(WITHDRAW, None)
def withdraw(call: Call, name: str) -> None:
    """It needs no right on the workstation, so it still works once a share has ended."""
    if not (session := call.session_here()):
        raise RefusalError("chat.stale_button")
    topic, who = handoff.find(call.tx, session.id, name), call.person.id
    if topic.outcome:
        raise RefusalError("handoff.settled")
    if who not in (topic.guest, call.host(session).owner):
        raise RefusalError("chat.not_your_button", owner=topic.guest)
    said = "handoff.withdrawn" if who == topic.guest else "handoff.declined"
    handoff.settle(call.tx, session.id, name, Outcome(said=said, values={"who": who}, done=False))


def ask_owner_to_undo(call: Call) -> bool:
    """Unless the caller is the owner."""
    session = call.require_session("problem.no_changes")
    if call.host(session).owner == call.person.id:
        return False
    if not (last := _last_turn(call, session.id)):
        raise RefusalError("problem.no_changes")

    def draw(words: Words) -> Card:
        return undo_card(words, session.title, last.id, call.whereabouts(session))

    to = Audience(call.place, call.words, session.id)
    handoff.post(call.tx, to, draw(to.words), key=new_id(), person=call.person.id, redraw=draw)
    return True


@command("undo_asked", None)
def undo_asked(call: Call, turn_id: str) -> None:
    session = call.require_session("chat.stale_button")
    if handoff.find(call.tx, session.id, "undo").outcome:
        raise RefusalError("handoff.settled")
    if not (last := _last_turn(call, session.id)) or last.id != turn_id:
        raise RefusalError("handoff.moved_on")
    # A second tap, before the first has its reply, would undo one turn more.
    c = tables.outbox.c
    if not tables.outbox.count(call.tx, c.lane == session.id, c.name == Undo.name):
        call.about.commands["undo"].run(call, "")


def _last_turn(call: Call, session: str) -> Turn | None:
    c = tables.turns.c
    return tables.turns.first(call.tx, c.session == session, by=(c.created_at.desc(),))
