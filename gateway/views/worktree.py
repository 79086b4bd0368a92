"""The cards that merge, push or discard a worktree."""

from cards.card import Button, Card
from cards.tree import Block, Blocks, Code, Paragraph, Span, plain
from cards.wording import Words
from gateway.model import Session
from gateway.views.changes import changed, short_path
from gateway.views.phrases import DETAIL_SHOWN, Rows
from host_agent.api.values import Changes
from host_agent.api.worktree import Loss, Merged, Pushed


def waiting_on(words: Words, changes: Changes, branch: str) -> Blocks:
    """Finished work that is not merged yet."""
    return changed(words, changes), plain(words("review.waits_on", branch=branch))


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
        names = [*map(short_path, loss.files), *["…"] * (loss.file_count > len(loss.files))]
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


def buttons(words: Words, session: Session) -> Rows:
    if not session.setup.branch:
        return ()
    merge = Button(words("review.merge"), "merge", "primary")
    propose = Button(words("review.pull_request"), "pull_request")
    return ((merge, propose, Button(words("review.discard"), "discard", "danger")),)
