"""`/plan` and `/revise`, the buttons on a plan's cards, and the cards that follow its event."""

from dataclasses import replace

from gateway import board, decisions, sessions, typed
from gateway.calls import Call, command, on_event, reply_to
from gateway.model import RefusalError, Request, Session
from gateway.stopping import on_stop, stop_features
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views import plan as views
from gateway.views.phrases import shorten
from host_agent.api import plan as api
from host_agent.api.events import ApprovalAsked
from host_agent.api.invokes import Order, Receipt

VERBS: dict[str, type[Order[Receipt]]] = {
    "stop": api.StopPlan,
    "continue": api.ContinuePlan,
    "end": api.EndPlan,
}


@command("plan", "more")
def plan(call: Call, argument: str) -> None:
    if not argument:
        call.order(api.ShowPlan, _home(call))
    elif order := VERBS.get(typed.word(argument)):
        call.order(order, _home(call), in_line=order is not api.StopPlan)
    else:
        session = call.session()
        title = session.title or shorten(argument)
        tables.sessions.save(call.tx, replace(session, title=title, used_at=call.tx.now))
        call.order(api.StartPlan, session, in_line=True, goal=argument, setup=session.setup)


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
    plan_id, pause, *budget = argument.split()
    which = {"plan": plan_id, "pause": int(pause), "raises": next(iter(budget), None)}
    call.order(api.ContinuePlan, _home(call), in_line=True, **which)


@command("plan_end", None)
def end(call: Call, plan_id: str) -> None:
    call.order(api.EndPlan, _home(call), in_line=True, plan=plan_id)


@reply_to(api.ShowPlan)
def shown(call: Call, _order: api.ShowPlan, reply: api.PlanShown) -> None:
    if view := reply.plan:
        home = call.session()
        card = views.card(call.words, view, call.whereabouts(home))
        workshop = tables.sessions.get(call.tx, view.workshop) if view.phase == "ended" else None
        call.reply(replace(card, kind="notice"), workshop or home)


@on_event(api.PlanChanged)
def changed(tx: Tx, home: Session, event: api.PlanChanged) -> None:
    view, live = event.plan, _live_key(home)
    to = sessions.audience(tx, home)
    card = views.card(to.words, view, sessions.where(tx, home))
    pause = f"plan:{view.id}:pause:{view.pauses}"
    if view.phase == "paused":
        board.retire(tx, live, views.last_live_card(to.words, view))
        board.post(tx, to, card, key=pause)
        return
    if (asking := tables.postings.get(tx, pause)) and asking.card.buttons:
        said = "plan.was_ended" if view.phase == "closing" else "plan.went_on"
        board.close(tx, pause, to.words(said))
    if view.phase == "ended":
        board.retire(tx, live, views.last_live_card(to.words, view))
        # Its buttons are review's own, and apply to the session that has the worktree.
        board.post(tx, replace(to, session=view.workshop or home.id), card, key=f"plan:{view.id}")
    elif view.steps and view.phase != "closing":
        board.post(tx, to, card, key=live)


def stop_if_running(call: Call) -> bool:
    return stop_features(call)


@on_stop
def pause(call: Call, home: Session) -> bool:
    """A plan works in sessions of its own, and from one turn to the next."""
    live = tables.postings.get(call.tx, _live_key(home))
    if running := bool((live and not live.retired) or _approvals(call)):
        call.order(api.StopPlan, home)
    return running


def _revise(call: Call, home: Session, text: str, request: Request | None, plan: str = "") -> None:
    if not text:
        raise RefusalError("plan.revise_usage")
    answers = request.host_id if request else ""
    call.order(api.RevisePlan, home, in_line=True, plan=plan, request=answers, text=text)


def _approvals(call: Call) -> list[Request]:
    waiting = decisions.waiting_here(call)
    return [each for each in waiting if isinstance(each.asked, ApprovalAsked) and each.asked.plan]


def _home(call: Call) -> Session:
    return call.require_session("problem.no_plan")


def _live_key(home: Session) -> str:
    return f"plan:{home.id}:live"
