"""`/desktop`, `/screenshot`, and an agent's request for a person's hands."""

import json
from functools import partial

from sqlalchemy import select

from cards.card import Card
from gateway import typed
from gateway.calls import Call, command, on_event, reply_to
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.desktop import viewings, views, watchers
from gateway.features.desktop.leases import LEASE_SECONDS
from gateway.model import RefusalError, Session
from gateway.people import access
from gateway.sessions import handoff, outbox, sessions
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api import desktop as api

STOP = ("stop", "end", "off", "结束", "停止")
ANSWERS = {"done": "done", "完成": "done", "decline": "decline", "拒绝": "decline"}


@command("desktop", "work")
def desktop(call: Call, argument: str) -> None:
    word = typed.word(argument)
    if not word:
        call.order(api.OpenViewing, _online_session(call), lease_seconds=LEASE_SECONDS)
    elif word in STOP:
        _stop_all(call)
    elif word in ANSWERS:
        _answer_latest(call, ANSWERS[word])
    else:
        raise RefusalError("desktop.usage")


@reply_to(api.OpenViewing)
def opened(call: Call, _order: api.OpenViewing, reply: api.Opened) -> None:
    host = call.host(call.session())
    _turn_private(call)
    viewings.offer(call.tx, call.person, call.place, host, reply, call.about.viewer_url)


@command("unwatch", None)
def unwatch(call: Call, argument: str) -> None:
    _stop(call, *argument.split(" ", 1))


@reply_to(api.StopViewing)
def stopped(call: Call, order: api.StopViewing, reply: api.Stopped) -> None:
    if not (reply.count and order.viewing):  # after End, the card itself says so
        call.say("desktop.stopped" if reply.count else "desktop.nobody")


@on_event(api.WatchingBegan)
def began(tx: Tx, session: Session, event: api.WatchingBegan) -> None:
    watchers.came(tx, tables.hosts.one(tx, session.host), event)


@on_event(api.WatchingEnded)
def ended(tx: Tx, session: Session, event: api.WatchingEnded) -> None:
    host = tables.hosts.one(tx, session.host)
    viewings.note_end(tx, host.id, event.viewing, event.why)
    watchers.left(tx, host, event.viewing, event.person, event.why, event.by, event.seconds)


@command("screenshot", "work")
def screenshot(call: Call, argument: str) -> None:
    numbers = typed.numbers(argument, 16)
    if argument and len(numbers) != 1:
        raise RefusalError("desktop.screenshot_usage")
    call.order(api.TakeScreenshot, _online_session(call), monitor=next(iter(numbers), None))


@reply_to(api.TakeScreenshot)
def taken(call: Call, _order: api.TakeScreenshot, still: api.Still) -> None:
    session = call.session()
    _turn_private(call).reply(Card(kind="result"), session, file=still.file)


@on_event(api.HandsAsked)
def hands_asked(tx: Tx, session: Session, event: api.HandsAsked) -> None:
    owner = tables.people.one(tx, tables.hosts.one(tx, session.host).owner)
    person = tables.people.one(tx, session.person)
    actor = owner if event.by_owner else person
    if not (access.has_role(actor, "member") and (actor == person or actor.home)):
        nobody = {"request": event.request, "done": False, "unreachable": True}
        outbox.order_as_owner(tx, session.host, api.SayDone, session.id, **nobody)
    to = Audience.of(person, (tables.sessions.get(tx, session.parent) or session).place, session.id)
    draw = partial(
        views.hands,
        where=sessions.where(tx, session),
        asked=event,
        only_local=viewings.is_only_local(tx),
    )
    key = f"hands {session.id} {event.request}"
    handoff.post(tx, to, draw(to.words), key=key, person=person.id, redraw=draw, withdrawable=False)


@command("hands", None)
def hands(call: Call, argument: str) -> None:
    verb, request = argument.split(" ", 1)
    session = call.session_here()
    if verb == "done" or not session or session.person != call.person.id:
        session = call.session()  # which is refused, unlike declining, once a share has ended
    call.order(api.SayDone, session, request=request, done=verb == "done")


@on_event(api.HandsSettled)
def hands_settled(tx: Tx, session: Session, event: api.HandsSettled) -> None:
    said = f"desktop.hands_{event.settlement}"
    if desired_card := tables.desired_cards.get(tx, f"hands {session.id} {event.request}"):
        desired.close(tx, desired_card.id, desired_card.words(said, person=event.by))
    outcome = handoff.Outcome(said=said, values={"person": event.by}, spent=("hands", "desktop"))
    handoff.settle(tx, session.id, views.hands_topic(event.request), outcome)


def _online_session(call: Call) -> Session:
    """A screen is wanted now, not whenever its workstation comes back."""
    session = call.session()
    if not (host := call.host(session)).online:
        raise RefusalError("desktop.offline", host=host.name)
    return session


def _turn_private(call: Call) -> Call:
    """A screen may show anything, so a group gets neither the link nor a picture."""
    access.require_role(call.person, "member")  # which they may have lost since they asked
    return call.turn_private()


def _stop_all(call: Call) -> None:
    """On every workstation, whichever one the conversation is on."""
    hosts = {each.host for each in viewings.theirs(call.tx, call.person)}
    for host in hosts or {call.session().host}:
        _stop(call, host)


def _stop(call: Call, host: str, viewing: str = "") -> None:
    for each in viewings.theirs(call.tx, call.person):
        if each.host == host and viewing in ("", each.remote_id):
            viewings.end(call.tx, each, "stopped")
    call.order(api.StopViewing, tables.hosts.one(call.tx, host), viewing=viewing)


def _answer_latest(call: Call, verb: str) -> None:
    c, stored_buttons = tables.desired_cards.c, tables.stored_buttons
    asking = select(stored_buttons.c.desired_card).where(stored_buttons.c.kind == "hands")
    here = c.channel == call.place.channel, c.chat == call.place.chat, c.id.in_(asking)
    for desired_card in tables.desired_cards.find(call.tx, *here, by=(c.position.desc(),)):
        if desired_card.card.buttons and desired_card.place.thread == call.place.thread:
            decline = stored_buttons.one(call.tx, desired_card.card.buttons[-1][-1].id)
            hands.run(
                call.within(decline.session),
                f"{verb} {json.loads(decline.fields)['argument'].split()[-1]}",
            )
            return
    raise RefusalError("desktop.no_hands")
