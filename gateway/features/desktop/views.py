"""The cards of the remote desktop."""

from cards.card import Card
from cards.tree import Blocks, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.features.desktop.actions import AnswerAssistance, EndViewing
from gateway.model import Host
from gateway.views.actions import RunCommand
from gateway.views.phrases import dotted, duration
from host_agent.api.desktop import HandsAsked, WatchingBegan
from relay.connection import is_loopback


def link(words: Words, host: str, url: str, control: bool) -> Card:
    body: Blocks = (
        plain(words("desktop.link_control" if control else "desktop.link_view")),
        Paragraph((Span(url, link=url),)),
    )
    if is_loopback(url):
        body += (plain(words("desktop.only_local")),)
    elif not url.startswith("https:"):
        body += (plain(words("desktop.unencrypted")),)
    title = words("desktop.title", host=host)
    return Card(title, body, footer=words("desktop.link_lasts"), kind="result")


def dead_link(words: Words, host: str, why: str) -> Card:
    status = words(f"desktop.link_{why if why in ('spent', 'expired') else 'withdrawn'}")
    return Card(words("desktop.title", host=host), status=status)


def watching(words: Words, host: Host, event: WatchingBegan) -> Card:
    key = "desktop.controlling" if event.control else "desktop.watching"
    stop = f"{words.prefix}desktop stop"
    end = EndViewing(host=host.id, viewing=event.viewing).button(
        words("desktop.end"), "danger", typed=stop
    )
    return Card(
        words(key, person=event.person, host=host.name), buttons=((end,),), tone="attention"
    )


def watched(words: Words, host: str, person: str, why: str, by: str, seconds: float) -> Card:
    ending = words("desktop.ended_by", person=by) if by else words(f"desktop.ended_{why}")
    lasted = duration(words, seconds) if seconds else ""
    return Card(words("desktop.watched", person=person, host=host), status=dotted(ending, lasted))


def assistance_topic(request: str) -> str:
    return f"hands-{request}"


def assistance(words: Words, where: str, asked: HandsAsked, *, only_local: bool) -> Card:
    typed = f"{words.prefix}desktop"
    topic = assistance_topic(asked.request) if asked.by_owner else ""
    show = RunCommand(name="desktop").button(
        words("desktop.get_link"),
        "plain" if only_local else "primary",
        typed=typed,
        owner_topic=topic,
    )
    done = AnswerAssistance(verb="done", request=asked.request).button(
        words("desktop.done"), typed=f"{typed} done", owner_topic=topic
    )
    decline = AnswerAssistance(verb="decline", request=asked.request).button(
        words("desktop.decline"), typed=f"{typed} decline"
    )
    body: Blocks = (Quote((plain(asked.task),)),)
    if only_local:
        body += (plain(words("desktop.hands_only_local")),)
    return Card(
        words("desktop.hands"),
        body,
        footer=dotted(where, words("desktop.hands_waits", time=duration(words, asked.seconds))),
        buttons=((show,), (done, decline)),
        kind="request",
        tone="attention",
    )
