"""What a turn changed, and the cards that settle a worktree."""

from cards.card import Button, Card
from cards.tree import Block, Blocks, Code, Line, Paragraph, Span, plain
from cards.wording import Words
from gateway.model import Session, Turn
from gateway.views.phrases import DETAIL_SHOWN, Rows, dotted, stacked
from host_agent.api.events import TurnEnded
from host_agent.api.review import Diff, Loss, Merged, Pushed, Undone
from host_agent.api.values import Changes, FileChange, Tally

LISTED = 6  # files
LONGEST_PATH = 60


def summary(words: Words, ended: TurnEnded) -> Blocks:
    """For the result card."""
    files = (changed(words, ended.changes),) if ended.changes else ()
    return (*files, _tests(words, ended.tests)) if ended.tests else files


def changed(words: Words, changes: Changes) -> Paragraph:
    return stacked([(Span(_heading(words, changes), bold=True),), *_files(words, changes)])


def waiting_on(words: Words, changes: Changes, branch: str) -> Blocks:
    """Finished work that is not merged yet."""
    return changed(words, changes), plain(words("review.waits_on", branch=branch))


def buttons(words: Words, turn: Turn, ended: TurnEnded, session: Session) -> Rows:
    diff = ((Button(words("review.diff"), f"diff_of {turn.id}"),),) if ended.changes else ()
    code = ended.problem.code if ended.problem else ""
    homeless = code.startswith("worktree_") or code == "needs_git"
    return diff if homeless else diff + _worktree_buttons(words, session)


def diff_card(words: Words, diff: Diff, session: Session) -> Card:
    body: list[Block] = []
    for file, hunks in zip(diff.changes.files, diff.hunks, strict=False):
        body.append(Paragraph(_file(words, file)))
        if hunks.text:
            body.append(Code(hunks.text, "diff"))
        if hunks.more:
            body.append(plain(words("review.more_lines", n=hunks.more)))
    if more := _count(diff.changes) - len(diff.hunks):
        body.append(plain(words("review.more_files", n=more)))
    return Card(
        _heading(words, diff.changes),
        tuple(body),
        footer=words("review.patch_follows" if diff.patch else "review.patch_too_large"),
        buttons=_worktree_buttons(words, session),
    )


def undone_card(words: Words, undone: Undone) -> Card:
    files = stacked(_files(words, undone.changes))
    if not undone.doubtful_turn:
        return Card(
            words("review.undone"), (plain(words("review.restored")), files), tone="success"
        )
    confirm = Button(words("review.undo_anyway"), f"undo_anyway {undone.doubtful_turn}", "danger")
    body = plain(words("review.doubtful")), files
    return Card(words("review.ask_undo"), body, buttons=((confirm,),), tone="attention")


def merged_card(words: Words, merged: Merged, session: Session) -> Card:
    title = words("review.merged", branch=session.setup.branch or "", into=merged.into)
    stays = () if session.parent else (plain(words("review.worktree_stays")),)
    body = changed(words, merged.changes), *stays
    remove = Button(words("review.remove_worktree"), "discard")
    return Card(title, body, buttons=((remove,),), tone="success")


def pushed_card(words: Words, pushed: Pushed, branch: str) -> Card:
    body: list[Block] = [plain(words("review.pushed_to", branch=branch, remote=pushed.remote))]
    if not pushed.opened:
        body.append(plain(words("review.not_opened" if pushed.detail else "review.no_tool")))
    if pushed.detail:
        body.append(Code(pushed.detail[:DETAIL_SHOWN]))
    if pushed.url:
        body.append(Paragraph((Span(pushed.url, link=pushed.url),)))
    title = words("review.opened" if pushed.opened else "review.pushed")
    return Card(title, tuple(body), tone="success" if pushed.opened else "attention")


def loss_card(words: Words, loss: Loss, branch: str) -> Card:
    body: list[Block] = []
    if loss.commits:
        body.append(plain(words("review.loses_commits", n=loss.commits)))
    if loss.files:
        names = [*map(_short, loss.files), *["…"] * (loss.file_count > len(loss.files))]
        body += plain(words("review.loses_files", n=loss.file_count)), Code("\n".join(names))
    body = body or [plain(words("review.loses_nothing"))]
    body.append(plain(words("review.keeps_branch" if loss.keeps_branch else "review.takes_branch")))
    confirm = Button(words("review.discard_for_good"), f"discard {loss.fingerprint}", "danger")
    title = words("review.ask_discard", branch=branch)
    return Card(title, tuple(body), buttons=((confirm,),), tone="attention")


def discarded_card(words: Words, session: Session) -> Card:
    title, project = words("review.discarded", branch=session.setup.branch), session.setup.project
    back = Button(words("review.back", project=project), f"project {project}", "primary")
    return Card(title, buttons=() if session.parent else ((back,),))


def _worktree_buttons(words: Words, session: Session) -> Rows:
    if not session.setup.branch:
        return ()
    merge = Button(words("review.merge"), "merge", "primary")
    propose = Button(words("review.pull_request"), "pull_request")
    return ((merge, propose, Button(words("review.discard"), "discard", "danger")),)


def _heading(words: Words, changes: Changes) -> str:
    count = _count(changes)
    return words("review.one_file" if count == 1 else "review.files", n=count)


def _count(changes: Changes) -> int:
    return len(changes.files) + changes.more


def _files(words: Words, changes: Changes) -> list[Line]:
    lines = [_file(words, file) for file in changes.files[:LISTED]]
    if more := _count(changes) - len(lines):
        lines.append((Span(words("review.more_files", n=more)),))
    return lines


def _file(words: Words, file: FileChange) -> Line:
    counts = f" +{file.added}" * bool(file.added) + f" −{file.removed}" * bool(file.removed)
    note = f" {words('review.binary')}" if file.added is None else counts
    name = Span(_short(file.path), code=True)
    return (name, Span(note)) if note else (name,)


def _short(path: str) -> str:
    return path if len(path) <= LONGEST_PATH else "…" + path[1 - LONGEST_PATH :]


def _tests(words: Words, tests: Tally) -> Paragraph:
    failed = words("review.failed", n=tests.failed) if tests.failed else None
    counts = dotted(words("review.passed", n=tests.passed), failed)
    mark = "❌" if tests.failed else "✅"
    head = Span(words("review.tests"), bold=True), Span(f" {mark} {counts}")
    return stacked([head, *((Span(name, code=True),) for name in tests.failing)])
