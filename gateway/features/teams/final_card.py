"""A team's final card: what each worker was asked, what it changed, and what became of that."""

from collections.abc import Iterator

from cards.card import Card, Tone
from cards.tree import Block, Line, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.features.review.changes import changed, file_count, file_line, heading
from gateway.features.review.worktree_views import merge_button
from gateway.features.teams import actions
from gateway.features.teams.views import spent_on, total
from gateway.views.phrases import Rows, dotted, rows, shorten, stacked
from host_agent.api.review import Diff
from host_agent.api.team import TeamDiff, TeamView, WorkerView

MARKS = {
    "merged": "✅",
    "partly_merged": "⚠️",
    "not_merged": "⚠️",
    "conflict": "❌",
    "check": "❌",
    "error": "❌",
    "unchanged": "▫️",
}
FILES_LISTED = 3  # of each worker
MOST_DIFFS = 12  # buttons; the others' diffs are a command away


def topic(team_id: str) -> str:
    return f"team-{team_id}"


def final_card(words: Words, team: TeamView, where: str) -> Card:
    body: list[Block] = [Quote((plain(shorten(team.goal, 200)),))]
    body += [_report(words, worker) for worker in team.workers]
    buttons: Rows = ()
    status = ""
    if team.changes.files:
        body.append(changed(words, team.changes))
        status = words("review.waits_on", branch=team.branch)
        this, about = {"team": team.id, "branch": team.branch}, topic(team.id)
        merge = merge_button(words, team.target, actions.Merge(**this), about)
        propose = actions.Propose(**this).button(words("review.pull_request"), owner_topic=about)
        buttons = (merge, propose), (actions.ShowDiff(team=team.id).button(words("review.diff")),)
    else:
        body.append(plain(words("team.nothing_merged")))
    diffs = [
        actions.ShowDiff(team=team.id, worker=each.id).button(words("team.diff", label=each.label))
        for each in team.workers
        if each.changes and each.changes.files
    ]
    if len(diffs) > MOST_DIFFS:
        body.append(plain(words("team.more_diffs")))
    if any(each.has_work_left or each.failed for each in team.workers):
        tone: Tone = "attention"
    else:
        tone = "success" if team.changes.files else "neutral"
    return Card(
        words("team.finished"),
        tuple(body),
        status=status,
        footer=dotted(where, total(words, team)),
        buttons=(*buttons, *rows(diffs[:MOST_DIFFS])),
        kind="result",
        tone=tone,
    )


def diff_parts(words: Words, diff: TeamDiff) -> Iterator[tuple[str, Diff]]:
    """The merged and the unmerged part of a diff, each with its title."""
    for outcome, part in (("merged", diff.merged), ("not_merged", diff.unmerged)):
        if part:
            whose = diff.label and dotted(diff.label, words(f"team.state_{outcome}"))
            yield dotted(whose or words("team.whole"), heading(words, part.changes)), part


def _report(words: Words, worker: WorkerView) -> Paragraph:
    outcome = _outcome(worker)
    facts = dotted(
        words(f"team.state_{outcome}"),
        words("team.last_turn_failed") if worker.failed and outcome != "error" else "",
        worker.harness,
        worker.host,
        spent_on(words, worker.usage),
    )
    head = Span(f"{MARKS[outcome]} "), Span(worker.label, bold=True), Span(f" · {facts}")
    task = Span(shorten(worker.task or worker.role, 120), italic=True)
    notes = ((Span(note),) for note in _branch_notes(words, worker))
    return stacked([head, (task,), *_files(words, worker), *notes])


def _outcome(worker: WorkerView) -> str:
    merged = worker.ever_merged or worker.merged
    if not worker.has_work_left:
        if merged or (worker.changes is None and (worker.added or worker.removed)):
            return "merged"
        return "error" if worker.failed else "unchanged"
    if merged:
        return "partly_merged"
    return worker.rejected or "not_merged"


def _files(words: Words, worker: WorkerView) -> list[Line]:
    if worker.changes is None:
        counts = f"+{worker.added} −{worker.removed}"
        return [(Span(counts),)] if worker.added or worker.removed else []
    lines = [file_line(words, file) for file in worker.changes.files[:FILES_LISTED]]
    more = file_count(worker.changes) - len(lines)
    return [*lines, (Span(words("review.more_files", n=more)),)] if more else lines


def _branch_notes(words: Words, worker: WorkerView) -> Iterator[str]:
    if worker.has_work_left:
        if worker.rejected and worker.ever_merged:
            yield words(f"team.last_{worker.rejected}")
        yield words("team.kept", branch=worker.branch)
    elif worker.kept:
        yield words("team.worktree_stays", branch=worker.branch)
    if worker.left_on:
        yield words("team.left_on", label=worker.label, host=worker.host, branch=worker.left_on)
