"""Plan mode, the same on every harness, and the refusal of one that the gate cannot hold back."""

from dataclasses import replace

from host_agent.api.events import TurnEnded
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Input, Launch, Report, ToolCall
from host_agent.sessions.gate import mode_of
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.transaction import Store
from host_agent.workstation.offer import Offer

PLAN_MODE = """\
{prompt}

<plan_mode>
This turn is in plan mode. You may read, search and run simple read-only commands; anything else \
will be refused. End your turn on a plan that the user can accept from a phone: what you would \
change, in which files, and how you would check it. Write it as your last message, not with a tool \
or in a file. A later message without this note is not in plan mode.
</plan_mode>"""


class PlanMode(Observer):
    def __init__(self, store: Store, offer: Offer, observed: Observed) -> None:
        super().__init__(observed)
        self._store = store
        self._settings = offer.settings

    async def equip(self, launch: Launch) -> Launch:
        harness, name = self.observed.harness, self.observed.session.project
        project = self._settings.projects.get(name)
        if not harness.capabilities.gates_everything:
            if project and (project.ask or project.deny or project.approvals):
                raise ProblemError("ungated_rules", agent=harness.title, project=name)
            if await self._in_plan_mode():
                raise ProblemError("ungated_plan", agent=harness.title)
        return launch

    async def before(self, prompt: Input) -> Input:
        if await self._plans():
            return replace(prompt, text=PLAN_MODE.format(prompt=prompt.text))
        return prompt

    async def saw(self, report: Report) -> None:
        """The mode may have changed to `plan` since the turn began."""
        harness = self.observed.harness
        ungated_call = isinstance(report, ToolCall) and not harness.capabilities.gates_everything
        if ungated_call and await self._in_plan_mode():
            self.observed.stop(Problem(code="ungated_plan", values={"agent": harness.title}))

    async def after(self, ended: TurnEnded) -> TurnEnded:
        if ended.outcome == "done" and ended.answer.strip() and await self._plans():
            return ended.model_copy(update={"plan": True})
        return ended

    async def _plans(self) -> bool:
        """A command has to arrive as it was typed, and its output is no plan."""
        # A turn that the host itself holds to reading has been told what to do instead.
        held = self.observed.turn.cap == "plan"
        return not (self.observed.is_command or held) and await self._in_plan_mode()

    async def _in_plan_mode(self) -> bool:
        return await mode_of(self._store, self._settings, self.observed.turn) == "plan"
