"""Turns a workstation's replies and events about a team into cards."""

from dataclasses import replace
from typing import Any

from cards.card import Card
from cards.wording import Words
from gateway.calls import Call, ReplyTo, on_event, reply_to
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.review.views import diff_card
from gateway.features.review.worktree_views import merge_question, push_question, pushed_card
from gateway.features.teams import actions, final_card, leads, views
from gateway.model import Session, new_id
from gateway.sessions import handoff, sessions
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api import team as api
from host_agent.api.invokes import Order
from host_agent.api.review import ShowDiff
from host_agent.api.worktree import Merged, Pushed

MERGED = "handoff.merged", "team.merged_elsewhere"


@reply_to(api.ShowTeam)
def shown(call: Call, _order: api.ShowTeam, reply: api.TeamShown) -> None:
    if not reply.team:
        return
    leads.note(call.tx, lead := call.session(), reply.team)
    if reply.team.state == "ended":
        to = Audience(call.place, call.words, lead.id)
        _post_final(call.tx, to, lead, reply.team, new_id(), call.person.id)
    else:
        card = views.live_card(call.words, reply.team, sessions.where(call.tx, lead))
        call.reply(replace(card, kind="notice"), lead)


@reply_to(api.ShowTeamDiff)
def show_diff(call: Call, order: api.ShowTeamDiff, reply: api.TeamDiff) -> None:
    lead = call.session()
    for heading, part in final_card.diff_parts(call.words, reply):
        card = diff_card(call.words, ShowDiff(), part, lead)
        call.reply(replace(card, title=heading, buttons=()), lead, file=part.patch)


def _saying(order: type[Order[Any]], key: str) -> ReplyTo:
    """The handler of a reply that only confirms its order."""
    return reply_to(order)(lambda call, _order, _receipt: call.say(key))


told = _saying(api.TellWorker, "team.told")
stopped = _saying(api.StopWorkers, "team.stopped")
archived = _saying(api.ArchiveWorker, "team.archived")
guest_stopped = _saying(api.StopGuestWorker, "team.evicted")


@reply_to(api.MergeTeam)
def merged(call: Call, order: api.MergeTeam, reply: Merged) -> None:
    if reply.unconfirmed:
        again = actions.Merge(team=order.team, branch=order.branch)
        call.reply(merge_question(call.words, reply.unconfirmed, again), call.session())
        return
    call.reply(views.merged_card(call.words, reply, order.branch))
    who = call.person.id
    _settle(call.tx, call.session(), order.team, "handoff.merged", who=who, into=reply.into)


@reply_to(api.ProposeTeam)
def proposed(call: Call, order: api.ProposeTeam, reply: Pushed) -> None:
    if reply.unconfirmed:
        again = actions.Propose(team=order.team, branch=order.branch)
        call.reply(push_question(call.words, reply.unconfirmed, again), call.session())
        return
    call.reply(pushed_card(call.words, reply, order.branch))
    if reply.opened:
        _settle(call.tx, call.session(), order.team, "handoff.pushed", who=call.person.id)


@on_event(api.TeamChanged)
def team_changed(tx: Tx, lead: Session, event: api.TeamChanged) -> None:
    team = event.team
    to, key = sessions.audience(tx, lead), f"team:{lead.id}:{team.id}"
    if team.state == "active" or leads.find(tx, lead).team in ("", team.id):
        leads.note(tx, lead, team)
    if team.state == "ended":
        desired.retire(tx, key, views.last_live_card(to.words))
        _post_final(tx, to, lead, team, _final_key(lead, team.id), team.person or lead.person)
    elif team.state == "active" and team.workers:
        desired.post(tx, to, views.live_card(to.words, team, sessions.where(tx, lead)), key=key)


@on_event(api.WorkerShown)
def worker_shown(tx: Tx, lead: Session, event: api.WorkerShown) -> None:
    to, key = sessions.audience(tx, lead), views.view_key(lead.id, event.worker.id)
    if event.view == "closed":
        desired.retire(tx, key)
    else:
        desired.post(tx, to, views.worker_card(to.words, event), key=key)


@on_event(api.HumanNeeded)
def human_needed(tx: Tx, lead: Session, event: api.HumanNeeded) -> None:
    to = sessions.audience(tx, lead)
    desired.post(tx, to, views.question_card(to.words, event))


@on_event(api.GuestWorkerStarted)
def guest_worker_started(tx: Tx, worker: Session, event: api.GuestWorkerStarted) -> None:
    host = tables.hosts.one(tx, worker.host)
    if (owner := tables.people.one(tx, host.owner)).home and not owner.removed:
        to = Audience.of(owner, owner.home, worker.id)
        card = views.guest_worker_card(to.words, event, worker.label, sessions.where(tx, worker))
        desired.post(tx, to, card)


def _post_final(
    tx: Tx, to: Audience, lead: Session, view: api.TeamView, key: str, person: str
) -> None:
    outcome = handoff.find(tx, lead.id, final_card.topic(view.id)).outcome
    if view.merged_into and not (outcome and outcome.said in MERGED):
        _settle(tx, lead, view.id, "team.merged_elsewhere", into=view.merged_into)

    def draw(words: Words) -> Card:
        return final_card.final_card(words, view, sessions.where(tx, lead))

    handoff.post(tx, to, draw(to.words), key=key, person=person, redraw=draw, once=True)


def _settle(tx: Tx, lead: Session, team_id: str, said: str, **values: str) -> None:
    """Says on the team's final cards what became of its branch. Only a merge takes Merge away."""
    spent = actions.Propose.kind, *[actions.Merge.kind] * (said in MERGED)
    outcome = Outcome(said=said, values=values, spent=spent)
    handoff.settle(tx, lead.id, final_card.topic(team_id), outcome, _final_key(lead, team_id))


def _final_key(lead: Session, team_id: str) -> str:
    return f"team:{lead.id}:{team_id}:final"
