"""The buttons that merge, push or discard a worktree."""

from gateway import handoff
from gateway.calls import Call, command, reply_to
from gateway.commands.review import order_in_line
from gateway.handoff import Outcome
from gateway.views import worktree as views
from host_agent.api import worktree as api


@command("merge", None)
def merge(call: Call, argument: str) -> None:
    into, confirms, *_ = *argument.split(), "", ""
    order_in_line(call, api.Merge, message=call.session().title, into=into, confirms=confirms)


@command("pull_request", None)
def pull_request(call: Call, fingerprint: str) -> None:
    order_in_line(call, api.OpenPullRequest, message=call.session().title, confirms=fingerprint)


@command("discard", None)
def discard(call: Call, fingerprint: str) -> None:
    order_in_line(call, api.Discard, confirms=fingerprint)


@reply_to(api.Merge)
def merged(call: Call, _order: api.Merge, reply: api.Merged) -> None:
    session = call.session()
    if reply.unconfirmed:
        call.reply(views.merge_doubt_card(call.words, reply.unconfirmed, "merge"), session)
    else:
        call.reply(views.merged_card(call.words, reply, session), session)
        _settle(call, "handoff.merged", "merge", "pull_request", "discard", into=reply.into)


@reply_to(api.OpenPullRequest)
def pushed(call: Call, _order: api.OpenPullRequest, reply: api.Pushed) -> None:
    session = call.session()
    if reply.unconfirmed:
        call.reply(views.push_doubt_card(call.words, reply.unconfirmed, "pull_request"), session)
    else:
        call.reply(views.pushed_card(call.words, reply, session.setup.branch or ""))
        if reply.opened:
            _settle(call, "handoff.pushed", "pull_request")


@reply_to(api.Discard)
def discarded(call: Call, _order: api.Discard, reply: api.Discarded) -> None:
    session = call.session()
    branch = session.setup.branch or ""
    if reply.unconfirmed:
        call.reply(views.loss_card(call.words, reply.unconfirmed, branch), session)
    else:
        call.reply(views.discarded_card(call.words, session), session)
        _settle(call, "handoff.discarded", "merge", "pull_request", "discard")


def _settle(call: Call, said: str, *spent: str, **values: str) -> None:
    outcome = Outcome(said=said, values={"who": call.person.id, **values}, spent=spent)
    handoff.settle(call.tx, call.session().id, views.TOPIC, outcome)
