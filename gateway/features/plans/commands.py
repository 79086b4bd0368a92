"""`/plan` and `/revise`, the buttons on a plan's cards, and the cards that follow its event."""

from dataclasses import replace
from typing import Any

from cards.card import Button, Card
from cards.wording import Words
from gateway import typed
from gateway.calls import Call, command, decisions, on_event, on_stop, reply_to, verbs
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.plans import views
from gateway.model import RefusalError, Request, Session, new_id
from gateway.sessions import handoff, sessions
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views.phrases import shorten
from gateway.views.verbs import doubt_card
from host_agent.api import plan as api
from host_agent.api.events import ApprovalAsked
from host_agent.api.invokes import Order

VERBS = verbs.Verbs(
    {
        "show": f"{verbs.SHOW} steps 步骤",
        "stop": verbs.STOP,
        "continue": "continue resume proceed retry 继续 恢复 重试",
        "end": verbs.END,
        "revise": "revise 修改",
        "help": verbs.HELP,
    },
    nouns=("plan", "计划"),
)
ORDERS: dict[str, type[Order[Any]]] = {
    "show": api.ShowPlan,
    "stop": api.StopPlan,
    "continue": api.ContinuePlan,
    "end": api.EndPlan,
}


@command("plan", "more")
def plan(call: Call, argument: str) -> None:
    verb = VERBS.exact(argument) if argument else "show"
    first, rest = typed.split(argument)
    if verb in ORDERS:
        call.order(ORDERS[verb], _home(call), in_line=verb in ("continue", "end"))
    elif verb:
        call.say("plan.usage")
    elif VERBS.named(first) == "revise" and _approvals(call):
        revise.run(call, rest)
    elif VERBS.is_doubtful(argument):
        # The plan's own card has the buttons that say which plan they are for.
        show = Button(call.words("plan.show"), "plan") if VERBS.likely(argument) else None
        call.reply(doubt_card(call.words, "plan", argument, show), call.session())
    else:
        start.run(call, argument)


@command("plan_goal", None)
def start(call: Call, goal: str) -> None:
    session = call.session()
    title = session.title or shorten(goal)
    tables.sessions.save(call.tx, replace(session, title=title, used_at=call.tx.now))
    call.order(api.StartPlan, session, in_line=True, goal=goal, setup=session.setup)


@command("revise", "more")
def revise(call: Call, text: str) -> None:
    _revise(call, _home(call), text, next(iter(_approvals(call)), None))


@command("plan_revise_request", None)
def revise_request(call: Call, argument: str) -> None:
    code, _, text = argument.partition(" ")
    request = decisions.find(call, code, to_deny=True)
    workshop = tables.sessions.one(call.tx, tables.turns.one(call.tx, request.turn).session)
    _revise(call, tables.sessions.one(call.tx, workshop.parent), text, request)


@command("plan_revise", None)
def revise_paused(call: Call, argument: str) -> None:
    plan_id, _, text = argument.partition(" ")
    _revise(call, _home(call), text, None, plan_id)


@command("plan_stop", None)
def stop(call: Call, plan_id: str) -> None:
    call.order(api.StopPlan, _home(call), plan=plan_id)


@command("plan_continue", None)
def carry_on(call: Call, argument: str) -> None:
    plan_id, pause, budget, ceiling, *_ = *argument.split(), "", ""
    which = {"plan": plan_id, "pause": int(pause), "raises": budget or None, "ceiling": ceiling}
    call.order(api.ContinuePlan, _home(call), in_line=True, **which)


@command("plan_end", None)
def end(call: Call, plan_id: str) -> None:
    call.order(api.EndPlan, _home(call), in_line=True, plan=plan_id)


@reply_to(api.ShowPlan)
def shown(call: Call, _order: api.ShowPlan, reply: api.PlanShown) -> None:
    if not (view := reply.plan):
        return
    home = call.session()
    if view.phase in ("paused", "ended"):
        _post(
            call.tx, Audience(call.place, call.words, home.id), home, view, new_id(), call.person.id
        )
    else:
        card = views.card(call.words, view, sessions.where(call.tx, home))
        call.reply(replace(card, kind="notice"), home)


@on_event(api.PlanChanged)
def changed(tx: Tx, home: Session, event: api.PlanChanged) -> None:
    view, live = event.plan, _live_key(home)
    to, person = sessions.audience(tx, home), view.person or home.person
    pause = f"plan:{view.id}:pause:{view.pauses}"
    if view.phase == "paused":
        desired.retire(tx, live, views.last_live_card(to.words, view))
        _post(tx, to, home, view, pause, person)
        return
    if (asking := tables.desired_cards.get(tx, pause)) and asking.card.buttons:
        said = "plan.was_ended" if view.phase in ("closing", "ended") else "plan.went_on"
        outcome = Outcome(said=said, spent=("plan_continue", "plan_revise", "plan_end"))
        handoff.settle(tx, home.id, views.pause_topic(view), outcome)
        desired.close(tx, pause, to.words(said))
    if view.phase == "ended":
        desired.retire(tx, live, views.last_live_card(to.words, view))
        _post(tx, to, home, view, f"plan:{view.id}", person)
    elif view.steps and view.phase != "closing":
        desired.post(tx, to, views.card(to.words, view, sessions.where(tx, home)), key=live)


@on_stop
def pause(call: Call, home: Session) -> bool:
    """A plan works in sessions of its own, and from one turn to the next."""
    live = tables.desired_cards.get(call.tx, _live_key(home))
    if running := bool((live and not live.retired) or _approvals(call)):
        call.order(api.StopPlan, home)
    return running


def _post(tx: Tx, to: Audience, home: Session, view: api.PlanView, key: str, person: str) -> None:
    """A paused or a final card, which may have buttons for the owner."""

    def draw(words: Words) -> Card:
        return views.card(words, view, sessions.where(tx, home))

    ended = view.phase == "ended"
    if ended and tables.sessions.get(tx, view.workshop):
        # Its buttons are review's own, and apply to the session that has the worktree.
        to = replace(to, session=view.workshop)
    redraw = draw if view.changes.files or not ended else None
    handoff.post(
        tx, to, draw(to.words), key=key, person=person, redraw=redraw, withdrawable=ended, once=True
    )


def _revise(call: Call, home: Session, text: str, request: Request | None, plan: str = "") -> None:
    if not text:
        raise RefusalError("plan.revise_usage")
    answers = request.remote_id if request else ""
    call.order(api.RevisePlan, home, in_line=True, plan=plan, request=answers, text=text)


def _approvals(call: Call) -> list[Request]:
    waiting = decisions.waiting_here(call)
    return [each for each in waiting if isinstance(each.asked, ApprovalAsked) and each.asked.plan]


def _home(call: Call) -> Session:
    return call.require_session("problem.no_plan")


def _live_key(home: Session) -> str:
    return f"plan:{home.id}:live"
