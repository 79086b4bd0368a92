"""An agent's request that a person do something on the screen, and the answer to it."""

from functools import partial

from sqlalchemy import select

from gateway.calls import Call, on_event, on_press
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.desktop import viewings, views
from gateway.features.desktop.actions import AnswerAssistance, Verb
from gateway.model import RefusalError, Session
from gateway.people import access
from gateway.sessions import handoff, outbox, sessions
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views.actions import RunCommand
from host_agent.api import desktop as api


@on_event(api.HandsAsked)
def asked(tx: Tx, session: Session, event: api.HandsAsked) -> None:
    owner = tables.people.one(tx, tables.hosts.one(tx, session.host).owner)
    person = tables.people.one(tx, session.person)
    actor = owner if event.by_owner else person
    if not (access.has_role(actor, "member") and (actor == person or actor.home)):
        nobody = api.SayDone(request=event.request, done=False, unreachable=True)
        outbox.order_as_owner(tx, session.host, nobody, session.id)
    to = Audience.of(person, (tables.sessions.get(tx, session.parent) or session).place, session.id)
    where, only_local = sessions.where(tx, session), viewings.is_only_local(tx)
    draw = partial(views.assistance, where=where, asked=event, only_local=only_local)
    key = f"hands {session.id} {event.request}"
    handoff.post(tx, to, draw(to.words), key=key, person=person.id, redraw=draw, withdrawable=False)


@on_press(AnswerAssistance)
def answer(call: Call, action: AnswerAssistance) -> None:
    done, session = action.verb == "done", call.session_here()
    if done or not session or session.person != call.person.id:
        session = call.session()  # which is refused, unlike declining, once a share has ended
    call.order(api.SayDone(request=action.request, done=done), session)


@on_event(api.HandsSettled)
def settled(tx: Tx, session: Session, event: api.HandsSettled) -> None:
    said = f"desktop.hands_{event.settlement}"
    if shown := tables.desired_cards.get(tx, f"hands {session.id} {event.request}"):
        desired.close(tx, shown.id, shown.words(said, person=event.by))
    spent = AnswerAssistance.kind, RunCommand.kind
    outcome = handoff.Outcome(said=said, values={"person": event.by}, spent=spent)
    handoff.settle(tx, session.id, views.assistance_topic(event.request), outcome)


def answer_latest(call: Call, verb: Verb) -> None:
    """Answers the newest open request in this chat, for someone who typed the answer."""
    c, stored_buttons = tables.desired_cards.c, tables.stored_buttons
    asking = select(stored_buttons.c.desired_card).where(
        stored_buttons.c.kind == AnswerAssistance.kind
    )
    here = c.channel == call.place.channel, c.chat == call.place.chat, c.id.in_(asking)
    for shown in tables.desired_cards.find(call.tx, *here, by=(c.position.desc(),)):
        if shown.card.buttons and shown.place.thread == call.place.thread:
            decline = stored_buttons.one(call.tx, shown.card.buttons[-1][-1].id)
            request = AnswerAssistance.model_validate_json(decline.fields).request
            answer.run(call.within(decline.session), AnswerAssistance(verb=verb, request=request))
            return
    raise RefusalError("desktop.no_hands")
