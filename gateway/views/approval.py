"""The card that asks whether an agent may do something."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cards.card import Button, Card, Tone
from cards.markdown import parse
from cards.tree import Block, Blocks, Code, Paragraph, Span, plain
from cards.wording import Words
from gateway.model import Request
from gateway.store.hooks import Subject
from gateway.store.rows import Document
from gateway.views.actions import DecideRequest
from gateway.views.phrases import Rows, dotted, duration, explain, shorten, stacked, visible
from gateway.views.speech import LONG_PREFACE
from host_agent.api.events import ApprovalAsked, RequestSettled, Settlement
from host_agent.api.values import Quorum

# Past these many characters or lines, the whole comes as a file.
LONG_DETAIL = 2_500
LONG_PLAN = 12_000
MANY_LINES = 60
LONG_HOST = 50  # characters of a name in a title
HTTPS_PORT = "443"  # which goes without saying

SYNTAX = {"command": ("bash", "command.txt"), "edit": ("diff", "change.diff")}
TONES: dict[Settlement, Tone] = {"allowed": "success", "always": "success", "denied": "failure"}

Scope = Literal["session", "project"]


@dataclass(frozen=True)
class Viewpoint:
    """What differs between the copies of one request's card."""

    where: str
    requester: str = ""  # named on the copies that go to others
    label: str = ""  # of the session that asks, if it works for another
    decides: bool = True  # a yes from this chat could count
    approvers: Sequence[str] = ()  # who was asked
    keeps: bool = False  # its reader can keep a rule for the project


def approval_card(
    words: Words, request: Request, asked: ApprovalAsked, viewpoint: Viewpoint, own: Subject | None
) -> tuple[Card, Document | None]:
    subject = own or subject_of(words, asked, viewpoint.label)
    title, body, document = subject.title, [*subject.body], subject.document
    if viewpoint.requester:
        body.insert(0, plain(words("request.asked_by", who=viewpoint.requester)))
    body += reasons(words, asked)
    settled, where = request.settled, viewpoint.where
    if settled:
        body += granted(words, asked, settled)
        tone = TONES.get(settled.settlement, "neutral")
        status = fate(words, request, settled)
        return Card(title, tuple(body), status, where, kind="request", tone=tone), document
    body += (*subject.note, *covered(words, scope_of_always(asked, viewpoint), asked.rule))
    waits = words("request.waits", time=duration(words, asked.seconds))
    status = tally(words, request, asked, viewpoint.approvers)
    footer = dotted(where, words("request.code", code=request.id), waits)
    rows = buttons(words, request.id, asked, viewpoint, subject.alternative) * viewpoint.decides
    return Card(title, tuple(body), status, footer, rows, "request", "attention"), document


def is_brief(asked: ApprovalAsked) -> bool:
    """Whether all of it fits on a card among others."""
    whole = asked.action.kind != "plan" and not subject_of(Words(), asked, "").document
    return whole and len(asked.said) <= LONG_PREFACE


def reasons(words: Words, asked: ApprovalAsked) -> Blocks:
    said = tuple(block for reason in asked.reasons for block in explain(words, reason))
    return (*said, plain(words("request.unconfined"))) if _runs_outside(asked) else said


def allow_lasts(asked: ApprovalAsked) -> bool:
    """For the session, as it does for a connection or a path that is opened to the sandbox."""
    return asked.rule.startswith(("net ", "sandbox "))


def scope_of_always(asked: ApprovalAsked, viewpoint: Viewpoint) -> Scope | None:
    if allow_lasts(asked):
        return "project" if viewpoint.keeps else None
    return "session" if asked.rule else None


def granted(words: Words, asked: ApprovalAsked, settled: RequestSettled) -> Blocks:
    scope: Scope = "project" if settled.for_project else "session"
    return covered(words, scope, asked.rule) if settled.settlement == "always" else ()


