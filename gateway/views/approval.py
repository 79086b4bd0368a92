"""The card that asks whether an agent may do something."""

from collections.abc import Sequence
from dataclasses import dataclass

from cards.card import Button, Card, Tone
from cards.markdown import parse
from cards.tree import Block, Code, Paragraph, Span, plain
from cards.wording import Words
from gateway.model import Request
from gateway.store.hooks import Subject
from gateway.store.rows import Document
from gateway.views.actions import DecideRequest
from gateway.views.phrases import Rows, dotted, duration, explain, shorten, visible
from host_agent.api.events import ApprovalAsked, RequestSettled, Settlement
from host_agent.api.values import Action, Quorum

# Past these many characters or lines, the whole comes as a file.
LONG_DETAIL = 2_500
LONG_PLAN = 12_000
MANY_LINES = 60

SYNTAX = {"command": ("bash", "command.txt"), "edit": ("diff", "change.diff")}
TONES: dict[Settlement, Tone] = {"allowed": "success", "always": "success", "denied": "failure"}


@dataclass(frozen=True)
class Viewpoint:
    """What differs between the copies of one request's card."""

    where: str
    requester: str = ""  # named on the copies that go to others
    label: str = ""  # of the session that asks, if it works for another
    decides: bool = True  # a yes from this chat could count
    approvers: Sequence[str] = ()  # who was asked


def approval_card(
    words: Words, request: Request, asked: ApprovalAsked, viewpoint: Viewpoint, own: Subject | None
) -> tuple[Card, Document | None]:
    subject = own or _subject(words, asked.action, viewpoint.label)
    title, body, document = subject.title, [*subject.body], subject.document
    if viewpoint.requester:
        body.insert(0, plain(words("request.asked_by", who=viewpoint.requester)))
    body += (block for reason in asked.reasons for block in explain(words, reason))
    settled, where = request.settled, viewpoint.where
    if asked.rule and (settled is None or settled.settlement == "always"):
        rule = Span(visible(asked.rule), code=True)
        body.append(Paragraph((Span(words("request.always_covers")), rule)))
    if settled:
        tone = TONES.get(settled.settlement, "neutral")
        status = fate(words, request, settled)
        return Card(title, tuple(body), status, where, kind="request", tone=tone), document
    body += subject.note
    waits = words("request.waits", time=duration(words, asked.seconds))
    status = _tally(words, request, asked, viewpoint.approvers)
    footer = dotted(where, words("request.code", code=request.id), waits)
    buttons = _buttons(words, request.id, asked, subject.alternative) if viewpoint.decides else ()
    return Card(title, tuple(body), status, footer, buttons, "request", "attention"), document


def fate(words: Words, request: Request, settled: RequestSettled) -> str:
    """What became of a request, and of what it asked for if nobody decided that."""
    if not isinstance(asked := request.asked, ApprovalAsked):
        return outcome(words, settled)
    said = outcome(words, settled, revisable=True)
    if settled.settlement not in ("void", "timed_out"):
        return said
    undone = "request.in_doubt" if request.in_doubt else f"request.undone_{asked.action.kind}"
    return dotted(said, words(undone))


def outcome(words: Words, settled: RequestSettled, *, revisable: bool = False) -> str:
    sent_back = revisable and settled.settlement == "answered"
    said = words(f"request.{'sent_back' if sent_back else settled.settlement}", who=settled.by)
    return dotted(said, shorten(settled.reason, 200))


def _tally(words: Words, request: Request, asked: ApprovalAsked, approvers: Sequence[str]) -> str:
    """Who has approved, and who still could. Nothing where one tap in this chat settles it."""
    if not request.copies and asked.quorums == (Quorum(),):
        return ""
    lines = []
    for index, quorum in enumerate(asked.quorums):
        given = request.given[index] if request.given else ()
        counted = {name.casefold() for name in (*given, quorum.excluded)}
        missing = [name for name in quorum.among or approvers if name.casefold() not in counted]
        so_far = words("request.tally", n=len(given), of=quorum.count)
        waits = words("request.waits_for", who=", ".join(missing) or "—")
        lines.append(
            dotted(
                so_far if quorum.count > 1 or given else "",
                ", ".join(f"✓ {name}" for name in given),
                waits if len(given) < quorum.count else "",
            )
        )
    return "; ".join(lines)


def _buttons(words: Words, code: str, asked: ApprovalAsked, alternative: Button | None) -> Rows:
    allow = DecideRequest(request=code, verdict="allow")
    always = DecideRequest(request=code, verdict="always")
    deny = DecideRequest(request=code, verdict="deny")
    approve = f"{words.prefix}approve {code}"
    row: list[Button] = [
        allow.button(words("request.allow"), "primary", typed=approve),
        always.button(words("request.allow_always"), typed=f"{approve} always"),
        deny.button(words("request.deny"), "danger", typed=f"{words.prefix}deny {code}"),
    ]
    if alternative:
        return ((row[0], alternative, row[2]),)
    if not asked.rule:
        del row[1]
    return tuple(row), (deny.button(words("request.deny_why"), asks=words("request.why")),)


def _subject(words: Words, action: Action, asker: str) -> Subject:
    title = dotted(asker, words(f"request.{action.kind}", tool=shorten(action.tool)))
    body: list[Block] = []
    if action.target:
        label = words("request.in_folder") if action.kind == "command" else ""
        body.append(Paragraph((Span(label), Span(visible(action.target), code=True))))
    if action.kind == "plan":
        detail, name, shown = action.detail, "plan.md", action.detail[:LONG_PLAN]
        body += parse(shown)
    else:
        language, name = SYNTAX.get(action.kind, ("json", "input.json"))
        detail = visible(action.detail).rstrip("\n")
        shown = "\n".join(detail[:LONG_DETAIL].split("\n")[:MANY_LINES])
        body += [Code(shown, language)] if shown else []
    if shown == detail:
        return Subject(title, body)
    body.append(Paragraph((Span(words("request.whole_in_file", name=name), bold=True),)))
    return Subject(title, body, Document(name, detail))


def reminder_card(words: Words, request: Request, seconds: float, where: str) -> Card:
    text = words("request.reminder", code=request.id, time=duration(words, seconds))
    return Card(body=(plain(text),), footer=where, kind="request", tone="attention")
