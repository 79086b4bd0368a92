"""The cards that show what a turn changed: its result, its diff, and its undo. Pure."""

from collections.abc import Sequence

from cards.card import Card
from cards.tree import Block, Blocks, Code, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.features.review import worktree_views
from gateway.features.review.actions import ConfirmUndo, DiffTurn, RedoTurn, UndoTurn
from gateway.features.review.changes import (
    changed,
    file_count,
    file_line,
    file_lines,
    heading,
    short_path,
    unsure_note,
)
from gateway.model import Session, Turn
from gateway.views.actions import ButtonAction
from gateway.views.phrases import Rows, dotted, shorten, stacked
from host_agent.api.events import TurnEnded
from host_agent.api.review import Diff, Redone, ShowDiff, Undone
from host_agent.api.values import Tally

TROUBLES = {"broken": "❌", "no_tests": "⚠️", "unknown": "⚠️", "command_failed": "⚠️"}


def summary(words: Words, ended: TurnEnded) -> Blocks:
    """For the result card."""
    files = (
        (changed(words, ended.changes), *unsure_note(words, ended.changes)) if ended.changes else ()
    )
    return (*files, _tests(words, ended.tests)) if ended.tests else files


def buttons(words: Words, turn: Turn, ended: TurnEnded, session: Session) -> Rows:
    row = (
        DiffTurn(turn=turn.id).button(words("review.diff")),
        UndoTurn(turn=turn.id).button(words("review.undo")),
    )
    diff = (row,) if ended.changes else ()
    code = ended.problem.code if ended.problem else ""
    no_worktree = code.startswith("worktree_") or code == "needs_git"
    return diff if no_worktree else diff + worktree_views.buttons(words, session, turn.id)


def diff_card(words: Words, order: ShowDiff, diff: Diff, session: Session, turn: str = "") -> Card:
    body: list[Block] = []
    for file, hunks in zip(diff.changes.files, diff.hunks, strict=False):
        body.append(Paragraph(file_line(words, file)))
        if hunks.text:
            body.append(Code(hunks.text, "diff"))
        if hunks.more:
            body.append(plain(words("review.more_lines", n=hunks.more)))
    if more := file_count(diff.changes) - len(diff.hunks):
        body.append(plain(words("review.more_files", n=more)))
    body += unsure_note(words, diff.changes)
    body += _names(words("review.withheld"), diff.withheld)
    body += _names(words("review.unmatched"), diff.unmatched)
    if diff.incomplete:
        body.append(plain(words("review.incomplete")))
    if (order.paths or order.whole_session) and not diff.narrowed:
        body.append(plain(words("review.not_narrowed")))
    if not diff.changes.files:
        return Card(words("review.nothing_shown"), tuple(body))
    scope = words("review.whole_session") if order.whole_session and diff.narrowed else None
    follows = "review.rest_follows" if diff.withheld else "review.patch_follows"
    return Card(
        dotted(heading(words, diff.changes), scope),
        tuple(body),
        footer=words(follows if diff.patch else "review.patch_too_large"),
        buttons=worktree_views.buttons(words, session, turn),
    )


def guest_undo_card(words: Words, task: str, action: ButtonAction, topic: str, where: str) -> Card:
    undo = action.button(words("review.undo"), "danger", owner_topic=topic)
    body = (Quote((plain(shorten(task, 200)),)),) if task else ()
    title = words("review.ask_guest_undo")
    return Card(title, body, footer=where, buttons=((undo,),), tone="attention")


def undone_card(words: Words, undone: Undone, session: Session, latest: str) -> Card:
    """If branches keep a worktree's change, it offers to merge the undo as well."""
    if undone.doubtful_turn:
        return _question(words, undone)
    body = (
        plain(words("review.restored")),
        stacked(file_lines(words, undone.changes, marked=False)),
        *_names(words("review.spared"), undone.unsure),
        *_names(words("review.unrecorded"), undone.unrecorded),
        *_names(words("review.still_kept"), undone.kept_by),
    )
    redo = ((RedoTurn(turn=undone.turn).button(words("review.redo")),),) if undone.turn else ()
    title = words("review.undone_in_files" if undone.kept_by else "review.undone")
    merge = (
        worktree_views.buttons(words, session, latest, merged_too=True) if undone.kept_by else ()
    )
    return Card(title, body, buttons=(*redo, *merge), tone="success")


def redone_card(words: Words, turn: str, redone: Redone) -> Card:
    body = plain(words("review.put_back")), stacked(file_lines(words, redone.changes, marked=False))
    undo = UndoTurn(turn=turn).button(words("review.undo"))
    return Card(words("review.redone"), body, buttons=((undo,),), tone="success")


def _question(words: Words, undone: Undone) -> Card:
    turn, told_why = undone.doubtful_turn, undone.unsure or undone.kept_by or undone.followed
    body = (
        *(() if told_why else (plain(words("review.doubtful")),)),
        *((plain(words("review.followed")),) if undone.followed else ()),
        *_names(words("review.unrecorded"), undone.unrecorded),
        *_names(words("review.kept"), undone.kept_by),
        *_names(words("review.unsure"), undone.unsure),
        plain(words("review.would_undo")),
        stacked(file_lines(words, undone.changes, marked=False)),
    )
    label = "review.undo_anyway" if undone.unsure or not told_why else "review.undo_these"
    buttons = [ConfirmUndo(turn=turn).button(words(label), "danger")]
    if undone.unsure and undone.any_certain:
        certain = ConfirmUndo(turn=turn, scope="certain")
        buttons.insert(0, certain.button(words("review.undo_certain"), "primary"))
    buttons.append(DiffTurn(turn=turn).button(words("review.diff")))
    title = words("review.ask_earlier" if undone.followed else "review.ask_undo")
    return Card(title, body, buttons=tuple((each,) for each in buttons), tone="attention")


def _names(sentence: str, names: Sequence[str]) -> Blocks:
    lines = ((Span(short_path(name), code=True),) for name in names)
    return (stacked([(Span(sentence),), *lines]),) if names else ()


def _tests(words: Words, tests: Tally) -> Paragraph:
    passed = words("review.passed", n=tests.passed)
    stale = words("review.stale") if tests.stale else None
    if tests.failed:
        mark, said = "❌", dotted(passed, words("review.failed", n=tests.failed))
    elif tests.trouble:
        trouble = tests.trouble if tests.trouble in TROUBLES else "unknown"
        mark, said = TROUBLES[trouble], words(f"review.tests_{trouble}")
        said = dotted(passed if tests.passed else None, said)
    else:
        mark, said = "⚠️" if stale else "✅", passed
    head = Span(words("review.tests"), bold=True), Span(f" {mark} {dotted(said, stale)}")
    return stacked([head, *((Span(name, code=True),) for name in tests.failing)])
