"""A plan's record, and what the chat is shown of it. Pure."""

from collections import Counter
from dataclasses import dataclass, field

from host_agent.api.plan import Phase, PlanView, StepState, StepView
from host_agent.api.values import NOTHING, Actor, Changes, Mode, PlannedStep, Problem, Proposal
from host_agent.features.plans.steps import Step

REPAIRS = 2  # of a step, before it is rolled back
REPLANS = 2  # of a plan, without a word from a person
SHOWN = 200  # characters of a goal or a step, on the checklist


@dataclass(frozen=True)
class Plan:
    """Only the transitions in `machine` change it."""

    id: str
    parent: str  # the session in which it was asked for
    actor: Actor  # as whom its turns run
    goal: str
    cap: Mode = "full"
    phase: Phase = "drafting"

    steps: tuple[Step, ...] = ()  # in order
    passed: dict[str, StepState] = field(default_factory=dict)  # by id
    allowed: tuple[str, ...] = ()  # every command that a person has allowed
    proposed: tuple[Step, ...] = ()  # to take the place of `steps`, once it is allowed
    replacing: tuple[str, ...] = ()  # the steps that are being planned again
    revision: str = ""  # what a person asked to have revised

    prepared: bool = False  # the project's set-up command has run
    report: str = ""  # the agent's last words on the current step
    failure: str = ""
    repairs: int = 0
    replans: int = 0
    lessons: tuple[str, ...] = ()  # one for each rollback

    resumes: Phase = "drafting"  # what Continue goes back to
    problem: Problem | None = None
    pauses: int = 0
    paused_in: str = ""  # a turn

    base: str = ""  # a commit, as are the next two
    target: str = ""  # the branch that Merge goes into
    checkpoint: str = ""
    candidate: str = ""  # that is being judged
    changes: Changes = NOTHING  # from `base` to `checkpoint`
    candidate_changes: Changes = NOTHING
    attempts: tuple[str, ...] = ()  # the branches with the work that was given up

    turn: str = ""  # that does the work of its phase
    judge: str = ""  # the latest session that judged
    activity: str = ""
    changed: float = 0  # when it was last saved

    @property
    def work_session(self) -> str:
        """The session that works in its worktree."""
        return f"plan-{self.id}"

    @property
    def branch(self) -> str:
        return f"orcalink/plan-{self.id[:6]}"

    @property
    def pending(self) -> tuple[Step, ...]:
        return self.left_of(self.steps)

    @property
    def current(self) -> Step:
        return self.pending[0]

    def left_of(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(step for step in steps if step.id not in self.passed)

    def proposal(self) -> Proposal:
        coming = self.left_of(self.proposed)
        before, after = (Counter(step.check for step in each) for each in (self.pending, coming))
        fewer = before - after  # many steps may share one command, and each has to keep it
        dropped = {step.check: step for step in self.pending if step.check in fewer}
        return Proposal(
            goal=self.goal,
            steps=tuple(
                _planned(s, new=bool(self.steps) and s.check not in before) for s in coming
            ),
            changed=bool(self.steps),
            dropped=tuple(map(_planned, dropped.values())),
        )

    def view(self) -> PlanView:
        return PlanView(
            id=self.id,
            goal=self.goal[:SHOWN],
            phase=self.phase,
            steps=tuple(
                StepView(desc=step.desc[:SHOWN], state=self.passed.get(step.id, "pending"))
                for step in self.steps
            ),
            activity=self.activity,
            failure=self.failure,
            repair=self.repairs,
            most_repairs=REPAIRS,
            rollbacks=len(self.lessons),
            problem=self.problem,
            pauses=self.pauses,
            workshop=self.work_session if self.base else "",
            person=self.actor.person,
            target=self.target,
            branch=self.branch if self.base else "",
            changes=self.changes,
            attempts=self.attempts,
        )


def _planned(step: Step, *, new: bool = False) -> PlannedStep:
    return PlannedStep(desc=step.desc, expected=step.expected, verify=step.verify, new=new)
