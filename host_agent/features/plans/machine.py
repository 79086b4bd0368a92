"""A plan's state machine: one function for each transition. Pure.

drafting → approving → preparing → working → checking [→ judging] → working … → closing → ended

A failed check goes back to `working` for a repair, and then on to `rolling_back` and `replanning`.
Any phase from `approving` to `replanning` can be `paused`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from host_agent.api.events import TurnEnded
from host_agent.api.plan import Phase, StepState
from host_agent.api.values import Changes, Mode, Problem
from host_agent.errors import ProblemError
from host_agent.features.plans.model import REPAIRS, REPLANS, Plan
from host_agent.features.plans.steps import Step, ordered, with_dependants
from host_agent.sessions.speech import in_full
from host_agent.tools.tool import ToolError

# These run nothing but git, or may only read, so doing one twice does no harm.
REPEATABLE: tuple[Phase, ...] = ("approving", "judging", "rolling_back", "replanning")
OVER: tuple[Phase, ...] = ("closing", "ended")
LONGEST_REPORT = 32_000  # characters
LONGEST_DETAIL = 1500  # on a card


Transition = Callable[[Plan], Plan]


def waiting_for(plan: Plan, turn: str) -> Plan:
    return replace(plan, turn=turn, activity="")


def active(plan: Plan, activity: str) -> Plan:
    return replace(plan, activity=activity)


def given_judge(plan: Plan, session: str) -> Plan:
    return replace(plan, judge=session)


def given_worktree(plan: Plan, base: str, target: str) -> Plan:
    return replace(plan, base=base, checkpoint=base, target=target)


def drafted_in(plan: Plan, turn: str, cap: Mode) -> Plan:
    """A later turn that is held to `ask`, as by quoting other people, holds the plan to it too."""
    capped = turn != plan.turn and cap == "ask"
    return replace(plan, turn=turn, cap="ask" if capped else plan.cap)


def submitted(plan: Plan, steps: Sequence[Step]) -> Plan:
    if plan.phase not in ("drafting", "replanning"):
        raise ToolError("No plan is being asked for now. End your turn.")
    done = [step for step in plan.steps if step.id in plan.passed]
    kept = [step for step in plan.pending if step.id not in plan.replacing]
    return _propose(plan, (*done, *steps, *kept))


def split(plan: Plan, parts: Sequence[Step]) -> Plan:
    """Puts parts before the current step, which stays so that its check cannot be avoided."""
    if plan.phase != "working":
        raise ToolError("No step is being worked on now.")
    whole = plan.current
    needs = (*whole.depends_on, *(part.id for part in parts))
    last = whole.model_copy(update={"depends_on": needs})
    at = plan.steps.index(whole)
    return _propose(plan, (*plan.steps[:at], *parts, last, *plan.steps[at + 1 :]))


def allowed(plan: Plan) -> Plan:
    commands = (step.verify for step in plan.proposed if step.verify)
    adopted = _adopt(replace(plan, allowed=tuple(dict.fromkeys((*plan.allowed, *commands)))))
    return adopted if plan.prepared else replace(adopted, phase="preparing")


def denied(plan: Plan, reason: str) -> Plan:
    """Drops a first draft. Later there may be work to keep, so a person chooses."""
    return paused(plan, Problem(code="plan_denied", detail=reason)) if plan.steps else closed(plan)


def prepared(plan: Plan) -> Plan:
    return replace(plan, phase="working", prepared=True)


def turn_ended(plan: Plan, result: TurnEnded) -> Plan:
    """The turn of its phase is over, and has not moved it on."""
    said = in_full(result, LONGEST_DETAIL)
    match result.outcome, plan.phase:
        case "done", "working":
            return replace(plan, phase="checking", report=in_full(result, LONGEST_REPORT))
        case "done", "judging":
            return paused(plan, Problem(code="plan_no_verdict", detail=said))
        case "done", _:
            return paused(plan, Problem(code="plan_not_submitted", detail=said))
        case "interrupted", phase if phase in REPEATABLE:
            return plan
        case "interrupted", _:
            return paused(plan, Problem(code="plan_interrupted"))
    return paused(plan, result.problem or Problem(code="plan_stopped"))


def checks_passed(plan: Plan, commit: str, changes: Changes) -> Plan:
    """The files parse, and the step's command has passed if it has one."""
    plan = replace(plan, candidate=commit, candidate_changes=changes)
    return _passed(plan, "checked") if plan.current.verify else replace(plan, phase="judging")


