"""`/undo`, and the Undo and Redo buttons. A guest's undo is put to the workstation's owner."""

from cards.card import Card
from cards.wording import Words
from gateway.calls import Call, command, on_press, reply_to
from gateway.delivery.desired import Audience
from gateway.features.review import views
from gateway.features.review.actions import ConfirmUndo, RedoTurn, UndoLatest, UndoTurn
from gateway.features.review.orders import latest_turn, order_in_line
from gateway.model import RefusalError, Session, new_id
from gateway.sessions import handoff
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from host_agent.api import review as api


@command("undo", "work")
def undo(call: Call, argument: str) -> None:
    if argument:  # they may mean one file, or several turns
        raise RefusalError("review.undo_usage")
    session = call.require_session("problem.no_changes")
    if call.host(session).owner == call.person.id:
        order_in_line(call, api.Undo())
    elif action := _undo_latest(call, session):
        _ask_owner(call, session, session.title, action)
    else:
        raise RefusalError("problem.no_changes")


@on_press(UndoTurn)
def undo_turn(call: Call, action: UndoTurn) -> None:
    session = call.require_session("problem.no_changes")
    if call.host(session).owner == call.person.id:
        order_in_line(call, api.Undo(confirms=action.turn, scope="ask"))
    elif turn := tables.turns.get(call.tx, action.turn):
        _ask_owner(call, session, turn.text, action)
    else:
        raise RefusalError("problem.no_changes")


@on_press(ConfirmUndo)
def confirm_undo(call: Call, action: ConfirmUndo) -> None:
    order_in_line(call, api.Undo(confirms=action.turn, scope=action.scope))


@on_press(UndoLatest)
def undo_latest(call: Call, action: UndoLatest) -> None:
    session = call.require_session("chat.stale_button")
    if action != _undo_latest(call, session):
        raise RefusalError("review.moved_on")
    if handoff.find(call.tx, session.id, _topic(action)).outcome:
        raise RefusalError("handoff.settled")
    # A second tap, before the first has its reply, would undo one turn more.
    c = tables.outbox.c
    if not tables.outbox.count(call.tx, c.queue == session.id, c.name == api.Undo.name):
        order_in_line(call, api.Undo())


@on_press(RedoTurn)
def redo_turn(call: Call, action: RedoTurn) -> None:
    order_in_line(call, api.Redo(turn=action.turn))


@reply_to(api.Undo)
def undone(call: Call, _order: api.Undo, reply: api.Undone) -> None:
    session = call.session()
    call.reply(
        views.undone_card(call.words, reply, session, latest_turn(call.tx, session)), session
    )
    if reply.doubtful_turn:
        return
    outcome = Outcome(said="review.undone_by", values={"who": call.person.id})
    for asked in (UndoTurn(turn=reply.turn), _undo_latest(call, session)):  # by a guest, perhaps
        if asked and not handoff.find(call.tx, session.id, _topic(asked)).outcome:
            handoff.settle(call.tx, session.id, _topic(asked), outcome)


@reply_to(api.Redo)
def redone(call: Call, order: api.Redo, reply: api.Redone) -> None:
    call.reply(views.redone_card(call.words, order.turn, reply), call.session())


def _ask_owner(call: Call, session: Session, task: str, action: UndoTurn | UndoLatest) -> None:
    def draw(words: Words) -> Card:
        return views.guest_undo_card(words, task, action, _topic(action), call.whereabouts(session))

    to = Audience(call.place, call.words, session.id)
    handoff.post(call.tx, to, draw(to.words), key=new_id(), person=call.person.id, redraw=draw)


def _topic(action: UndoTurn | UndoLatest) -> str:
    return f"{action.kind}-{action.turn}"


def _undo_latest(call: Call, session: Session) -> UndoLatest | None:
    c = tables.turns.c
    turn = tables.turns.first(call.tx, c.session == session.id, by=(c.created_at.desc(),))
    return UndoLatest(turn=turn.id) if turn else None
