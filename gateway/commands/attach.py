"""`/attach`."""

from dataclasses import replace

from cards.card import Button, Card
from cards.tree import Items, Paragraph, Span, plain
from gateway.calls import Call, command, reply_to
from gateway.model import RefusalError, new_id
from gateway.sessions import sessions
from gateway.store import tables
from gateway.views.phrases import dotted, duration, rows, shorten
from gateway.views.status import session_facts
from host_agent.api.attach import Attach, Attached, ListPast, PastList
from host_agent.api.values import Setup


@command("attach", "session")
def attach(call: Call, _argument: str) -> None:
    call.order(ListPast, call.session())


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
        label = shorten(f"{number}. {each.title}", 40)
        buttons.append(Button(label, f"continue {each.harness}\n{each.project}\n{each.id}"))
    card = Card(words("session.pick_past"), (Items(tuple(items), start=1),), buttons=rows(buttons))
    call.reply(card, call.session())


@command("continue", None)
def continue_past(call: Call, argument: str) -> None:
    harness, project, conversation = argument.split("\n")
    setup, host = Setup(project=project, harness=harness), call.session().host
    session = sessions.blank(call.tx, new_id(), host, call.person, call.place)
    session = sessions.switch(
        call.tx, call.person, call.place, replace(session, setup=setup, chosen=setup)
    )
    call.order(Attach, session, in_line=True, setup=setup, conversation=conversation)


@reply_to(Attach)
def attached(call: Call, _order: Attach, reply: Attached) -> None:
    session = tables.sessions.save(call.tx, replace(call.session(), title=shorten(reply.title)))
    body = session_facts(call.words, session, call.host(session))
    if reply.forked:
        body += (plain(call.words("session.forked")),)
    call.reply(Card(call.words("session.attached"), body))
