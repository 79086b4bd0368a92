"""A plan's checklist: while it runs, when it waits for a person, and at its end."""

from functools import partial

from cards.card import Button, Card
from cards.tree import Block, Blocks, Code, Details, Line, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.features.plans import actions
from gateway.features.review import worktree_views as worktree
from gateway.features.review.actions import DiffTurn
from gateway.features.review.changes import changed
from gateway.features.usage.views import raise_row
from gateway.views.actions import ButtonAction
from gateway.views.phrases import Rows, dotted, explain, shorten, stacked
from host_agent.api.plan import PlanView

MARKS = {"checked": "✅", "judged": "☑️", "pending": "▫️"}
PHASE_MARKS = {"paused": "⏸️", "approving": "🔔"}  # of the current step
AROUND = 4  # steps that the live card shows on either side of the current one
FAILURE_SHOWN = 700  # characters


def card(words: Words, plan: PlanView, where: str) -> Card:
    if plan.phase == "ended":
        return _final_card(words, plan, where)
    if plan.phase == "paused":
        return _paused_card(words, plan, where)
    body = _checklist(words, plan) if plan.steps else (plain(words(f"plan.{plan.phase}")),)
    if plan.failure:
        body += (Details(words("plan.last_failure"), tuple(_failure(plan).splitlines())),)
    stop = actions.Stop(plan=plan.id).button(
        words("turn.stop"), "danger", typed=_typed(words, "stop")
    )
    return Card(
        words("plan.title", goal=shorten(plan.goal)),
        body,
        footer=dotted(where, *_tallies(words, plan)),
        buttons=((stop,),),
        kind="progress",
        tone="working",
    )


def last_live_card(words: Words, plan: PlanView) -> Card:
    """What stays behind on a platform that cannot delete."""
    title = words("plan.title", goal=shorten(plan.goal))
    return Card(title, footer=dotted(*_tallies(words, plan)), kind="progress")


def revise_button(words: Words, action: ButtonAction) -> Button:
    typed = f"{words.prefix}revise"
    return action.button(words("plan.revise"), asks=words("plan.revise_how"), typed=typed)


def pause_topic(plan: PlanView) -> str:
    return f"pause-{plan.id}-{plan.pauses}"


def _paused_card(words: Words, plan: PlanView, where: str) -> Card:
    body: list[Block] = [*(explain(words, plan.problem) if plan.problem else ())]
    body += _goal(plan), *_checklist(words, plan)
    if plan.failure:
        body += plain(words("plan.last_failure")), Code(_failure(plan))
    continuing = partial(actions.Continue, plan=plan.id, pause=plan.pauses)
    go_on = continuing().button(words("plan.continue"), "primary", typed=_typed(words, "continue"))
    raise_it = raise_row(words, plan.problem, continuing, pause_topic(plan))
    end = actions.End(plan=plan.id).button(words("plan.end"), "danger", typed=_typed(words, "end"))
    return Card(
        words("plan.paused_title"),
        (*body, Paragraph((Span(words("plan.how_to_go_on"), italic=True),))),
        footer=dotted(where, *_tallies(words, plan)),
        buttons=(*raise_it, (go_on, revise_button(words, actions.Revise(plan=plan.id)), end)),
        kind="request",
        tone="attention",
    )


def _final_card(words: Words, plan: PlanView, where: str) -> Card:
    if not plan.steps:
        return Card(body=(_goal(plan), plain(words("plan.dropped"))), footer=where, kind="result")
    whole = _passed(plan) == len(plan.steps)
    body: list[Block] = [_goal(plan), *_checklist(words, plan)]
    discard = worktree.DiscardWorktree().button(
        words("review.discard"), "danger", owner_topic=worktree.TOPIC
    )
    status = ""
    buttons: Rows = ((discard,),)
    if plan.changes.files:
        body.append(changed(words, plan.changes))
        status = words("review.waits_on", branch=plan.branch)
        diff = DiffTurn(turn=plan.id).button(words("review.diff"))
        merge = worktree.merge_button(words, plan.target, worktree.MergeWorktree())
        propose = worktree.OpenPullRequest().button(
            words("review.pull_request"), owner_topic=worktree.TOPIC
        )
        buttons = (diff, merge), (propose, discard)
    else:
        body.append(plain(words("plan.no_changes")))
    if plan.attempts:
        body += plain(words("plan.attempts")), Code("\n".join(plan.attempts))
    if plan.problem:
        body += plain(words("plan.not_cleared")), *explain(words, plan.problem)
    return Card(
        words("plan.done" if whole else "plan.ended_early"),
        tuple(body),
        status=status,
        footer=dotted(where, *_tallies(words, plan)),
        buttons=buttons,
        kind="result",
        tone="success" if whole else "neutral",
    )


def _checklist(words: Words, plan: PlanView) -> Blocks:
    """The steps around the current one. Only the last card lists a long plan whole."""
    at, total = _passed(plan), len(plan.steps)
    whole = plan.phase == "ended" or total <= 2 * AROUND + 2
    first, last = (0, total) if whole else (max(at - AROUND, 0), min(at + AROUND + 1, total))
    lines = [_step(words, plan, index) for index in range(first, last)]
    if first:
        lines.insert(0, (Span(words("plan.earlier", n=first)),))
    if last < total:
        lines.append((Span(words("plan.later", n=total - last)),))
    return (stacked(lines),) if lines else ()


def _step(words: Words, plan: PlanView, index: int) -> Line:
    step = plan.steps[index]
    text = f"{index + 1}. {shorten(step.desc, 70)}"
    if index != _passed(plan) or plan.phase == "ended":
        note = (Span(f" ({words('plan.judged')})", italic=True),) * (step.state == "judged")
        return Span(f"{MARKS[step.state]} {text}"), *note
    line = Span(f"{PHASE_MARKS.get(plan.phase, '⏳')} "), Span(text, bold=True)
    if plan.phase == "paused":
        return line
    doing = words(f"plan.{plan.phase}")
    if plan.phase == "working" and plan.repair:
        doing = words("plan.repairing", n=plan.repair, of=plan.most_repairs)
    activity = (Span(" "), Span(shorten(plan.activity, 48), code=True)) if plan.activity else ()
    return *line, Span("\n"), Span(doing, italic=True), *activity


def _failure(plan: PlanView) -> str:
    """The last failure's start and end. The end has the cause if there are no findings."""
    text, half = plan.failure, FAILURE_SHOWN // 2
    return text if len(text) <= FAILURE_SHOWN else f"{text[:half]}\n…\n{text[-half:]}"


def _passed(plan: PlanView) -> int:
    return sum(step.state != "pending" for step in plan.steps)


def _tallies(words: Words, plan: PlanView) -> tuple[str, str]:
    passed = words("plan.passed", n=_passed(plan), of=len(plan.steps)) if plan.steps else ""
    return passed, words("plan.rollbacks", n=plan.rollbacks) if plan.rollbacks else ""


def _goal(plan: PlanView) -> Quote:
    return Quote((plain(shorten(plan.goal, 200)),))


def _typed(words: Words, verb: str) -> str:
    return f"{words.prefix}plan {verb}"
