"""The one card for approvals that wait together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cards.card import Card
from cards.tree import Block, Paragraph, Span, plain
from cards.wording import Words
from gateway.model import Request
from gateway.views import approval, speech
from gateway.views.actions import DecideBatch, SplitBatch
from gateway.views.approval import Viewpoint
from gateway.views.phrases import Rows, dotted, duration
from host_agent.api.events import ApprovalAsked


@dataclass(frozen=True)
class Item:
    request: Request
    asked: ApprovalAsked
    label: str  # of the session that asks, if it works for another


def batch_card(words: Words, items: Sequence[Item], viewpoint: Viewpoint) -> Card:
    waiting = [item for item in items if not item.request.settled]
    scopes = {approval.scope_of_always(item.asked, viewpoint) for item in waiting}
    scope = scopes.pop() if len(scopes) == 1 else None
    body: list[Block] = []
    notes: list[Block] = []
    status = _status(words, items)
    if viewpoint.requester:
        body.append(plain(words("request.asked_by", who=viewpoint.requester)))
    for number, item in enumerate(items, 1):
        request, asked = item.request, item.asked
        subject = approval.subject_of(words, asked, item.label)
        title = Span(f"{number}. {subject.title}", bold=True)
        body.append(Paragraph((title,) if request.settled else (title, Span(f" {request.id}"))))
        body += speech.prefaced(Card(body=tuple(subject.body)), asked.said).body
        body += approval.reasons(words, asked)
        if request.settled:
            body += approval.granted(words, asked, request.settled)
            if (fate := approval.fate(words, request, request.settled)) != status:
                body.append(plain(fate))
        else:
            notes += (note for note in subject.note if note not in notes)
            if tally := approval.tally(words, request, asked, viewpoint.approvers):
                body.append(plain(tally))
    if not waiting:
        ends = filter(None, (item.request.settled for item in items))
        tones = {approval.TONES.get(each.settlement) for each in ends}
        tone = (tones.pop() if len(tones) == 1 else None) or "neutral"
        title_text = words("request.batch_settled", n=len(items))
        return Card(title_text, tuple(body), status, viewpoint.where, kind="request", tone=tone)
    waits = words("request.waits", time=duration(words, min(i.asked.seconds for i in waiting)))
    return Card(
        words("request.batch", n=len(items)),
        (*body, *notes, *approval.covered(words, scope, *(i.asked.rule for i in waiting))),
        status,
        dotted(viewpoint.where, waits),
        _buttons(words, waiting, viewpoint, scope) if viewpoint.decides else (),
        "request",
        "attention",
    )


def _status(words: Words, items: Sequence[Item]) -> str:
    """Where cards cannot be edited each status is a message, so none is given halfway."""
    requests = [item.request for item in items]
    if any(each.decided_in and not (each.settled or each.given) for each in requests):
        return ""
    fates: dict[str, list[str]] = {}
    for number, each in enumerate(requests, 1):
        if each.settled:
            fates.setdefault(approval.outcome(words, each.settled), []).append(str(number))
    if [len(numbers) for numbers in fates.values()] == [len(requests)]:
        return next(iter(fates))
    return "; ".join(f"{', '.join(numbers)}: {fate}" for fate, numbers in fates.items())


def _buttons(
    words: Words, waiting: Sequence[Item], viewpoint: Viewpoint, scope: approval.Scope | None
) -> Rows:
    codes = tuple(item.request.id for item in waiting)
    if len(codes) == 1:
        return approval.buttons(words, codes[0], waiting[0].asked, viewpoint)
    approve, deny = (f"{words.prefix}{name} {' '.join(codes)}" for name in ("approve", "deny"))
    on_card = partial(DecideBatch, batch=waiting[0].request.batch or codes[0], requests=codes)
    allow_all = on_card(verdict="allow")
    deny_all = on_card(verdict="deny")
    always = on_card(verdict="always", for_project=scope == "project")
    label, word = ("allow_project", "project") if always.for_project else ("always_all", "always")
    return (
        (
            allow_all.button(words("request.allow_all"), "primary", typed=approve),
            deny_all.button(words("request.deny_all"), "danger", typed=deny),
        ),
        *[(always.button(words(f"request.{label}"), typed=f"{approve} {word}"),)] * bool(scope),
        (SplitBatch(requests=codes).button(words("request.one_by_one")),),
    )
