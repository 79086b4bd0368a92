"""The buttons that merge, push or discard a worktree."""

from gateway.calls import Call, command, reply_to
from gateway.features.review import worktree_views as views
from gateway.features.review.commands import order_in_line
from gateway.sessions import handoff
from gateway.sessions.handoff import Outcome
from gateway.store import tables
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
    if not reply.unconfirmed:
        call.reply(views.merged_card(call.words, reply, session), session)
        _settle(call, "handoff.merged", "merge", "pull_request", "discard", into=reply.into)
    if doubt := reply.unconfirmed or reply.offer:
        call.reply(views.merge_doubt_card(call.words, doubt, "merge"), session)


@reply_to(api.OpenPullRequest)
def pushed(call: Call, _order: api.OpenPullRequest, reply: api.Pushed) -> None:
    session = call.session()
    if not reply.unconfirmed:
        call.reply(views.pushed_card(call.words, reply, session.setup.branch or ""))
        if reply.opened:
            _settle(call, "handoff.pushed", "pull_request")
    if doubt := reply.unconfirmed or reply.offer:
        call.reply(views.push_doubt_card(call.words, doubt, "pull_request"), session)


@reply_to(api.Discard)
def discarded(call: Call, _order: api.Discard, reply: api.Discarded) -> None:
    session = call.session()
    branch = session.setup.branch or ""
    if reply.unconfirmed:
        call.reply(views.loss_card(call.words, reply.unconfirmed, branch), session)
    else:
        call.reply(views.discarded_card(call.words, session), session)
        _settle(call, "handoff.discarded", "discard", "merge", "pull_request")


def _settle(call: Call, said: str, *spent: str, **values: str) -> None:
    """On the latest cards that offer the first of the `spent` commands, take them all away."""
    session = call.session().id
    buttons = tables.stored_buttons.find(call.tx, tables.stored_buttons.c.session == session)
    keys = {each.desired_card for each in buttons if each.kind == spent[0]}
    cards = tables.desired_cards.find(call.tx, tables.desired_cards.c.id.in_(keys))
    waiting = sorted((each for each in cards if each.card.buttons), key=lambda each: each.position)
    outcome = Outcome(said=said, values={"who": call.person.id, **values}, spent=spent)
    latest = [each.id for each in waiting[-handoff.FOLLOWED :]]
    handoff.settle(call.tx, session, views.TOPIC, outcome, *latest)
