"""Keeps a plan's cards up to date with what its workstation reports."""

from dataclasses import replace

from cards.card import Card
from cards.wording import Words
from gateway.calls import Call, on_event, reply_to
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.plans import actions, views
from gateway.features.plans.tables import LatestPlan, latest_plans
from gateway.model import Session, new_id
from gateway.sessions import handoff, sessions
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api import plan as api


@reply_to(api.ShowPlan)
def shown(call: Call, _order: api.ShowPlan, reply: api.PlanShown) -> None:
    if not (view := reply.plan):
        return
    session = call.session()
    if view.phase in ("paused", "ended"):
        to = Audience(call.place, call.words, session.id)
        _post(call.tx, to, session, view, new_id(), call.person.id)
    else:
        card = views.card(call.words, view, sessions.where(call.tx, session))
        call.reply(replace(card, kind="notice"), session)


@on_event(api.PlanChanged)
def changed(tx: Tx, session: Session, event: api.PlanChanged) -> None:
    view, before = event.plan, latest_plans.get(tx, session.id)
    latest_plans.save(tx, LatestPlan(session.id, view.phase))
    to, person = sessions.audience(tx, session), view.person or session.person
    live, pause = f"plan:{session.id}:live", f"plan:{view.id}:pause:{view.pauses}"
    if view.pauses and view.phase != "paused" and (not before or before.phase == "paused"):
        said = "plan.was_ended" if view.phase in ("closing", "ended") else "plan.went_on"
        spent = actions.Continue.kind, actions.Revise.kind, actions.End.kind
        handoff.settle(tx, session.id, views.pause_topic(view), Outcome(said=said, spent=spent))
        desired.close(tx, pause, to.words(said))
    if view.phase in ("paused", "ended"):
        desired.retire(tx, live, views.last_live_card(to.words, view))
        _post(tx, to, session, view, pause if view.phase == "paused" else f"plan:{view.id}", person)
    elif view.steps and view.phase != "closing":
        desired.post(tx, to, views.card(to.words, view, sessions.where(tx, session)), key=live)


def _post(
    tx: Tx, to: Audience, session: Session, view: api.PlanView, key: str, person: str
) -> None:
    """Posts a paused or a final card, which may have buttons for the owner."""

    def draw(words: Words) -> Card:
        return views.card(words, view, sessions.where(tx, session))

    ended = view.phase == "ended"
    if ended and tables.sessions.get(tx, view.workshop):
        # Its buttons are review's own, and apply to the session that has the worktree.
        to = replace(to, session=view.workshop)
    redraw = draw if view.changes.files or not ended else None
    handoff.post(
        tx, to, draw(to.words), key=key, person=person, redraw=redraw, withdrawable=ended, once=True
    )