def covered(words: Words, scope: Scope | None, *rules: str) -> Blocks:
    """What Always covers, if it is offered."""
    if not (scope and any(rules)):
        return ()
    lines = dict.fromkeys(line for each in rules for line in each.split("\n"))
    written = [(Span(visible(line), code=True),) for line in lines]
    label = (Span(words(f"request.always_covers_{scope}")),)
    return (stacked([label, *written]) if written[1:] else Paragraph(label + written[0]),)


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
    key = "sent_back" if sent_back else "kept" if settled.for_project else settled.settlement
    return dotted(words(f"request.{key}", who=settled.by), shorten(settled.reason, 200))


def tally(words: Words, request: Request, asked: ApprovalAsked, approvers: Sequence[str]) -> str:
    """Who has approved, and who still could. Nothing where one tap in this chat settles it."""
    if not request.copies and asked.quorums in ((Quorum(),), (Quorum(among=tuple(approvers)),)):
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


def buttons(
    words: Words,
    code: str,
    asked: ApprovalAsked,
    viewpoint: Viewpoint,
    alternative: Button | None = None,
) -> Rows:
    approve, denial = f"{words.prefix}approve {code}", DecideRequest(request=code, verdict="deny")
    allow = DecideRequest(request=code, verdict="allow").button(
        words("request.allow"), "primary", typed=approve
    )
    always = DecideRequest(request=code, verdict="always").button(
        words("request.allow_always"), typed=f"{approve} always"
    )
    keep = DecideRequest(request=code, verdict="always", for_project=True).button(
        words("request.allow_project"), typed=f"{approve} project"
    )
    deny = denial.button(words("request.deny"), "danger", typed=f"{words.prefix}deny {code}")
    if alternative:
        return ((allow, alternative, deny),)
    if asked.action.kind == "trust":  # no agent has asked, so none would hear a reason
        return ((allow, deny),)
    return (
        (allow, always, deny) if scope_of_always(asked, viewpoint) == "session" else (allow, deny),
        *[(keep,)] * bool(asked.rule and viewpoint.keeps),
        (denial.button(words("request.deny_why"), asks=words("request.why")),),
    )


def subject_of(words: Words, asked: ApprovalAsked, asker: str) -> Subject:
    action = asked.action
    if action.kind == "network":
        return _connection(words, asked, asker)
    kind: str = "outside" if _runs_outside(asked) else action.kind
    kind = f"open_to_{kind}" if asked.rule.startswith("sandbox ") else kind
    title = dotted(asker, words(f"request.{kind}", tool=shorten(action.tool)))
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
        return Subject(title, body, note=_how_long(words, asked))
    body.append(Paragraph((Span(words("request.whole_in_file", name=name), bold=True),)))
    return Subject(title, body, Document(name, detail))


def reminder_card(words: Words, codes: Sequence[str], seconds: float, where: str) -> Card:
    key = "request.reminder_batch" if codes[1:] else "request.reminder"
    text = words(key, code=", ".join(codes), time=duration(words, seconds))
    return Card(body=(plain(text),), footer=where, kind="request", tone="attention")


def _connection(words: Words, asked: ApprovalAsked, asker: str) -> Subject:
    target = visible(asked.action.target)
    host, _, port = target.rpartition(":")
    name = host if port == HTTPS_PORT else target
    body = []
    if len(name) > LONG_HOST:  # it is the end of a name that says whose it is
        name, body = "…" + name[-LONG_HOST:], [Paragraph((Span(target, code=True),))]
    key = "request.local_port" if host == "localhost" else "request.network"
    return Subject(
        dotted(asker, words(key, host=name, port=port)), body, note=_how_long(words, asked)
    )


def _how_long(words: Words, asked: ApprovalAsked) -> Blocks:
    return (plain(words("request.allow_lasts")),) if allow_lasts(asked) else ()


def _runs_outside(asked: ApprovalAsked) -> bool:
    outside = any(reason.code.startswith("asks_outside") for reason in asked.reasons)
    return outside and asked.action.kind == "command"
