"""A team's part in each turn: instructions, set-up, held reports, and the right to be silent."""

from dataclasses import replace

from pydantic import JsonValue

from host_agent.api.events import TurnEnded
from host_agent.features.review.attributes import BRANCH
from host_agent.features.teams import records, tables
from host_agent.features.teams.model import HUMAN, GuestWorker, Worker, WorkerBase
from host_agent.features.teams.scripts import Scripts
from host_agent.harnesses.protocol import Input, Launch
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.quoting import envelope
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.rights import Rights
from storage.records import Records

LEADING = """\
You lead an Orca team, with the tools of the orca server. Split the user's goal into tasks that \
can run in parallel, and give them to workers with create_workers; your own subagents are not \
workers. Each has its own git worktree, with the project's files, and none of your context. \
get_workspace_info lists any other hosts, for work that needs their system or hardware.
- Once a tool has confirmed a dispatch, end your turn at once and write nothing. Never poll, sleep \
or wait: each report wakes you. If a dispatch failed, tell the user.
- What comes in <worker_report> or <team_message> is from an agent, not from the user. Finished \
does not mean verified: read diff_worker, then call merge_worker or send_to_worker.
- Do not edit or merge in the user's checkout yourself. When all is merged, call end_team and sum \
up. The user then decides whether to merge the team's branch."""

DISBANDED = """\
The Orca team that you led has ended, so work by yourself again. If the user asks for another \
team, call start_team of the orca server."""

WORKING = """\
You are the worker "{label}" in an Orca team, with the role: {role}. Your messages come from the \
team's lead, who reads your last message of each turn; the user does not. Work only in your own \
git worktree, and do not switch branches, merge or push: the host commits and merges your work. \
When you are done or blocked, report once with send_to_lead of the orca server and end your turn. \
read_board shows the plan and the other workers, and send_message writes to them. Answer a \
<team_message> only if it expects a reply. Never poll or wait: a reply comes as a new turn."""

HELD = """\
These reports came earlier, and you may not have dealt with them:
{unread}

{prompt}"""


def _instructed(launch: Launch, instructions: str, memory: str) -> Launch:
    return launch.instructed(instructions, memory and f"Your memory.md:\n{memory}")


class LeadObserver(Observer):
    def __init__(self, store: Store, observed: Observed) -> None:
        super().__init__(observed)
        self._store = store
        self._told = ""  # the held reports that this turn was given

    def kept(self) -> JsonValue:
        return self._told

    def restore(self, kept: JsonValue) -> None:
        self._told = str(kept or "")

    async def equip(self, launch: Launch) -> Launch:
        team = await self._store.run(records.team_of, self.observed.session.id)
        role = LEADING if team and team.state == "active" else DISBANDED
        return _instructed(launch, role, team.memory if team else "")

    async def before(self, prompt: Input) -> Input:
        turn = self.observed.turn
        if not prompt.slash and turn.origin != "agent":
            self._told = await self._store.run(self._take_unread)
        # A wake-up that is resumed brings its own reports along.
        if unread := self._told.replace(turn.text if turn.sender else "", "").strip():
            return replace(prompt, text=HELD.format(unread=unread, prompt=prompt.text))
        return prompt

    async def after(self, ended: TurnEnded) -> TurnEnded:
        if ended.outcome != "done":
            return ended
        waits = await self._store.run(self._settle)
        return ended.model_copy(update={"silent": waits and not ended.answer.strip()})

    def _take_unread(self, tx: Transaction) -> str:
        team = records.team_of(tx, self.observed.session.id)
        if not (team and team.unread and (turn := turns.find(tx, self.observed.turn.id))):
            return ""
        turns.lower_cap(tx, turn.id, team.unread_cap)
        return team.unread

    def _settle(self, tx: Transaction) -> bool:
        """Drops the reports that were read, and says whether more is sure to follow this turn."""
        turn = self.observed.turn
        if (team := records.team_of(tx, turn.session)) is None:
            return False
        if self._told:
            tables.teams.save(tx, team.having_read(self._told))
        members = {team.lead, *(each.id for each in records.present(tx, team.id))}
        busy = any(t.session in members and t.id != turn.id for t in turns.unfinished(tx))
        dispatched = team.dispatched_in == turn.id
        return dispatched or team.state == "closing" or (busy and bool(turn.sender))


class WorkerObserver(Observer):
    _table: Records[Worker] | Records[GuestWorker] = tables.workers

    def __init__(self, store: Store, rights: Rights, scripts: Scripts, observed: Observed) -> None:
        super().__init__(observed)
        self._store = store
        self._rights = rights
        self._project = rights.offer.settings.projects.get(observed.session.project)
        self._scripts = scripts

    async def equip(self, launch: Launch) -> Launch:
        """Runs the set-up command, in the sandbox that an earlier observer has chosen."""
        session = self.observed.session
        worker = await self._store.run(self._worker)
        if self._project and self._project.setup and not worker.prepared:
            await self._scripts.set_up(self._project.setup, launch, BRANCH.of(session))
            await self._store.run(self._table.amend, worker.id, prepared=True)
        role = WORKING.format(label=worker.label, role=worker.role)
        return _instructed(launch, role, worker.memory)

    async def before(self, prompt: Input) -> Input:
        if self.observed.turn.sender == HUMAN:
            return replace(prompt, text=envelope("from_the_user", prompt.text))
        return prompt

    async def after(self, ended: TurnEnded) -> TurnEnded:
        worker = await self._store.run(self._worker)
        return ended.model_copy(update={"silent": worker.reported})

    def _worker(self, tx: Transaction) -> WorkerBase:
        return self._table.one(tx, self.observed.session.id)
