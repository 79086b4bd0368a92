"""The tools with which agents submit a plan, split a step and judge one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, Field

from host_agent.api.values import Action
from host_agent.features.plans import machine, records
from host_agent.features.plans.driver import JUDGE, WORK, Driver
from host_agent.features.plans.machine import Transition
from host_agent.features.plans.records import PLAN
from host_agent.features.plans.steps import MOST_STEPS, Step
from host_agent.features.plans.worktrees import PlanWorktrees
from host_agent.sessions.gate import Gate
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, ToolError, tool
from host_agent.workstation.offer import Offer

TAKEN = "Accepted. End your turn now, and write nothing."
TOO_LATE = "The plan is not waiting for this turn. End it."


class Steps(BaseModel):
    steps: list[Step] = Field(min_length=1, max_length=MOST_STEPS)


class Parts(BaseModel):
    steps: list[Step] = Field(min_length=2, max_length=MOST_STEPS)


class Verdict(BaseModel):
    passed: bool
    reason: str = Field(min_length=1, max_length=2000, description="What you saw, or what is amiss")


@dataclass(frozen=True)
class Tools:
    store: Store
    offer: Offer
    driver: Driver
    worktrees: PlanWorktrees

    def all(self) -> tuple[AnyTool, ...]:
        return (
            tool(self.submit_plan, _offered_to("", WORK)),
            tool(self.split_step, _offered_to(WORK)),
            tool(self.judge_step, _offered_to(JUDGE)),
        )

    async def submit_plan(self, caller: Caller, asked: Steps) -> str:
        """Submit the steps of a plan, which the host then has done and checks one by one."""
        await self._require_permitted(caller, asked.steps)
        transition, session = partial(machine.submitted, steps=asked.steps), caller.observed.session
        if not session.parent:
            plan = await self.store.run(self._take_over_draft, caller, transition)
            await self.worktrees.open(plan)
        return await self._advance(caller, transition)

    async def split_step(self, caller: Caller, asked: Parts) -> str:
        """Split your step, which has proved too large, into smaller ones with new ids.

        They run first, on the files as they are now. Your step then returns, with the same check.
        """
        await self._require_permitted(caller, asked.steps)
        return await self._advance(caller, partial(machine.split, parts=asked.steps))

    async def judge_step(self, caller: Caller, asked: Verdict) -> str:
        """Say whether the step has achieved what was expected."""
        reason = self.store.redactor.text(asked.reason)
        transition = partial(machine.judged, passed=asked.passed, reason=reason)
        return await self._advance(caller, transition)

    def _take_over_draft(self, tx: Transaction, caller: Caller, transition: Transition) -> str:
        """Lets a later turn submit, since the drafter may have asked the person a question."""
        plan = records.get(tx, PLAN.of(caller.observed.session))
        turn = turns.find(tx, caller.observed.turn.id)
        if plan.phase != "drafting" or turn is None or turn.state != "running":
            raise ToolError(TOO_LATE)
        if turn.person != plan.actor.person:
            raise ToolError(f"This plan is for {plan.actor.person} to ask for, and nobody else.")
        transition(plan)  # so that an unsound one makes no worktree
        records.save(tx, machine.drafted_in(plan, turn.id, turn.cap))
        return plan.id

    async def _advance(self, caller: Caller, transition: Transition) -> str:
        plan, turn = PLAN.of(caller.observed.session), caller.observed.turn.id
        if not await self.store.run(self.driver.advance, plan, turn, transition):
            raise ToolError(TOO_LATE)
        return TAKEN

    async def _require_permitted(self, caller: Caller, steps: Sequence[Step]) -> None:
        observed = caller.observed
        gate = Gate(self.store, self.offer, observed.turn, observed.session.project)
        for step in steps:
            if self.store.redactor.text(step.verify) != step.verify:
                raise ToolError(f"The check of {step.id} holds a secret, so no card can show it.")
            action = Action(kind="command", tool="verify", detail=step.verify)
            if step.verify and (rule := await gate.forbidding(action)):
                raise ToolError(
                    f"A rule of this project forbids the check of {step.id}: {rule}. "
                    "Check the step in another way."
                )


def _offered_to(*labels: str) -> Callable[[Caller], bool]:
    return lambda caller: (
        bool(PLAN.of(caller.observed.session)) and (caller.observed.session.label in labels)
    )
