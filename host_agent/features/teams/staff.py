"""A team's life and its workers': what the lead's tools and the chat's buttons both call."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from host_agent.api.values import Actor, Mode, Setup
from host_agent.errors import ProblemError
from host_agent.features.teams import records, roster
from host_agent.features.teams.arguments import Hire
from host_agent.features.teams.attributes import RUNS_ON, TEAM
from host_agent.features.teams.model import Away, Member, Team, Worker, new_id
from host_agent.features.teams.post import Post, require_at_work, withdraw
from host_agent.features.teams.remote.hosts import Hosts
from host_agent.features.teams.settings import WithTeams
from host_agent.features.teams.work import Work
from host_agent.features.teams.workshop import Workshop
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.tools.tool import ToolError
from host_agent.workstation.offer import Offer

MOST_EVER = 100  # workers of one team, with the archived


class Staff:
    def __init__(
        self, store: Store, offer: Offer, post: Post, workshop: Workshop, work: Work, hosts: Hosts
    ) -> None:
        self._store = store
        self._offer = offer
        self._post = post
        self._workshop = workshop
        self._work = work
        self._hosts = hosts
        self._hiring = asyncio.Lock()

    def open(self, tx: Transaction, lead: SessionRecord, goal: str, by: Actor, cap: Mode) -> Team:
        """The lead's active team, which is new unless it has one."""
        if lead.parent:
            raise ProblemError("team_nested")
        if self._offer.harness(lead.harness).capabilities.takes_commands:
            raise ProblemError("team_needs_agent")
        last = records.team_of(tx, lead.id)
        if last and last.state == "active":
            return last
        if last and last.state == "closing":
            records.change_team(tx, last.id, state="ended")
            roster.announce(tx, last.id)
        memory = last.memory if last else ""
        team = Team(lead=lead.id, goal=goal, actor=by, cap=cap, memory=memory)
        TEAM.set(tx, lead.id, team.id)
        return records.save_team(tx, team)

    async def hire(self, by: Member, hires: Sequence[Hire]) -> list[dict[str, str]]:
        """One at a time, each starting as soon as it is made. Returns what became of each."""
        outcomes = []
        for hire in hires:
            try:
                async with self._hiring:
                    outcomes.append(await self._hire(by, hire))
            except ToolError as error:
                outcomes.append({"label": hire.label, "error": str(error)})
            except ProblemError as error:
                outcomes.append({"label": hire.label, "error": str(ToolError.of(error.problem))})
        return outcomes

    def stop(self, tx: Transaction, team: Team, name: str) -> None:
        """One worker, or with no name the whole team."""
        chosen = [records.named(tx, team.id, name)] if name else records.present(tx, team.id)
        for worker in chosen:
            self._post.stop(tx, worker.id)
        if not name:
            self._post.stop(tx, team.lead)
            records.change_team(tx, team.id, retry_at=None)
        roster.announce(tx, team.id)

    async def archive(self, team: Team, name: str) -> Worker:
        worker = await self._store.run(records.named, team.id, name)
        await self._store.run(self._archive, worker)
        await self._tidy(team, worker)
        await self._store.run(roster.announce, team.id)
        return await self._store.run(records.worker, worker.id)

    async def end(self, team: Team) -> None:
        """Every worker is archived in the transaction that closes the team."""
        for worker in await self._store.run(self._close, team):
            await self._tidy(team, worker)
        team = await self._store.run(records.team, team.id)
        if team.base:
            with suppress(ProblemError):  # the final card is due even if git fails
                await self._workshop.take_stock(team)  # a kill may have cut a merge's record off
                await self._workshop.clear(team)
            with suppress(ProblemError):
                await self._work.note_team(team.id)
        await self._store.run(roster.conclude, team.id)

    async def _hire(self, by: Member, hire: Hire) -> dict[str, str]:
        lead = await self._store.run(sessions.get, by.team.lead)
        away = await self._hosts.posting(by.team.actor, lead, hire)
        session = await self._store.run(self._draft, by, hire, away)
        folder = await self._workshop.branch_off(by.team.id, session)
        placed = session.at(folder)
        try:
            return await self._store.run(self._enrol, by, hire, placed, away)
        except (ProblemError, ToolError):  # the team was stopped while git was at work
            await self._workshop.remove_if_merged(by.team.id, placed)
            raise

    def _draft(self, tx: Transaction, by: Member, hire: Hire, away: Away | None) -> SessionRecord:
        require_at_work(tx, by)
        team, most = records.team(tx, by.team.id), WithTeams.of(self._offer.settings).max_workers
        if len(records.present(tx, team.id)) >= most:
            raise ToolError(f"The team has its limit of {most} workers. Reuse or archive one.")
        if len(records.workers(tx, team.id)) >= MOST_EVER:
            raise ToolError(f"A team can have {MOST_EVER} workers in its life. Start another.")
        require_free(tx, team.id, hire.label)
        lead = sessions.get(tx, team.lead)
        agent = hire.agent or lead.harness
        if not away:  # a peer has its own
            self._check_agent(agent)
        setup = Setup(
            project=lead.project,
            harness=lead.harness,
            mode=team.worker_mode,
            model=hire.model,
            effort=hire.effort,
            branch=f"{team.branch}-{hire.label}-{(worker_id := new_id())[:4]}",
        )
        session = self._offer.new_session(worker_id, setup).under(lead.id, hire.label)
        session = session.model_copy(update={"harness": agent})  # which only a peer may have
        return RUNS_ON.on(TEAM.on(session, team.id), away.peer if away else "")

    def _check_agent(self, agent: str) -> None:
        harness = self._offer.harness(agent)
        if harness.capabilities.takes_commands or not harness.installed:
            raise ToolError(f"{agent} cannot be a worker here. See get_workspace_info for agents.")

    def _enrol(
        self, tx: Transaction, by: Member, hire: Hire, session: SessionRecord, away: Away | None
    ) -> dict[str, str]:
        if records.team(tx, by.team.id).state != "active":  # it ended while git was at work
            raise ProblemError("no_team")
        sessions.save(tx, session)
        worker = Worker(id=session.id, team=by.team.id, label=hire.label, role=hire.role, away=away)
        records.add_worker(tx, worker)
        if tasked := bool(hire.initial_task.strip()):
            self._post.direct(tx, by, worker, hire.initial_task)
        else:
            roster.announce(tx, by.team.id)
        state = "task dispatched" if tasked else "idle"
        return {"label": worker.label, "worker_id": worker.id, "state": state}

    def _archive(self, tx: Transaction, worker: Worker) -> None:
        records.change_worker(tx, worker.id, state="archived")
        self._post.stop(tx, worker.id)
        self._post.release(tx, worker.id)
        roster.announce(tx, worker.team)

    def _close(self, tx: Transaction, team: Team) -> list[Worker]:
        if records.team(tx, team.id).state != "active":
            raise ProblemError("no_team")
        roster.focus(tx, team.id, "")
        records.change_team(tx, team.id, state="closing", unread="")
        for worker in (leaving := records.present(tx, team.id)):
            self._archive(tx, worker)
        for turn in roster.queue_of(tx, team.lead):
            if turn.sender:
                withdraw(tx, turn)
        return leaving

    async def _tidy(self, team: Team, worker: Worker) -> None:
        await roster.until_idle(self._store, worker.id)
        with suppress(ProblemError):  # the final card then lists no files for it
            await self._work.note_worker(team, worker.id)
        if await self._store.run(turns.unfinished, worker.id):  # more work may yet arrive
            return
        session = await self._store.run(sessions.get, worker.id)
        with suppress(ProblemError):  # git fails: the worktree stays
            if await self._workshop.remove_if_merged(team.id, session):
                await self._store.run(records.change_worker, worker.id, kept=False)


def require_free(tx: Transaction, team_id: str, label: str) -> None:
    if any(label in (each.label, each.id) for each in records.workers(tx, team_id)):
        raise ToolError(f"The label {label} is taken in this team. Choose another.")
