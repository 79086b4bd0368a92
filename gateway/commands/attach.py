"""`/attach`."""

from dataclasses import replace

from cards.card import Card
from cards.tree import Items, Paragraph, Span, plain
from gateway.calls import Call, command, on_press, reply_to
from gateway.model import RefusalError, new_id
from gateway.sessions import modes, sessions
from gateway.store import tables
from gateway.views.actions import ButtonAction
from gateway.views.phrases import dotted, duration, rows, shorten
from gateway.views.status import session_facts
from host_agent.api.attach import Attach, Attached, ListPast, PastList
from host_agent.api.values import Setup


class ContinuePast(ButtonAction, frozen=True):
    kind = "continue"
    harness: str
    project: str
    conversation: str


@command("attach", "session")
def attach(call: Call, _argument: str) -> None:
    call.order(ListPast(), call.session())


@reply_to(ListPast)
def offer(call: Call, _order: ListPast, past: PastList) -> None:
    if not past.conversations:
        raise RefusalError("session.nothing_to_attach")
    words, items, buttons = call.words, [], []
    for number, each in enumerate(past.conversations, 1):
        minutes = each.seconds_ago // 60 * 60
        age = words("session.ago", time=duration(words, max(60, minutes)))
        facts = Span(f"\n{dotted(each.harness, each.project, age)}")
        items.append((Paragraph((Span(shorten(each.title, 80), bold=True), facts)),))
        action = ContinuePast(harness=each.harness, project=each.project, conversation=each.id)
        buttons.append(action.button(shorten(f"{number}. {each.title}", 40)))
    card = Card(words("session.pick_past"), (Items(tuple(items), start=1),), buttons=rows(buttons))
    call.reply(card, call.session())


@on_press(ContinuePast)
def continue_past(call: Call, action: ContinuePast) -> None:
    setup, host = Setup(project=action.project, harness=action.harness), call.session().host
    session = sessions.blank(call.tx, new_id(), host, call.person, call.place)
    session = modes.applied(call.tx, replace(session, setup=setup, chosen=setup))
    session = sessions.switch(call.tx, call.person, call.place, session)
    call.order(Attach(setup=session.setup, conversation=action.conversation), session, in_line=True)


@reply_to(Attach)
def attached(call: Call, _order: Attach, reply: Attached) -> None:
    session = tables.sessions.save(call.tx, replace(call.session(), title=shorten(reply.title)))
    body = session_facts(call.words, session, call.host(session))
    if reply.forked:
        body += (plain(call.words("session.forked")),)
    call.reply(Card(call.words("session.attached"), body))
