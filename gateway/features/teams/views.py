"""A team's live card, and the view of one worker."""

from cards.card import Button, Card
from cards.markdown import parse
from cards.tree import Block, Details, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.features.review.worktree_views import merge_report
from gateway.features.teams import actions
from gateway.views.actions import SendPrompt
from gateway.views.phrases import Rows, dotted, rows, shorten
from host_agent.api.team import (
    BUSY,
    GuestWorkerStarted,
    HumanNeeded,
    TeamView,
    WorkerShown,
    WorkerView,
)
from host_agent.api.values import Usage
from host_agent.api.worktree import Merged

MARKS = {
    "idle": "💤",
    "queued": "🕓",
    "running": "⏳",
    "asking": "🔔",
    "done": "✅",
    "error": "❌",
    "archived": "📦",
}
ABSENT = {"offline": "🌙", "gone": "🚫"}
FEW = 2  # workers; with more, their buttons would fill a phone, so most move to their views


def view_key(lead: str, worker: str) -> str:
    return f"worker:{lead}:{worker}"


def live_card(words: Words, team: TeamView, where: str) -> Card:
    present = [worker for worker in team.workers if worker.state != "archived"]
    body = [_entry(words, worker) for worker in present] or [plain(words("team.no_workers"))]
    buttons: Rows = ()
    if len(present) <= FEW:
        for worker in present:
            buttons += rows([_view(words, worker), *_controls(words, worker)])
    else:
        buttons += rows([_view(words, worker) for worker in present])
    command = f"{words.prefix}team"
    stop = actions.StopAll(team=team.id).button(
        words("team.stop_all"), "danger", typed=f"{command} stop"
    )
    end = actions.Finish(team=team.id).button(words("team.finish"), typed=f"{command} end")
    return Card(
        words("team.title", goal=shorten(team.goal)),
        tuple(body),
        footer=dotted(where, total(words, team)),
        buttons=(*buttons, (stop, end) if team.busy else (end,)),
        kind="progress",
        tone="working" if team.busy else "neutral",
    )


def last_live_card(words: Words) -> Card:
    """What stays behind on a platform that cannot delete."""
    return Card(words("team.finished"), kind="progress")


def new_goal_card(words: Words, team_id: str, goal: str) -> Card:
    tell = SendPrompt(text=goal).button(words("team.tell_lead"), "primary")
    swap = actions.ReplaceGoal(team=team_id, goal=goal).button(words("team.replace_goal"))
    body = plain(words("team.has_goal")), Quote((plain(shorten(goal, 200)),))
    return Card(body=body, footer=words("team.another"), buttons=rows([tell, swap]))


def worker_card(words: Words, shown: WorkerShown) -> Card:
    worker = shown.worker
    body: list[Block] = [_entry(words, worker, named=False), *parse(shown.output.strip())]
    if shown.steps:
        body.append(Details(words("team.steps"), shown.steps))
    close = actions.CloseView(worker=worker.id).button(words("team.close"))
    return Card(
        dotted(worker.label, shorten(worker.role, 40)),
        tuple(body),
        footer=words("team.how_to_tell", label=worker.label),
        buttons=rows([*_controls(words, worker), close]),
        # A notice at first, so that it is also sent where progress is not shown.
        kind="notice" if shown.view == "opened" else "progress",
        tone="working" if worker.state in BUSY else "neutral",
        aside=True,
    )


def question_card(words: Words, asked: HumanNeeded) -> Card:
    reply = _tell(words, asked.worker, asked.label)
    return Card(
        words("team.needs_you", label=asked.label),
        parse(asked.text),
        footer=words("team.how_to_tell", label=asked.label) if asked.worker else "",
        buttons=((reply,),) if asked.worker else (),
        kind="request",
        tone="attention",
    )


def guest_worker_card(words: Words, started: GuestWorkerStarted, label: str, where: str) -> Card:
    about = dotted(label, shorten(started.role)), words("team.guest_worker_from", host=started.host)
    return Card(
        words("team.guest_worker", person=started.person),
        tuple(map(plain, about)),
        footer=where,
        buttons=((actions.StopGuest().button(words("team.stop", label=label), "danger"),),),
        kind="result",
    )


def merged_card(words: Words, merged: Merged, branch: str) -> Card:
    title = words("review.merged", branch=branch, into=merged.into)
    return Card(title, merge_report(words, merged), tone="success")


def _entry(words: Words, worker: WorkerView, *, named: bool = True) -> Paragraph:
    state = "merged" if worker.merged and worker.state in ("done", "idle") else worker.state
    rejected = worker.rejected if worker.state in ("done", "idle") else ""
    absent = worker.presence in ABSENT and worker.state != "archived"
    unknown = absent and state in ("running", "asking")  # it may have moved on since
    facts = dotted(
        worker.harness,
        words(f"team.host_{worker.presence}", host=worker.host) if absent else worker.host,
        "" if unknown else words(f"team.state_{rejected or state}"),
        words("team.queued", n=worker.queued) if worker.queued and state != "queued" else "",
        f"+{worker.added} −{worker.removed}" if worker.added or worker.removed else "",
        spent_on(words, worker.usage),
    )
    name = (Span(worker.label, bold=True), Span(" · ")) if named else ()
    mark = ABSENT[worker.presence] if absent else MARKS["error" if rejected else worker.state]
    head = Span(f"{mark} "), *name, Span(facts)
    step = (Span("\n"), Span(shorten(worker.step), code=True)) if worker.step else ()
    return Paragraph(head if absent else (*head, *step))


def _view(words: Words, worker: WorkerView) -> Button:
    label = words("team.view", label=worker.label)
    return actions.View(worker=worker.id).button(label, typed=f"{words.prefix}team @{worker.label}")


def _tell(words: Words, worker: str, label: str) -> Button:
    text = words("team.message", label=label)
    return actions.Tell(worker=worker).button(text, asks=text)


def _controls(words: Words, worker: WorkerView) -> list[Button]:
    if worker.state == "archived":
        return []
    stop = actions.Stop(worker=worker.id).button(
        words("team.stop", label=worker.label), "danger", typed=_typed(words, "stop", worker)
    )
    archive = actions.Archive(worker=worker.id).button(
        words("team.archive", label=worker.label), typed=_typed(words, "archive", worker)
    )
    return [_tell(words, worker.id, worker.label), *[stop] * (worker.state in BUSY), archive]


def _typed(words: Words, verb: str, worker: WorkerView) -> str:
    return f"{words.prefix}team {verb} @{worker.label}"


def total(words: Words, team: TeamView) -> str:
    used = list(filter(None, (team.lead_usage, *(worker.usage for worker in team.workers))))
    return words("team.total", spent=spent_on(words, sum(used[1:], used[0]))) if used else ""


def spent_on(words: Words, usage: Usage | None) -> str:
    if usage is None:
        return ""
    if usage.cost_usd is not None and usage.cost_usd >= 0.01:
        return f"${usage.cost_usd:,.2f}"
    return words("usage.tokens", n=f"{usage.input_tokens + usage.output_tokens:,}")
