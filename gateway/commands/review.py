"""`/diff` and `/undo`, and the buttons that merge, propose or discard a worktree."""

from typing import Any

from gateway.calls import Call, command, reply_to
from gateway.model import RefusalError
from gateway.views import review as views
from host_agent.api import review as api
from host_agent.api.invokes import Order


@command("diff", "work")
def diff(call: Call, _argument: str) -> None:
    _order(call, api.ShowDiff)


@command("diff_of", None)
def diff_of(call: Call, turn_id: str) -> None:
    _order(call, api.ShowDiff, turn=turn_id)


@command("undo", "work")
def undo(call: Call, argument: str) -> None:
    if argument:  # they may mean one file, or several turns
        raise RefusalError("review.undo_usage")
    _order(call, api.Undo)


@command("undo_anyway", None)
def undo_anyway(call: Call, turn_id: str) -> None:
    _order(call, api.Undo, confirms=turn_id)


@command("merge", None)
def merge(call: Call, _argument: str) -> None:
    _order(call, api.Merge, message=call.session().title)


@command("pull_request", None)
def pull_request(call: Call, _argument: str) -> None:
    _order(call, api.OpenPullRequest, message=call.session().title)


@command("discard", None)
def discard(call: Call, fingerprint: str) -> None:
    _order(call, api.Discard, confirms=fingerprint)


@reply_to(api.ShowDiff)
def show_diff(call: Call, _order: api.ShowDiff, diff: api.Diff) -> None:
    session = call.session()
    call.reply(views.diff_card(call.words, diff, session), session, file=diff.patch)


@reply_to(api.Undo)
def undone(call: Call, _order: api.Undo, reply: api.Undone) -> None:
    call.reply(views.undone_card(call.words, reply), call.session())


@reply_to(api.Merge)
def merged(call: Call, _order: api.Merge, reply: api.Merged) -> None:
    session = call.session()
    call.reply(views.merged_card(call.words, reply, session), session)


@reply_to(api.OpenPullRequest)
def pushed(call: Call, _order: api.OpenPullRequest, reply: api.Pushed) -> None:
    call.reply(views.pushed_card(call.words, reply, call.session().setup.branch or ""))


@reply_to(api.Discard)
def discarded(call: Call, _order: api.Discard, reply: api.Discarded) -> None:
    session = call.session()
    branch = session.setup.branch or ""
    if reply.unconfirmed:
        call.reply(views.loss_card(call.words, reply.unconfirmed, branch), session)
    else:
        call.reply(views.discarded_card(call.words, session), session)


def _order(call: Call, kind: type[Order[Any]], **fields: str) -> None:
    session = call.require_session("problem.no_changes")
    # In line, so that a prompt sent right after an undo finds the files restored.
    call.order(kind, session, in_line=True, **fields)
