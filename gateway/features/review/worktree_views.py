"""The cards that merge, push or discard a worktree."""

from cards.card import Button, Card
from cards.tree import Block, Blocks, Code, Paragraph, Span, plain
from cards.wording import Words
from gateway.features.review.changes import changed, short_path
from gateway.model import Session
from gateway.views.handoff import OwnerButton
from gateway.views.phrases import DETAIL_SHOWN, Rows
from host_agent.api.worktree import Confirmation, Loss, Merged, Pushed

TOPIC = "worktree"


def merge_button(words: Words, into: str | None, command: str, topic: str = TOPIC) -> Button:
    """It goes into the branch that it names. A host that names none decides for itself."""
    if not into:
        return OwnerButton(words("review.merge"), command, "primary", owner_topic=topic)
    label = words("review.merge_into", into=into)
    return OwnerButton(label, f"{command} {into}", "primary", owner_topic=topic)


def merge_doubt_card(words: Words, doubt: Confirmation, command: str) -> Card:
    body = _doubts(words, doubt)
    if not doubt.fingerprint:
        key = "review.target_gone" if doubt.gone else "review.target_unnamed"
        body = (plain(words(key, gone=doubt.gone, into=doubt.into)),)
    label = words("review.merge_into", into=doubt.into)
    go_on = Button(label, f"{command} {doubt.into} {doubt.fingerprint}".strip(), "primary")
    title = words("review.ask_merge", into=doubt.into)
    return Card(title, body, buttons=((go_on,),), tone="attention")


def push_doubt_card(words: Words, doubt: Confirmation, command: str) -> Card:
    go_on = Button(words("review.push_anyway"), f"{command} {doubt.fingerprint}", "primary")
    title = words("review.ask_push")
    return Card(title, _doubts(words, doubt), buttons=((go_on,),), tone="attention")


def merge_report(words: Words, merged: Merged) -> Blocks:
    body = changed(words, merged.changes), *_listed(words("review.left_out"), merged.left_out)
    if merged.hook_output:
        return *body, plain(words("review.post_merge_failed")), Code(merged.hook_output)
    return body


def merged_card(words: Words, merged: Merged, session: Session) -> Card:
    title = words("review.merged", branch=session.setup.branch or "", into=merged.into)
    stays = () if session.parent else (plain(words("review.worktree_stays")),)
    body = *merge_report(words, merged), *stays
    remove = Button(words("review.remove_worktree"), "discard")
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
    confirm = Button(words("review.discard_for_good"), f"discard {loss.fingerprint}", "danger")
    title = words("review.ask_discard", branch=branch)
    return Card(title, tuple(body), buttons=((confirm,),), tone="attention")


def discarded_card(words: Words, session: Session) -> Card:
    title, project = words("review.discarded", branch=session.setup.branch), session.setup.project
    back = Button(words("review.back", project=project), f"project {project}", "primary")
    return Card(title, buttons=() if session.parent else ((back,),))


def buttons(words: Words, session: Session) -> Rows:
    if not session.setup.branch or session.setup.landed:
        return ()
    merge = merge_button(words, session.setup.target, "merge")
    propose = OwnerButton(words("review.pull_request"), "pull_request", owner_topic=TOPIC)
    discard = OwnerButton(words("review.discard"), "discard", "danger", owner_topic=TOPIC)
    return (merge,), (propose, discard)


def _doubts(words: Words, doubt: Confirmation) -> Blocks:
    hooks = _listed(words("review.hooks_changed"), doubt.hooks)
    private = _listed(words("review.looks_private"), doubt.private)
    return *hooks, *private, *_listed(words("review.builds_on_edits"), doubt.edits)


def _listed(said: str, paths: tuple[str, ...]) -> Blocks:
    return (plain(said), Code("\n".join(map(short_path, paths)))) if paths else ()
