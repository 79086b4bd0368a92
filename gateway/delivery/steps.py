"""The next call that brings one card's messages closer to what is desired. Pure."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from cards.card import Card
from cards.text import blocks_text, card_text
from cards.tree import plain
from cards.wording import Words
from channels.protocol import Capabilities
from gateway.delivery.adapt import adapt
from gateway.store.rows import DesiredCard, Document, Form, Shown
from gateway.views.phrases import notice, shorten
from host_agent.api.values import File

Paginate = Callable[[Card], Sequence[Card]]
FALLBACK: dict[Form, Form] = {"rich": "plain", "plain": "file"}


@dataclass(frozen=True)
class Part:
    """What one message should hold."""

    page: int  # a card's file counts as a page
    content: Card | Document | File

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.content).encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class Send:
    part: Part


@dataclass(frozen=True)
class Change:
    index: int
    part: Part
    card: Card


@dataclass(frozen=True)
class FollowUp:
    """A new message in place of a change, where messages cannot be edited."""

    card: Card


@dataclass(frozen=True)
class Remove:
    """Deletes the card's last message."""


Step = Send | Change | FollowUp | Remove


def next_step(desired: DesiredCard, can: Capabilities, paginate: Paginate) -> Step | None:
    card, shown = desired.card, desired.shown
    if desired.retired and (can.deletes or not shown):
        return Remove() if shown else None
    if card.kind == "progress" and not can.edits:
        if not can.streams:
            return None
        # A stream is edited like any card, but has no buttons.
        desired, can = replace(desired, card=replace(card, buttons=())), replace(can, edits=True)
    parts = list(_parts(desired, can, paginate))
    for index, (part, message) in enumerate(zip(parts, shown, strict=False)):
        if can.edits and isinstance(part.content, Card) and part.digest != message.digest:
            return Change(index, part, part.content)
    if len(parts) > len(shown):
        return Send(parts[len(shown)])
    if len(parts) < len(shown) and can.deletes:
        return Remove()
    if card.status and card.status != desired.status_shown:
        follow_up = Card(card.title, status=card.status, footer=card.footer, tone=card.tone)
        return FollowUp(paginate(follow_up)[-1])
    return None


def done(desired: DesiredCard, step: Step, message: str = "") -> DesiredCard:
    """The card after a step that succeeded. `message` is the id of what a `Send` created."""
    shown, status = list(desired.shown), desired.status_shown
    match step:
        case Send(part):
            shown.append(Shown(message, part.digest))
            status = (part.content.status if isinstance(part.content, Card) else "") or status
        case Change(index, part, card):
            shown[index] = Shown(shown[index].message, part.digest)
            status = card.status or status
        case FollowUp():
            status = desired.card.status
        case Remove():
            shown.pop()
    return replace(desired, shown=tuple(shown), status_shown=status)


def refused(desired: DesiredCard, step: Step) -> DesiredCard:
    """The card after a step that the platform refused, set to say the same in another way."""
    if isinstance(step, Change):  # its status is still unshown, and so comes as a follow-up
        return replace(done(desired, step), status_shown=desired.status_shown)
    if not isinstance(step, Send):
        return done(desired, step)
    if desired.card.kind == "progress":  # its next state may fare better
        return replace(desired, state="shown")
    page = step.part.page
    forms: list[Form] = [*desired.forms]
    forms += ["rich"] * (page + 1 - len(forms))
    if forms[page] not in FALLBACK:
        # Most likely the bot is blocked. Start over when someone writes there.
        return replace(desired, state="held", forms=desired.forms if desired.shown else ())
    forms[page] = FALLBACK[forms[page]]
    return replace(desired, forms=tuple(forms))


def _parts(desired: DesiredCard, can: Capabilities, paginate: Paginate) -> Iterator[Part]:
    words = desired.words
    card = adapt(desired.card, can, words)
    pages: list[Card | Document | File] = [f for f in (desired.file, desired.document) if f]
    if card.title or card.body or not pages:
        pages += paginate(card)
    for number, page in enumerate(pages):
        form = desired.forms[number] if number < len(desired.forms) else "rich"
        for content in _in_form(page, form, words, can, paginate):
            yield Part(number, content)


def _in_form(
    page: Card | Document | File, form: Form, words: Words, can: Capabilities, paginate: Paginate
) -> list[Card | Document | File]:
    too_large = isinstance(page, File) and page.size > can.max_upload
    if form == "rich" and not too_large:
        return [page]
    match page:
        case File(name=name):
            key = "file.too_large_to_send" if too_large else "file.refused"
            return [notice(words(key, name=name, mb=can.max_upload // 1_000_000), "failure")]
        case Document(text=text):
            return [*paginate(Card(body=(plain(text),), kind="result"))]
        case Card() if form == "plain":
            return [*paginate(replace(page, body=(plain(blocks_text(page.body)),)))]
        case Card():
            pointer = replace(page, title=shorten(page.title), body=(plain(words("file.above")),))
            return [Document("message.txt", card_text(page)), pointer]
