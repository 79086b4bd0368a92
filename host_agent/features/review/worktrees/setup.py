"""Runs the project's `setup` before the first turn in a session's worktree."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from host_agent.api.events import Event, Noticed, ToolCalled, ToolFinished
from host_agent.api.values import Problem
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.git import locate
from host_agent.features.review.worktrees.contents import copying, hooks, metadata
from host_agent.features.review.worktrees.placement import Placement
from host_agent.harnesses.protocol import Launch
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.scripts import run_script
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store
from host_agent.system.processes import Spawner


@asynccontextmanager
async def running_setup(spawner: Spawner, launch: Launch, branch: str) -> AsyncIterator[None]:
    """Encloses the project's `setup`, so that what it writes is not taken for the agent's work.

    `spawner` has to be the placement's: git may run a program that `setup` has named to it.
    """
    if not (worktree := await locate(spawner, launch.folder)):
        yield
        return
    with copying.host_writing(worktree, branch):
        yield
    changed = tuple(path for _, path in await worktree.status())
    with metadata.editing(worktree, branch) as meta:
        meta.generated = changed


class ProjectSetup(Observer):
    """Runs it. This comes after the sandbox, so that the command is confined as the agent is."""

    def __init__(
        self, store: Store, placement: Placement, spawner: Spawner, observed: Observed
    ) -> None:
        super().__init__(observed)
        self._store = store
        self._placement = placement
        self._spawner = spawner

    async def equip(self, launch: Launch) -> Launch:
        session = self.observed.session
        project = self._placement.offer.settings.projects.get(session.project)
        # A worker and a plan run it themselves, since for them its failure ends the work.
        if session.parent or not (project and project.setup.strip()):
            return launch
        session = await self._store.run(sessions.get, session.id)  # it may just have been moved
        if not (branch := BRANCH.of(session)):
            return launch
        worktree = await self._placement.current(session)
        if metadata.read(worktree, branch).prepared:
            return launch
        redact = self._store.redactor.text
        await self._note(ToolCalled(call="setup", tool="setup", summary=redact(project.setup)))
        async with running_setup(self._placement.spawner, launch, branch):
            ran = await run_script(self._spawner, project.setup, launch)
        with metadata.editing(worktree, branch) as meta:
            meta.prepared = True
        await self._note(ToolFinished(call="setup", ok=ran.code == 0))
        if ran.code != 0:  # the turn goes on: mending this may be the very task
            detail = hooks.last_lines(redact(ran.output.strip()))
            await self._note(Noticed(problem=Problem(code="setup_failed", detail=detail)))
        return launch

    async def _note(self, event: Event) -> None:
        await self._store.run(turns.note, self.observed.turn, event)
