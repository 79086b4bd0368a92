"""The buttons that merge, push or discard a worktree."""

from gateway.calls import Call, command, reply_to
from gateway.commands.review import order_in_line
from gateway.views import worktree as views
from host_agent.api import worktree as api


@command("merge", None)
def merge(call: Call, _argument: str) -> None:
    order_in_line(call, api.Merge, message=call.session().title)


@command("pull_request", None)
def pull_request(call: Call, _argument: str) -> None:
    order_in_line(call, api.OpenPullRequest, message=call.session().title)


@command("discard", None)
def discard(call: Call, fingerprint: str) -> None:
    order_in_line(call, api.Discard, confirms=fingerprint)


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
