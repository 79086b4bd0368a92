"""What Merge, Pull request and Discard do, and `/message` for a commit that a hook refused."""

from gateway.calls import Call, command, on_event, on_press, reply_to
from gateway.features.review import worktree_views as views
from gateway.features.review.orders import latest_turn, order_in_line, started_turns
from gateway.features.review.worktree_views import DiscardWorktree, MergeWorktree, OpenPullRequest
from gateway.model import RefusalError, Session
from gateway.sessions import handoff
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api import worktree as api

MERGE, PUSH, DISCARD = MergeWorktree.kind, OpenPullRequest.kind, DiscardWorktree.kind


@on_press(MergeWorktree)
def merge(call: Call, action: MergeWorktree) -> None:
    _submit(call, api.Merge, action)


@on_press(OpenPullRequest)
def pull_request(call: Call, action: OpenPullRequest) -> None:
    _submit(call, api.OpenPullRequest, action)


@on_press(DiscardWorktree)
def discard(call: Call, action: DiscardWorktree) -> None:
    order_in_line(call, api.Discard(confirms=action.confirms))


@command("message", "work")
def message(call: Call, text: str) -> None:
    if not text:
        raise RefusalError("review.message_usage")
    order_in_line(call, api.SetMessage(message=text))


@reply_to(api.Merge)
def merged(call: Call, _order: api.Merge, reply: api.Merged) -> None:
    session = call.session()
    if not reply.unconfirmed:
        call.reply(views.merged_card(call.words, reply, session), session)
        spent = MERGE, PUSH, DISCARD
        _settle(call.tx, session, "handoff.merged", spent, who=call.person.id, into=reply.into)
    if asked := reply.unconfirmed or reply.offer:
        again = MergeWorktree(turn=latest_turn(call.tx, session))
        call.reply(views.merge_question(call.words, asked, again), session)


@reply_to(api.OpenPullRequest)
def pushed(call: Call, _order: api.OpenPullRequest, reply: api.Pushed) -> None:
    session = call.session()
    if not reply.unconfirmed:
        call.reply(views.pushed_card(call.words, reply, session.setup.branch or ""))
        if reply.opened:
            _settle(call.tx, session, "handoff.pushed", (PUSH,), who=call.person.id)
    if asked := reply.unconfirmed or reply.offer:
        again = OpenPullRequest(turn=latest_turn(call.tx, session))
        call.reply(views.push_question(call.words, asked, again), session)


@reply_to(api.Discard)
def discarded(call: Call, _order: api.Discard, reply: api.Discarded) -> None:
    session = call.session()
    if loss := reply.unconfirmed:
        call.reply(views.loss_card(call.words, loss, session.setup.branch or ""), session)
    else:
        call.reply(views.discarded_card(call.words, session), session)
        _settle(call.tx, session, "handoff.discarded", (DISCARD, PUSH, MERGE), who=call.person.id)


@reply_to(api.SetMessage)
def message_set(call: Call, _order: api.SetMessage, reply: api.MessageSet) -> None:
    call.say("review.message_set", branch=reply.branch)


@on_event(api.MergedElsewhere)
def merged_elsewhere(tx: Tx, session: Session, event: api.MergedElsewhere) -> None:
    _settle(tx, session, "review.merged_elsewhere", (MERGE, PUSH), into=event.into)


def _submit(
    call: Call, kind: type[api.Merge | api.OpenPullRequest], action: MergeWorktree | OpenPullRequest
) -> None:
    session = call.session()
    turns = started_turns(call.tx, session)
    later = turns[turns.index(action.turn) + 1 :] if action.turn in turns else []
    fields = action.model_dump(exclude={"turn"})
    order_in_line(call, kind(message=session.title, later_turns=tuple(later), **fields))


def _settle(tx: Tx, session: Session, said: str, spent: tuple[str, ...], **values: str) -> None:
    """Takes the `spent` buttons off the latest cards that have the first of them, and says why."""
    buttons = tables.stored_buttons.find(tx, tables.stored_buttons.c.session == session.id)
    keys = {each.desired_card for each in buttons if each.kind == spent[0]}
    cards = tables.desired_cards.find(tx, tables.desired_cards.c.id.in_(keys))
    waiting = sorted((each for each in cards if each.card.buttons), key=lambda each: each.position)
    latest = [each.id for each in waiting[-handoff.FOLLOWED :]]
    outcome = Outcome(said=said, values=values, spent=spent)
    handoff.settle(tx, session.id, views.TOPIC, outcome, *latest)