def judged(plan: Plan, *, passed: bool, reason: str) -> Plan:
    return _passed(plan, "judged") if passed else failed(plan, reason)


def failed(plan: Plan, observation: str) -> Plan:
    if plan.repairs < REPAIRS:
        return replace(plan, phase="working", failure=observation, repairs=plan.repairs + 1)
    return replace(plan, phase="rolling_back", failure=observation)


def rolled_back(plan: Plan, lesson: str) -> Plan:
    plan = replace(plan, lessons=(*plan.lessons, lesson), repairs=0, report="")
    if plan.replans >= REPLANS:
        return paused(replace(plan, phase="working"), Problem(code="plan_exhausted"))
    replacing = with_dependants(plan.steps, plan.current.id)
    return replace(plan, phase="replanning", replacing=replacing, replans=plan.replans + 1)


def paused(plan: Plan, problem: Problem) -> Plan:
    where = replace(plan, resumes=plan.phase, paused_in=plan.turn, pauses=plan.pauses + 1)
    return replace(where, phase="paused", problem=problem)


def stopped(plan: Plan) -> Plan:
    if plan.phase in ("paused", *OVER):
        raise ProblemError("plan_not_running")
    return paused(plan, Problem(code="plan_stopped")) if plan.steps else closed(plan)


def continued(plan: Plan, pause: int = 0) -> Plan:
    if plan.phase != "paused" or pause not in (0, plan.pauses):
        raise ProblemError("plan_not_paused")
    return replace(plan, phase=plan.resumes, problem=None, replans=0)


def revised(plan: Plan, revision: str) -> Plan:
    if plan.phase not in ("approving", "paused"):
        raise ProblemError("plan_not_revisable")
    return replace(
        plan,
        phase="replanning" if plan.steps else "drafting",
        replacing=tuple(step.id for step in plan.pending),
        revision=revision,
        problem=None,
        replans=0,
    )


def closed(plan: Plan) -> Plan:
    if plan.phase in OVER:
        raise ProblemError("no_plan")
    return replace(plan, phase="closing", problem=None)


def ended(plan: Plan, attempts: Sequence[str], problem: Problem | None) -> Plan:
    return replace(plan, phase="ended", attempts=tuple(attempts), problem=problem)


def _propose(plan: Plan, steps: Sequence[Step]) -> Plan:
    plan = replace(plan, proposed=ordered(steps))
    unknown = {step.verify for step in plan.proposed} - {"", *plan.allowed}
    change = plan.proposal()
    # A check that goes away changes what "passed" means just as much as a new one. So does a new
    # last step, whose work would come after every check that a person has seen in its place.
    if not plan.steps or plan.revision or unknown or change.dropped or change.steps[-1].new:
        return replace(plan, phase="approving")
    return _adopt(plan)


def _adopt(plan: Plan) -> Plan:
    return _next_step(replace(plan, steps=plan.proposed, proposed=(), replacing=(), revision=""))


def _passed(plan: Plan, how: StepState) -> Plan:
    passed = plan.passed | {plan.current.id: how}
    return _next_step(
        replace(plan, passed=passed, checkpoint=plan.candidate, changes=plan.candidate_changes)
    )


def _next_step(plan: Plan) -> Plan:
    phase: Phase = "working" if plan.pending else "closing"
    return replace(plan, phase=phase, report="", failure="", repairs=0)
