"""`/plan`, `/revise`, and the buttons on a plan's cards."""

from dataclasses import replace
from typing import Any

from gateway import typed
from gateway.calls import Call, command, decisions, on_press, on_stop, verbs
from gateway.features.plans import actions
from gateway.features.plans.tables import latest_plans
from gateway.model import RefusalError, Request, Session
from gateway.store import tables
from gateway.views.actions import RunCommand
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
# A text that has only these words and the verbs speaks of the present plan, and is no goal.
ABOUT_A_PLAN = """
a after again ahead all and approve are back carry delete diff discard drop for from give go going
here is it keep last left me merge mind mode my never next now of off on over plan please roll
rollback skip start step that the this to try undo we what where with you 继续执行 跳过 合并 回滚
"""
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
        call.order(ORDERS[verb](), _session(call), in_line=verb in ("continue", "end"))
    elif verb:
        call.say("plan.usage")
    elif VERBS.named(first) == "revise" and (_is_paused(call) or _approvals(call)):
        revise.run(call, rest)
    elif (about := _is_about_a_plan(argument)) or VERBS.is_doubtful(argument):
        # The plan's own card has the buttons that say which plan they are for.
        show = RunCommand(name="plan").button(call.words("plan.show"))
        guess = show if about or VERBS.likely(argument) else None
        card = doubt_card(call.words, "plan", argument, guess, actions.Draft(goal=argument))
        call.reply(card, call.session())
    else:
        draft.run(call, actions.Draft(goal=argument))


@command("revise", "more")
def revise(call: Call, text: str) -> None:
    _revise(call, _session(call), text, next(iter(_approvals(call)), None))


@on_press(actions.Draft)
def draft(call: Call, action: actions.Draft) -> None:
    session = call.session()
    title = session.title or shorten(action.goal)
    tables.sessions.save(call.tx, replace(session, title=title, used_at=call.tx.now))
    call.order(api.StartPlan(goal=action.goal, setup=session.setup), session, in_line=True)


@on_press(actions.SendBack)
def send_back(call: Call, action: actions.SendBack) -> None:
    request = decisions.find(call, action.request, to_deny=True)
    asking = tables.sessions.one(call.tx, tables.turns.one(call.tx, request.turn).session)
    _revise(call, tables.sessions.one(call.tx, asking.parent), call.entered, request)


@on_press(actions.Revise)
def revise_paused(call: Call, action: actions.Revise) -> None:
    _revise(call, _session(call), call.entered, None, action.plan)


@on_press(actions.Stop)
def stop(call: Call, action: actions.Stop) -> None:
    call.order(api.StopPlan(plan=action.plan), _session(call))


@on_press(actions.Continue)
def go_on(call: Call, action: actions.Continue) -> None:
    which = action.model_dump(exclude={"budget"}) | {"raises": action.budget or None}
    call.order(api.ContinuePlan.model_validate(which), _session(call), in_line=True)


@on_press(actions.End)
def end(call: Call, action: actions.End) -> None:
    call.order(api.EndPlan(plan=action.plan), _session(call), in_line=True)


@on_stop
def pause(call: Call, session: Session) -> bool:
    """Pauses a running plan, which works in sessions of its own and from one turn to the next."""
    latest = latest_plans.get(call.tx, session.id)
    if running := bool((latest and latest.is_running) or _approvals(call)):
        call.order(api.StopPlan(), session)
    return running


def _revise(
    call: Call, session: Session, text: str, request: Request | None, plan: str = ""
) -> None:
    if not text:
        raise RefusalError("plan.revise_usage")
    answers = request.remote_id if request else ""
    call.order(api.RevisePlan(plan=plan, request=answers, text=text), session, in_line=True)


def _is_about_a_plan(text: str) -> bool:
    said = map(typed.word, text.split())
    return all(each.isdigit() or each in ABOUT_A_PLAN.split() or VERBS.named(each) for each in said)


def _is_paused(call: Call) -> bool:
    latest = latest_plans.get(call.tx, call.session().id)
    return bool(latest and latest.phase == "paused")


def _approvals(call: Call) -> list[Request]:
    waiting = decisions.waiting_here(call)
    return [each for each in waiting if isinstance(each.asked, ApprovalAsked) and each.asked.plan]


def _session(call: Call) -> Session:
    return call.require_session("problem.no_plan")
