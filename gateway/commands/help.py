"""`/help`."""

from cards.card import Card
from cards.tree import Block, Heading, Paragraph, Span, plain
from gateway import access
from gateway.calls import Call, command
from gateway.declarations import listed

AREAS = ("session", "deciding", "work", "setup", "more", "people")


@command("help", "session", role="viewer")
def show_help(call: Call, _argument: str) -> None:
    words = call.words
    usable = [c for c in listed(call.about.commands) if access.has_role(call.person, c.role)]
    body: list[Block] = [plain(words("help.intro"))]
    for area in AREAS:
        spans: list[Span] = []
        for name in (each.name for each in usable if each.area == area):
            spans += Span(words.prefix + name, code=True), Span(f" {words(f'help.{name}')}\n")
        if spans:
            spans[-1] = Span(spans[-1].text.rstrip())
            body += Heading((Span(words(f"help.area_{area}")),), 3), Paragraph(tuple(spans))
    call.reply(Card("Orcalink", tuple(body)))
