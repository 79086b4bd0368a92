"""What a turn changed: on its result, as a diff, and undone."""

from cards.card import Button, Card
from cards.tree import Block, Blocks, Code, Paragraph, Span, plain
from cards.wording import Words
from gateway.model import Session, Turn
from gateway.views import worktree
from gateway.views.changes import changed, file_count, file_line, file_lines, heading
from gateway.views.phrases import Rows, dotted, stacked
from host_agent.api.events import TurnEnded
from host_agent.api.review import Diff, Undone
from host_agent.api.values import Tally


def summary(words: Words, ended: TurnEnded) -> Blocks:
    """For the result card."""
    files = (changed(words, ended.changes),) if ended.changes else ()
    return (*files, _tests(words, ended.tests)) if ended.tests else files


def buttons(words: Words, turn: Turn, ended: TurnEnded, session: Session) -> Rows:
    diff = ((Button(words("review.diff"), f"diff_of {turn.id}"),),) if ended.changes else ()
    code = ended.problem.code if ended.problem else ""
    homeless = code.startswith("worktree_") or code == "needs_git"
    return diff if homeless else diff + worktree.buttons(words, session)


def diff_card(words: Words, diff: Diff, session: Session) -> Card:
    body: list[Block] = []
    for file, hunks in zip(diff.changes.files, diff.hunks, strict=False):
        body.append(Paragraph(file_line(words, file)))
        if hunks.text:
            body.append(Code(hunks.text, "diff"))
        if hunks.more:
            body.append(plain(words("review.more_lines", n=hunks.more)))
    if more := file_count(diff.changes) - len(diff.hunks):
        body.append(plain(words("review.more_files", n=more)))
    return Card(
        heading(words, diff.changes),
        tuple(body),
        footer=words("review.patch_follows" if diff.patch else "review.patch_too_large"),
        buttons=worktree.buttons(words, session),
    )


def undone_card(words: Words, undone: Undone) -> Card:
    files = stacked(file_lines(words, undone.changes))
    if not undone.doubtful_turn:
        return Card(
            words("review.undone"), (plain(words("review.restored")), files), tone="success"
        )
    confirm = Button(words("review.undo_anyway"), f"undo_anyway {undone.doubtful_turn}", "danger")
    body = plain(words("review.doubtful")), files
    return Card(words("review.ask_undo"), body, buttons=((confirm,),), tone="attention")


def _tests(words: Words, tests: Tally) -> Paragraph:
    failed = words("review.failed", n=tests.failed) if tests.failed else None
    counts = dotted(words("review.passed", n=tests.passed), failed)
    mark = "❌" if tests.failed else "✅"
    head = Span(words("review.tests"), bold=True), Span(f" {mark} {counts}")
    return stacked([head, *((Span(name, code=True),) for name in tests.failing)])
