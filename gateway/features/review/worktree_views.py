"""The cards and buttons that merge, push or discard a worktree. Pure."""

from cards.card import Button, Card
from cards.tree import Block, Blocks, Code, Paragraph, Span, plain
from cards.wording import Words
from gateway.features.review.changes import changed, short_path
from gateway.model import Session
from gateway.views.actions import ButtonAction, RunCommand
from gateway.views.phrases import DETAIL_SHOWN, Rows
from host_agent.api.worktree import Confirmation, Loss, Merged, Pushed

TOPIC = "worktree"
MOST_NAMES = 4  # of files that each get a button to include them


class _Submit(ButtonAction, frozen=True):
    turn: str = ""  # the session's latest when the button was drawn
    confirms: str = ""  # the fingerprint of a question
    include: str = ""  # the name of files that only look like credentials


class MergeWorktree(_Submit, frozen=True):
    kind = "merge"

    into: str = ""


class OpenPullRequest(_Submit, frozen=True):
    kind = "pull_request"


class DiscardWorktree(ButtonAction, frozen=True):
    kind = "discard"

    confirms: str = ""  # the fingerprint of what would be lost


def buttons(words: Words, session: Session, turn: str = "", *, merged_too: bool = False) -> Rows:
    """Merge, Pull request and Discard, for a card that shows the work up to that turn."""
    if not session.setup.branch or (session.setup.landed and not merged_too):
        return ()
    merge = merge_button(words, session.setup.target, MergeWorktree(turn=turn))
    propose = OpenPullRequest(turn=turn).button(words("review.pull_request"), owner_topic=TOPIC)
    discard = DiscardWorktree().button(words("review.discard"), "danger", owner_topic=TOPIC)
    return (merge,), (propose, discard)


def merge_button(
    words: Words, into: str | None, action: ButtonAction, topic: str = TOPIC
) -> Button:
    """Names the branch, and sets it as the action's `into`. An older host names none."""
    label = words("review.merge_into", into=into) if into else words("review.merge")
    action = action.model_copy(update={"into": into or ""})
    return action.button(label, "primary", owner_topic=topic)


def merge_question(words: Words, asked: Confirmation, action: ButtonAction) -> Card:
    """Its button is `action`, with `into` and `confirms` filled in."""
    action = action.model_copy(update={"into": asked.into})
    label = words("review.merge_into", into=asked.into) if asked.into else words("review.merge")
    title = words("review.ask_merge", into=asked.into) if asked.into else label
    return _question(words, asked, title, label, action)


def push_question(words: Words, asked: Confirmation, action: ButtonAction) -> Card:
    """Its button is `action`, with `confirms` filled in."""
    return _question(words, asked, words("review.ask_push"), words("review.push_anyway"), action)


def merge_report(words: Words, merged: Merged) -> Blocks:
    body = changed(words, merged.changes), *_listed(words("review.left_out"), merged.left_out)
    if merged.hook_output:
        return *body, plain(words("review.post_merge_failed")), Code(merged.hook_output)
    return body


def merged_card(words: Words, merged: Merged, session: Session) -> Card:
    title = words("review.merged", branch=session.setup.branch or "", into=merged.into)
    stays = () if session.parent else (plain(words("review.worktree_stays")),)
    body = *merge_report(words, merged), *stays
    remove = DiscardWorktree().button(words("review.remove_worktree"))
    return Card(title, body, buttons=((remove,),), tone="success")


def pushed_card(words: Words, pushed: Pushed, branch: str) -> Card:
    body: list[Block] = [plain(words("review.pushed_to", branch=branch, remote=pushed.remote))]
    body += _listed(words("review.submodules_pushed"), pushed.submodules)
    body += _listed(words("review.left_out"), pushed.left_out)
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
        names = [*map(short_path, loss.files), *["…"] * (loss.file_count > len(loss.files))]
        body += plain(words("review.loses_files", n=loss.file_count)), Code("\n".join(names))
    body += _listed(words("review.loses_outputs", n=loss.output_count or 0), loss.outputs)
    if loss.output_count is None:
        body.append(plain(words("review.loses_ignored")))
    body = body or [plain(words("review.loses_nothing"))]
    body.append(plain(words("review.keeps_branch" if loss.keeps_branch else "review.takes_branch")))
    confirm = DiscardWorktree(confirms=loss.fingerprint).button(
        words("review.discard_for_good"), "danger"
    )
    title = words("review.ask_discard", branch=branch)
    return Card(title, tuple(body), buttons=((confirm,),), tone="attention")


def discarded_card(words: Words, session: Session) -> Card:
    title, project = words("review.discarded", branch=session.setup.branch), session.setup.project
    back = RunCommand(name="project", argument=project or "").button(
        words("review.back", project=project), "primary"
    )
    return Card(title, buttons=() if session.parent else ((back,),))


def _question(
    words: Words, asked: Confirmation, title: str, label: str, action: ButtonAction
) -> Card:
    why = "review.target_gone" if asked.gone else "review.target_unnamed"
    body = (
        *_listed(words("review.changed_later"), asked.later),
        *_listed(words("review.hooks_changed"), asked.hooks),
        *_listed(words("review.hooks_unconfined"), asked.unconfined),
        *_listed(words("review.looks_private"), asked.private),
        *_listed(words("review.builds_on_edits"), asked.edits),
    ) or (plain(words(why, gone=asked.gone, into=asked.into)),)
    names = sorted({path.rpartition("/")[2] for path in asked.private} - {"…"})[:MOST_NAMES]
    choices = [
        action.model_copy(update={"include": name}).button(words("review.include", name=name))
        for name in names
    ] or [action.model_copy(update={"confirms": asked.fingerprint}).button(label, "primary")]
    return Card(title, body, buttons=tuple((each,) for each in choices), tone="attention")


def _listed(said: str, paths: tuple[str, ...]) -> Blocks:
    return (plain(said), Code("\n".join(map(short_path, paths)))) if paths else ()
