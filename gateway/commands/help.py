"""`/help`."""

from cards.card import Card
from cards.tree import Block, Heading, Span, plain
from gateway.calls import Call, command
from gateway.people import access
from gateway.views.phrases import stacked

AREAS = ("session", "deciding", "work", "setup", "more", "people")


@command("help", "session", role="viewer")
def show_help(call: Call, _argument: str) -> None:
    words = call.words
    usable = [c for c in call.gateway.handlers.listed if access.has_role(call.person, c.role)]
    body: list[Block] = [plain(words("help.intro"))]
    for area in AREAS:
        lines = [
            (Span(words.prefix + each.name, code=True), Span(f" {words(f'help.{each.name}')}"))
            for each in usable
            if each.area == area
        ]
        if lines:
            body += Heading((Span(words(f"help.area_{area}")),), 3), stacked(lines)
    call.reply(Card("Orcalink", tuple(body)))
