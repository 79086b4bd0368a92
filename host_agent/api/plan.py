"""Verified plans: the orders that run one from chat, and the event that shows it."""

from typing import Literal

from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Order, Receipt
from host_agent.api.spending import BudgetName
from host_agent.api.values import NOTHING, Changes, Problem, Setup, Wire

Phase = Literal[
    "drafting",  # in the chat's own session, until the agent submits steps
    "approving",
    "preparing",  # the project's set-up command runs in the new worktree
    "working",
    "checking",
    "judging",
    "rolling_back",
    "replanning",
    "paused",  # until a person says how to go on
    "closing",
    "ended",
]
StepState = Literal["pending", "checked", "judged"]


class StepView(Wire):
    desc: str  # its beginning
    state: StepState


class PlanView(Wire):
    id: str
    goal: str
    phase: Phase
    steps: tuple[StepView, ...] = ()  # in the order in which they run; none until they are allowed
    activity: str = ""  # the latest tool call or command
    failure: str = ""  # what the last check of the first pending step showed
    repair: int = 0  # the one under way
    most_repairs: int = 0
    rollbacks: int = 0
    problem: Problem | None = None  # why it is paused
    pauses: int = 0  # so far
    workshop: str = ""  # the session of its worktree, if it has one
    branch: str = ""
    person: str = ""  # who asked for it
    target: str = ""  # the branch that Merge goes into
    changes: Changes = NOTHING  # up to the last checkpoint
    attempts: tuple[str, ...] = ()  # once it has ended, the branches with work that was given up


class PlanChanged(FeatureEvent):
    """A plan's new state, in the session where the plan was asked for."""

    kind: Literal["plan_changed"] = "plan_changed"
    plan: PlanView


class StartPlan(Order[Receipt]):
    """Has the session's agent draft a plan, creating the session if need be."""

    name = "plan.start"
    guests = "prompting"
    deed = "asked"

    goal: str
    setup: Setup = Setup()  # as in `Prompt`


class PlanShown(Receipt):
    plan: PlanView | None = None


class ShowPlan(Order[PlanShown]):
    """Asks for the session's latest plan."""

    name = "plan.show"
    guests = "prompting"


class StopPlan(Order[Receipt]):
    """Pauses it, and keeps all its work. One that was never allowed is ended."""

    name = "plan.stop"
    keeps = True
    guests = "prompting"
    deed = "stopped"

    plan: str = ""  # here and below, by default the session's latest


class ContinuePlan(Order[Receipt]):
    name = "plan.continue"
    guests = "prompting"
    deed = "asked"

    plan: str = ""
    pause: int = 0  # if set, refused unless this is the pause that it is in
    raises: BudgetName | None = None  # the budget that paused it, which only the owner can raise
    ceiling: str = ""  # as in `RaiseBudget`


class RevisePlan(Order[Receipt]):
    """Has what is left planned again. Only while it is paused or waits for Allow."""

    name = "plan.revise"
    guests = "prompting"
    deed = "asked"

    plan: str = ""
    request: str = ""  # the approval that this answers, which must still be open
    text: str


class EndPlan(Order[Receipt]):
    """Ends it at its last checkpoint."""

    name = "plan.end"
    keeps = True
    guests = "prompting"
    deed = "stopped"

    plan: str = ""
