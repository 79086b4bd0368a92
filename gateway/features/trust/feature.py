"""How project trust plugs into the gateway: it draws the card that asks."""

from typing import get_args

from cards.tree import Block, Paragraph, Span, plain
from cards.wording import Words
from gateway.features import Feature
from gateway.model import Request
from gateway.store.hooks import Hooks, Subject
from gateway.store.rows import Document
from gateway.views.phrases import shorten, stacked, visible
from host_agent.api.events import ApprovalAsked
from host_agent.api.trust import ItemKind
from host_agent.api.values import Action

KINDS: tuple[str, ...] = get_args(ItemKind)
# Past these many lines or characters of one kind, the whole comes as a file.
MANY_LINES = 12
LONG_LIST = 800
FILE = "trust.txt"


class TrustHooks(Hooks):
    def approval_subject(self, words: Words, request: Request) -> Subject | None:
        if isinstance(asked := request.asked, ApprovalAsked) and asked.action.kind == "trust":
            return subject(words, asked.action)
        return None


def subject(words: Words, action: Action) -> Subject:
    detail = visible(action.detail)
    by_kind: dict[str, list[str]] = {kind: [] for kind in KINDS}
    for line in detail.split("\n"):
        kind, _, text = line.partition(": ")
        by_kind.get(kind, by_kind["setting"]).append(text)
    body: list[Block] = [plain(words("trust.intro", agent=action.tool))]
    cut = False
    for kind, lines in by_kind.items():
        if lines:
            shown = "\n".join(lines[:MANY_LINES])[:LONG_LIST]
            more = shown != "\n".join(lines)
            cut |= more
            items = ((Span(line, code=True),) for line in (shown + " …" * more).split("\n"))
            body.append(stacked([(Span(words(f"trust.{kind}"), bold=True),), *items]))
    if cut:
        body.append(Paragraph((Span(words("request.whole_in_file", name=FILE), bold=True),)))
    return Subject(
        words("trust.title", project=shorten(action.target)),
        body,
        Document(FILE, detail) if cut else None,
        note=(plain(words("trust.note")),),
    )


FEATURE = Feature(hooks=TrustHooks())
