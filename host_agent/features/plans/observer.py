"""A plan's part in each turn of the sessions that draft it, work on it and judge it."""

from dataclasses import replace

from host_agent.api.events import TurnEnded
from host_agent.features.plans import prompts, records
from host_agent.features.plans.driver import JUDGE, Driver
from host_agent.features.plans.host_phases import HostPhases
from host_agent.features.plans.machine import REPEATABLE
from host_agent.features.plans.model import Plan
from host_agent.features.plans.records import PLAN
from host_agent.harnesses.protocol import Input, Launch, Result
from host_agent.harnesses.reattaching import concerning
from host_agent.sessions.observers import Observed, Observer
from host_agent.store import progress


def observe(driver: Driver, phases: HostPhases, observed: Observed) -> Observer:
    if not PLAN.of(observed.session) or observed.harness.capabilities.takes_commands:
        return Observer(observed)
    return (Executing if observed.session.parent else Drafting)(driver, phases, observed)


class PlanObserver(Observer):
    def __init__(self, driver: Driver, phases: HostPhases, observed: Observed) -> None:
        super().__init__(observed)
        self._driver = driver
        self._phases = phases

    async def _plan(self) -> Plan:
        return await self._phases.store.run(records.get, PLAN.of(self.observed.session))

    async def _with_lessons(self, prompt: Input, about: str) -> Input:
        lessons = await self._phases.memory.lessons(self.observed.session, about)
        return replace(prompt, text=f"{lessons}\n\n{prompt.text}".strip())


class Drafting(PlanObserver):
    """A draft's turns. They run in the chat's own session, which knows what has been said."""

    async def equip(self, launch: Launch) -> Launch:
        return launch.instructed(prompts.DRAFTER)

    async def before(self, prompt: Input) -> Input:
        plan = await self._plan()
        if plan.turn != self.observed.turn.id:
            return prompt
        asking = replace(prompt, text=prompts.draft(plan, prompt.text))
        return await self._with_lessons(asking, plan.goal)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        plan = await self._plan()
        if plan.phase != "drafting" and ended.outcome == "done" and not ended.answer.strip():
            return ended.model_copy(update={"silent": True})  # the plan's own card says it all
        return ended


class Executing(PlanObserver):
    """The turns of a plan's own sessions."""

    async def equip(self, launch: Launch) -> Launch:
        judges = self.observed.session.label == JUDGE
        return launch.instructed(prompts.JUDGE if judges else prompts.WORKER)

    async def instead(self, launch: Launch) -> Result | None:
        turn = self.observed.turn
        if turn.origin == "agent":
            return None
        plan = await self._plan()
        if plan.turn != turn.id:  # the plan has moved on while this turn was starting
            return Result()
        if plan.phase not in REPEATABLE and plan.phase != "working":  # it runs a user's command
            await self._phases.store.run(progress.begin, turn.id)
        with concerning(turn.id):
            transition = await self._phases.do(plan, self.observed, launch)
        if transition is None:
            return None
        await self._phases.store.run(self._driver.advance, plan.id, turn.id, transition)
        return Result()

    async def before(self, prompt: Input) -> Input:
        plan = await self._plan()
        if plan.phase != "replanning":
            return prompt
        return await self._with_lessons(prompt, plan.current.desc)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        return ended.model_copy(update={"silent": True})
