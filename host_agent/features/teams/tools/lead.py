"""The lead's tools that create and archive workers, and review and merge their work."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from host_agent.api.values import Action
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.diffs import Diffs
from host_agent.features.teams.lifecycle import Lifecycle
from host_agent.features.teams.members import Members
from host_agent.features.teams.merging import Merger
from host_agent.features.teams.observers import LEADING
from host_agent.features.teams.remote.hosts import Hosts
from host_agent.features.teams.scripts import Scripts
from host_agent.features.teams.tools import arguments as takes
from host_agent.features.teams.tools import workers
from host_agent.harnesses.protocol import Launch
from host_agent.sessions.gate import Gate, mode_of, session_mode
from host_agent.sessions.observers import Observe, Observed
from host_agent.store import sessions
from host_agent.store.transaction import Transaction
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, ToolError
from host_agent.workstation.settings import ProjectSettings

LONGEST_DIFF = 40_000  # characters


@dataclass(frozen=True)
class LifecycleTools:
    members: Members
    lifecycle: Lifecycle
    hosts: Hosts
    _listing: asyncio.Lock = field(default_factory=asyncio.Lock)  # listing may start a process

    def tools(self) -> list[AnyTool]:
        team = self.get_workspace_info, self.start_team, self.end_team
        staff = self.create_worker, self.create_workers, self.archive_worker
        return [self.members.lead_tool(t) for t in (*team, *staff, self.list_available_models)]

    async def get_workspace_info(self, caller: Caller, asked: takes.NoArguments) -> object:
        """The team, its branch and check, and the agents and other hosts for its workers."""
        by = await self.members.calling(caller)
        others = await self.hosts.eligible(by.team.actor)
        here = await self.members.store.run(workers.workspace, self.members.rights.offer, by)
        return here | {"other_hosts": others}

    async def start_team(self, caller: Caller, asked: takes.TeamOptions) -> str:
        """Open a new team after end_team, or set the mode of the workers you create next."""

        def start(tx: Transaction) -> None:
            turn, project = caller.observed.turn, caller.observed.session.project
            cap = self.members.rights.cap(tx, turn.actor, project)
            last = records.team_of(tx, turn.session)
            goal = last.goal if last and turn.sender else turn.text
            self.lifecycle.open(tx, sessions.get(tx, turn.session), goal, turn.actor, cap)
            team = self.members.agent(tx, caller).team
            tables.teams.amend(tx, team.id, worker_mode=asked.worker_permission_mode)

        await self.members.store.run(start)
        return f"The team is open. {LEADING}"  # this turn may have begun without them

    async def end_team(self, caller: Caller, asked: takes.NoArguments) -> object:
        """Archive every worker, and offer the user the team's branch to merge. Merge first."""
        team = (await self.members.calling(caller)).team
        await self.lifecycle.end(team)
        view = await self.members.store.run(status.team_view, team.id)
        return {
            "next": "Sum up for the user, who gets a card with Merge when your turn ends.",
            "unmerged_and_kept": [w.branch for w in view.workers if w.has_work_left],
            "still_on_other_hosts": {w.label: w.host for w in view.workers if w.left_on},
        }

    async def create_worker(self, caller: Caller, asked: takes.NewWorker) -> object:
        """Create a worker in a git worktree of its own, and give it its first task."""
        return await self.create_workers(caller, takes.NewWorkers(workers=[asked]))

    async def create_workers(self, caller: Caller, asked: takes.NewWorkers) -> object:
        """Create several workers that run in parallel. Says what became of each."""
        by = await self.members.calling(caller)
        outcomes = await self.lifecycle.create_workers(by, asked.workers)
        if all("error" in each for each in outcomes):
            raise ToolError("\n".join(f"{each['label']}: {each['error']}" for each in outcomes))
        return outcomes

    async def archive_worker(self, caller: Caller, asked: takes.OfWorker) -> str:
        """Retire a worker, to free its place. Work that is not merged is kept."""
        by = await self.members.calling(caller)
        worker = await self.lifecycle.archive(by.team, asked.worker_id)
        return "Archived." + " Its worktree is kept." * worker.kept

    async def list_available_models(self, caller: Caller, asked: takes.OfAgent) -> object:
        """The models and efforts of an agent, by default of your own."""
        agent, actor = asked.agent or caller.observed.session.harness, caller.observed.turn.actor
        if (models := await self.hosts.models(asked.host, actor, agent)) is None:
            async with self._listing:
                models = await self.members.rights.offer.harness(agent).models(caller.folder)
        return [model.model_dump() for model in models]


@dataclass(frozen=True)
class ReviewTools:
    members: Members
    diffs: Diffs
    merger: Merger
    scripts: Scripts
    confine: Sequence[Observe]  # the observers that put a launch in the sandbox

    def tools(self) -> list[AnyTool]:
        return [self.members.lead_tool(self.diff_worker), self.members.lead_tool(self.merge_worker)]

    async def diff_worker(self, caller: Caller, asked: takes.OfWorker) -> str:
        """A worker's changes that the team's branch lacks, committed or not.

        Of one on another host, as they were at its last report.
        """
        team = (await self.members.calling(caller)).team
        worker = await self.members.store.run(records.named, team.id, asked.worker_id)
        patch = await self.diffs.unmerged_patch(team, worker)
        patch = self.members.store.redactor.text(patch)  # before a cut can halve a secret
        if len(patch) > LONGEST_DIFF:
            return f"{patch[:LONGEST_DIFF]}\n[Cut. Ask the worker about the rest.]"
        return patch or "It has changed nothing."

    async def merge_worker(self, caller: Caller, asked: takes.OfWorker) -> str:
        """Commit a worker's work and merge it into the team's branch, if the result passes the
        project's check. A conflict or a failure goes back to the worker by itself.
        """
        observed, settings = caller.observed, self.members.rights.offer.settings
        by = await self.members.calling(caller)
        if await mode_of(self.members.store, settings, observed.turn) == "plan":
            raise ToolError("Nothing is merged in plan mode.")
        self.members.rights.offer.check_project(observed.session.project)
        project = settings.projects[observed.session.project]

        async def check(folder: Path) -> str | None:
            if not project.check.strip():
                return None
            launch = Launch(folder)
            for observe in self.confine:
                launch = await observe(observed).equip(launch)
            await self._permit_unconfined(project, observed, launch)
            run = self.scripts.failure_of
            return await run(project.setup, launch) or await run(project.check, launch)

        return await self.merger.merge(by, asked.worker_id, check)

    async def _permit_unconfined(
        self, project: ProjectSettings, observed: Observed, launch: Launch
    ) -> None:
        """The check runs what workers wrote unasked, so a person decides if it has no sandbox."""
        store, offer = self.members.store, self.members.rights.offer
        mode = await store.run(session_mode, offer.settings, observed.session)
        if mode != "confined" or launch.sandbox or project.sandbox is False:
            return
        command = " && ".join(filter(None, (project.setup.strip(), project.check.strip())))
        action = Action(kind="command", tool="check", target=str(launch.folder), detail=command)
        gate = Gate(store, offer, observed.turn, observed.session.project)
        if denial := await gate.permit(action):
            raise ToolError(f"Not merged, since the check could not run. {denial.for_agent()}")
