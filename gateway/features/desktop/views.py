"""The cards of the remote desktop."""

from collections.abc import Callable
from functools import partial

from cards.card import Button, Card
from cards.tree import Blocks, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.model import Host
from gateway.views.handoff import OwnerButton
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
    end = Button(words("desktop.end"), f"unwatch {host.id} {event.viewing}", "danger", typed=stop)
    return Card(
        words(key, person=event.person, host=host.name), buttons=((end,),), tone="attention"
    )


def watched(words: Words, host: str, person: str, why: str, by: str, seconds: float) -> Card:
    ending = words("desktop.ended_by", person=by) if by else words(f"desktop.ended_{why}")
    lasted = duration(words, seconds) if seconds else ""
    return Card(words("desktop.watched", person=person, host=host), status=dotted(ending, lasted))


def hands_topic(request: str) -> str:
    return f"hands-{request}"


def hands(words: Words, where: str, asked: HandsAsked, *, only_local: bool) -> Card:
    typed = f"{words.prefix}desktop"
    acting: Callable[..., Button] = Button
    if asked.by_owner:
        acting = partial(OwnerButton, owner_topic=hands_topic(asked.request))
    look = "plain" if only_local else "primary"
    show = acting(words("desktop.get_link"), "desktop", look, typed=typed)
    done, decline = (
        kind(words(f"desktop.{verb}"), f"hands {verb} {asked.request}", typed=f"{typed} {verb}")
        for kind, verb in ((acting, "done"), (Button, "decline"))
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
