"""Opens and ends teams, and creates, stops and archives their workers."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from host_agent.api.values import Actor, Mode, Setup
from host_agent.errors import ProblemError
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.attributes import DELEGATING, RUNS_ON, TEAM
from host_agent.features.teams.branches import Branches
from host_agent.features.teams.diffs import Diffs
from host_agent.features.teams.messaging import Messaging, require_running, withdraw
from host_agent.features.teams.model import Member, RemoteWorker, Team, Worker, new_id
from host_agent.features.teams.remote.hosts import Hosts
from host_agent.features.teams.settings import WithTeams
from host_agent.features.teams.tools.arguments import NewWorker
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.tools.tool import ToolError
from host_agent.workstation.offer import Offer

MOST_EVER = 100  # workers of one team, with the archived


@dataclass(frozen=True)
class Lifecycle:
    store: Store
    offer: Offer
    messaging: Messaging
    branches: Branches
    diffs: Diffs
    hosts: Hosts
    _creating: asyncio.Lock = field(default_factory=asyncio.Lock)

    def open(self, tx: Transaction, lead: SessionRecord, goal: str, by: Actor, cap: Mode) -> Team:
        """The lead's active team, which is new unless it has one."""
        if lead.parent:
            raise ProblemError("team_nested")
        if self.offer.harness(lead.harness).capabilities.takes_commands:
            raise ProblemError("team_needs_agent")
        last = records.team_of(tx, lead.id)
        if last and last.state == "active":
            return last
        if last and last.state == "closing":
            tables.teams.save(tx, last.ended())
            status.announce(tx, last.id)
        memory = last.memory if last else ""
        team = Team(lead=lead.id, goal=goal, actor=by, cap=cap, memory=memory)
        TEAM.set(tx, lead.id, team.id)
        DELEGATING.set(tx, lead.id, True)
        return tables.teams.save(tx, team)

    async def create_workers(self, by: Member, wanted: Sequence[NewWorker]) -> list[dict[str, str]]:
        """Creates and starts them one at a time. Returns what became of each."""
        outcomes = []
        for new in wanted:
            try:
                async with self._creating:
                    outcomes.append(await self._create_worker(by, new))
            except ToolError as error:
                outcomes.append({"label": new.label, "error": str(error)})
            except ProblemError as error:
                outcomes.append({"label": new.label, "error": str(ToolError.of(error.problem))})
        return outcomes

    def stop(self, tx: Transaction, team: Team, name: str) -> None:
        """Stops one worker, or with no name the whole team."""
        chosen = [records.named(tx, team.id, name)] if name else records.present(tx, team.id)
        for worker in chosen:
            self.messaging.stop(tx, worker.id)
        if not name:
            self.messaging.stop(tx, team.lead)
            tables.teams.amend(tx, team.id, retry_at=0)
        status.announce(tx, team.id)

    async def archive(self, team: Team, name: str) -> Worker:
        worker = await self.store.run(records.named, team.id, name)
        await self.store.run(self._archive, worker)
        await self._tidy(team, worker)
        await self.store.run(status.announce, team.id)
        return await self.store.run(tables.workers.one, worker.id)

    async def end(self, team: Team) -> None:
        """Closes the team and archives its workers in one transaction, then tidies up."""
        for worker in await self.store.run(self._close, team):
            await self._tidy(team, worker)
        team = await self.store.run(tables.teams.one, team.id)
        if team.base:
            with suppress(ProblemError):  # the final card is due even if git fails
                await self.branches.note_changes(team)  # a kill may have cut a merge's record off
                await self.branches.clear(team)
            with suppress(ProblemError):
                await self.diffs.note_team(team.id)
        await self.store.run(status.conclude, team.id)

    async def _create_worker(self, by: Member, new: NewWorker) -> dict[str, str]:
        lead = await self.store.run(sessions.get, by.team.lead)
        worker_id = new_id()
        remote = await self.hosts.placement(by.team.actor, lead, new, worker_id)
        session = await self.store.run(self._draft, by, new, worker_id, remote)
        placed = session.at(await self.branches.branch_off(by.team.id, session))
        try:
            return await self.store.run(self._register, by, new, placed, remote)
        except (ProblemError, ToolError):  # the team was stopped while git was at work
            await self.branches.remove_if_merged(by.team.id, placed)
            raise

    def _draft(
        self, tx: Transaction, by: Member, new: NewWorker, name: str, remote: RemoteWorker | None
    ) -> SessionRecord:
        """The worker's session, which has no folder yet and is not saved."""
        require_running(tx, by)
        team = tables.teams.one(tx, by.team.id)
        most = WithTeams.of(self.offer.settings).max_workers
        if len(records.present(tx, team.id)) >= most:
            raise ToolError(f"The team has its limit of {most} workers. Reuse or archive one.")
        if len(records.workers(tx, team.id)) >= MOST_EVER:
            raise ToolError(f"A team can have {MOST_EVER} workers in its life. Start another.")
        require_free(tx, team.id, new.label)
        lead = sessions.get(tx, team.lead)
        agent = new.agent or lead.harness
        if not remote:  # a peer has its own agents
            self._check_agent(agent)
        setup = Setup(
            project=lead.project,
            harness=lead.harness,
            mode=team.worker_mode,
            model=new.model,
            effort=new.effort,
            branch=f"{team.branch}-{new.label}-{name[:4]}",
        )
        session = self.offer.new_session(name, setup).under(lead.id, new.label)
        session = session.model_copy(update={"harness": agent})  # which only a peer may have
        return RUNS_ON.on(TEAM.on(session, team.id), remote.peer if remote else "")

    def _check_agent(self, agent: str) -> None:
        harness = self.offer.harness(agent)
        if harness.capabilities.takes_commands or not harness.installed:
            raise ToolError(f"{agent} cannot be a worker here. See get_workspace_info for agents.")

    def _register(
        self,
        tx: Transaction,
        by: Member,
        new: NewWorker,
        session: SessionRecord,
        remote: RemoteWorker | None,
    ) -> dict[str, str]:
        if tables.teams.one(tx, by.team.id).state != "active":  # it ended while git was at work
            raise ProblemError("no_team")
        sessions.save(tx, session)
        worker = Worker(id=session.id, team=by.team.id, label=new.label, role=new.role)
        tables.workers.add(tx, worker)
        if remote:
            tables.remote_workers.add(tx, remote)
        if tasked := bool(new.initial_task.strip()):
            self.messaging.direct(tx, by, worker, new.initial_task)
        else:
            status.announce(tx, by.team.id)
        state = "task dispatched" if tasked else "idle"
        return {"label": worker.label, "worker_id": worker.id, "state": state}

    def _archive(self, tx: Transaction, worker: Worker) -> None:
        tables.workers.amend(tx, worker.id, state="archived")
        self.messaging.stop(tx, worker.id)
        self.messaging.release(tx, worker.id)
        status.announce(tx, worker.team)

    def _close(self, tx: Transaction, team: Team) -> list[Worker]:
        if tables.teams.one(tx, team.id).state != "active":
            raise ProblemError("no_team")
        status.focus(tx, team.id, "")
        tables.teams.save(tx, tables.teams.one(tx, team.id).closing())
        DELEGATING.set(tx, team.lead, False)
        for worker in (leaving := records.present(tx, team.id)):
            self._archive(tx, worker)
        for turn in status.queue_of(tx, team.lead):
            if turn.sender:
                withdraw(tx, turn)
        return leaving

    async def _tidy(self, team: Team, worker: Worker) -> None:
        await status.until_idle(self.store, worker.id)
        with suppress(ProblemError):  # the final card then lists no files for it
            await self.diffs.note_worker(worker.id)
        if await self.store.run(turns.unfinished, worker.id):  # more work may yet arrive
            return
        session = await self.store.run(sessions.get, worker.id)
        with suppress(ProblemError):  # git fails: the worktree stays
            if await self.branches.remove_if_merged(team.id, session):
                await self.store.run(tables.workers.amend, worker.id, kept=False)


def require_free(tx: Transaction, team_id: str, label: str) -> None:
    if any(label in (each.label, each.id) for each in records.workers(tx, team_id)):
        raise ToolError(f"The label {label} is taken in this team. Choose another.")
