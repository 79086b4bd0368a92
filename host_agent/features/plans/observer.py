"""A plan's part in each turn of the sessions that draft it, work on it and judge it."""

from dataclasses import replace

from host_agent.api.events import TurnEnded
from host_agent.features.plans import prompts, records
from host_agent.features.plans.driver import JUDGE, Driver
from host_agent.features.plans.host_phases import HostPhases, Lessons
from host_agent.features.plans.records import PLAN
from host_agent.harnesses.protocol import Input, Launch, Result
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.transaction import Store


def _recalling(prompt: Input, lessons: str) -> Input:
    return replace(prompt, text=f"{lessons}\n\n{prompt.text}".strip())


class Drafting(Observer):
    """A draft's turns. They run in the chat's own session, which knows what has been said."""

    def __init__(self, store: Store, memory: Lessons, observed: Observed) -> None:
        super().__init__(observed)
        self._store = store
        self._memory = memory

    async def equip(self, launch: Launch) -> Launch:
        return launch.instructed(prompts.DRAFTER)

    async def before(self, prompt: Input) -> Input:
        session = self.observed.session
        plan = await self._store.run(records.get, PLAN.of(session))
        if plan.turn != self.observed.turn.id:
            return prompt
        lessons = await self._memory.lessons(session, plan.goal)
        return _recalling(replace(prompt, text=prompts.draft(plan, prompt.text)), lessons)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        plan = await self._store.run(records.get, PLAN.of(self.observed.session))
        if plan.phase != "drafting" and ended.outcome == "done" and not ended.answer.strip():
            return ended.model_copy(update={"silent": True})  # the plan's own card says it all
        return ended


class Executing(Observer):
    """The turns of a plan's own sessions."""

    def __init__(
        self, store: Store, driver: Driver, phases: HostPhases, memory: Lessons, observed: Observed
    ) -> None:
        super().__init__(observed)
        self._store = store
        self._driver = driver
        self._phases = phases
        self._memory = memory

    async def equip(self, launch: Launch) -> Launch:
        judges = self.observed.session.label == JUDGE
        return launch.instructed(prompts.JUDGE if judges else prompts.WORKER)

    async def instead(self, launch: Launch) -> Result | None:
        turn = self.observed.turn
        if turn.origin == "agent":
            return None
        plan = await self._store.run(records.get, PLAN.of(self.observed.session))
        if plan.turn != turn.id:  # the plan has moved on while this turn was starting
            return Result()
        if (transition := await self._phases.do(plan, self.observed, launch)) is None:
            return None
        await self._store.run(self._driver.advance, plan.id, turn.id, transition)
        return Result()

    async def before(self, prompt: Input) -> Input:
        session = self.observed.session
        plan = await self._store.run(records.get, PLAN.of(session))
        if plan.phase != "replanning":
            return prompt
        return _recalling(prompt, await self._memory.lessons(session, plan.current.desc))

    async def after(self, ended: TurnEnded) -> TurnEnded:
        return ended.model_copy(update={"silent": True})
