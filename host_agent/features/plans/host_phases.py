"""The phases that the host does itself, each in a turn of the plan's session."""

from dataclasses import dataclass
from functools import partial
from typing import Protocol

from host_agent.api.events import ApprovalAsked, ToolCalled, ToolFinished
from host_agent.api.values import Action, Problem, Proposal
from host_agent.errors import ProblemError
from host_agent.features.plans import checkpoints, machine, prompts
from host_agent.features.plans.machine import Transition
from host_agent.features.plans.model import Plan
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.checks.observation import observe
from host_agent.features.review.checks.syntax import check_syntax
from host_agent.features.review.git import patches
from host_agent.features.review.worktrees.placement import Placement
from host_agent.features.review.worktrees.setup import running_setup
from host_agent.harnesses.protocol import Launch
from host_agent.sessions import scripts
from host_agent.sessions.asking import PendingRequest
from host_agent.sessions.gate import Gate
from host_agent.sessions.observers import Observed
from host_agent.store import turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store
from host_agent.system.processes import Spawner
from host_agent.workstation.offer import Offer


class Lessons(Protocol):
    """Where plans keep what their rollbacks taught. Neither method raises."""

    async def lessons(self, session: SessionRecord, about: str) -> str:
        """Those that bear on a task, framed as untrusted history, if there are any."""

    async def learn(self, session: SessionRecord, lesson: str) -> None: ...


@dataclass(frozen=True)
class HostPhases:
    """Each phase returns the plan's next transition. A `ProblemError` pauses the plan."""

    store: Store
    offer: Offer
    placement: Placement
    spawner: Spawner
    memory: Lessons

    async def do(self, plan: Plan, observed: Observed, launch: Launch) -> Transition | None:
        """Does the plan's present phase. None if that is an agent's."""
        if plan.phase in ("checking", "replanning"):  # what may follow a check that was cut off
            await checkpoints.recover(await self.placement.current(observed.session), plan)
        match plan.phase:
            case "approving":
                return await self._approve(plan, observed)
            case "preparing":
                return await self._prepare(observed, launch)
            case "checking":
                return await self._check(plan, observed, launch)
            case "rolling_back":
                return await self._roll_back(plan, observed.session)
        return None

    async def _approve(self, plan: Plan, observed: Observed) -> Transition:
        """Asks a person, in every mode: this is where they say what counts as done."""
        settings, proposal = self.offer.settings, plan.proposal()
        asked = ApprovalAsked(
            request="",
            action=Action(kind="plan", tool="submit_plan", detail=_in_markdown(proposal)),
            plan=proposal,
            seconds=settings.approval_hours * 3600,
        )
        asking = PendingRequest(self.store, observed.turn)
        settled = await asking.ask(asked, settings.reminder_minutes * 60)
        match settled.settlement:
            case "allowed":
                return machine.allowed
            case "denied":
                return partial(machine.denied, reason=settled.reason)
        return partial(machine.paused, problem=Problem(code="plan_unanswered"))

    async def _prepare(self, observed: Observed, launch: Launch) -> Transition:
        self.offer.check_project(observed.session.project)
        setup = self.offer.settings.projects[observed.session.project].setup
        async with running_setup(self.placement.spawner, launch, BRANCH.of(observed.session)):
            if setup.strip() and (failure := await self._run("setup", setup, observed, launch)):
                raise ProblemError("setup_failed", failure)
        return machine.prepared

    async def _check(self, plan: Plan, observed: Observed, launch: Launch) -> Transition:
        worktree = await self.placement.current(observed.session)
        commit = await checkpoints.commit_step(worktree, plan)
        changed = await checkpoints.changed_files(worktree, plan.checkpoint, commit)
        if broken := await check_syntax(worktree.root, changed):
            return partial(machine.failed, observation=self.store.redactor.text(broken.text))
        if command := plan.current.verify:
            await self._permit(command, observed, launch)
            async with checkpoints.verifying(worktree, plan, commit):
                failure = await self._run("verify", command, observed, launch)
            if failure:
                return partial(machine.failed, observation=failure)
        changes = await patches.changes(worktree, plan.base, commit)
        return partial(machine.checks_passed, commit=commit, changes=changes)

    async def _roll_back(self, plan: Plan, session: SessionRecord) -> Transition:
        await checkpoints.roll_back(await self.placement.current(session), plan)
        lesson = self.store.redactor.text(prompts.lesson(plan))
        await self.memory.learn(session, lesson)
        return partial(machine.rolled_back, lesson=lesson)

    async def _permit(self, command: str, observed: Observed, launch: Launch) -> None:
        gate = Gate(self.store, self.offer, observed.turn, observed.session.project)
        gate.launched(launch)
        action = Action(kind="command", tool="verify", target=str(launch.folder), detail=command)
        if denial := await gate.permit(action, approved=True):
            if denial.cause == "forbidden":
                raise ProblemError("plan_check_forbidden", command, rule=denial.reason)
            if denial.cause == "read_only":
                raise ProblemError("plan_read_only")
            raise ProblemError("plan_check_refused", f"{command}\n{denial.reason}")

    async def _run(self, name: str, command: str, observed: Observed, launch: Launch) -> str:
        """Runs a command, and returns how it failed, if it did."""
        called = ToolCalled(call=name, tool=name, summary=command)
        await self.store.run(turns.note, observed.turn, called)
        ran = await scripts.run_script(self.spawner, command, launch)
        await self.store.run(turns.note, observed.turn, ToolFinished(call=name, ok=ran.code == 0))
        if ran.code == 0:
            return ""
        seen = observe(ran.code or 1, self.store.redactor.text(ran.output)).text
        return seen if ran.code else f"It was ended after {scripts.SECONDS // 60} minutes.\n{seen}"


def _in_markdown(proposal: Proposal) -> str:
    parts = [proposal.goal]
    for number, step in enumerate(proposal.steps, 1):
        parts += f"## {number}", step.desc, f"→ {step.expected}"
        parts += ["\n".join(f"    {line}" for line in step.verify.split("\n"))] * bool(step.verify)
    return "\n\n".join(parts)
