"""Decides which of a remote worker's turns go out, and applies the updates that come back."""

from dataclasses import dataclass, replace

from pydantic import ValidationError

from host_agent.api.events import Noticed, ToolCalled, TurnEnded, TurnStarted
from host_agent.api.remote_workers import Assignment, Called, Profile, Sync, Update, common_mode
from host_agent.api.team import Presence
from host_agent.api.values import Mode, Problem
from host_agent.features.guard.breaker import Level
from host_agent.features.teams import status, tables
from host_agent.features.teams.members import Members
from host_agent.features.teams.messaging import Messaging, host_notice
from host_agent.features.teams.peering import our_turn
from host_agent.features.teams.progress import follow
from host_agent.features.teams.tools import catalogue
from host_agent.features.usage import remote as spending
from host_agent.features.usage.settings import WithBudgets
from host_agent.policy import lowest
from host_agent.sessions.gate import session_mode
from host_agent.store import sessions, turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord
from host_agent.tools.tool import ToolError
from host_agent.workstation.settings import WorkstationSettings

STRANDED = """\
Not all of {label}'s work could be brought from {host}, so diff_worker and merge_worker lack some. \
It is kept there, and is tried again when {label} next reports.
{why}"""
UNDELIVERED = "{label} called {tool} while the workstations were apart, and it was refused. {why}"


@dataclass(frozen=True)
class RemoteTurns:
    settings: WorkstationSettings
    members: Members
    messaging: Messaging

    def profile(self, tx: Transaction, worker_id: str) -> Profile:
        worker, session = tables.workers.one(tx, worker_id), sessions.get(tx, worker_id)
        mode = session_mode(tx, self.settings, session)
        return Profile(
            label=worker.label,
            role=worker.role,
            memory=worker.memory,
            mode=common_mode(mode),
            confined=mode == "confined",
            resting=worker.state in ("idle", "archived"),
        )

    def wanted(self, tx: Transaction, worker: str, *, files_sent: bool) -> Sync:
        """Hands over what steers, or the next turn once the files for it have been sent.

        The rest of the queue stays here, where the lead can still change it.
        """
        queue, out = status.queue_of(tx, worker), status.under_way(tx, worker)
        for turn in [each for each in queue if each.steers] if out else queue[: int(files_sent)]:
            if spent := self._budget(tx, turn, Level.STOPPED):
                self._end(tx, turn, TurnEnded(outcome="failed", problem=spent))
            else:
                turns.dispatch(tx, turn)
        facts = {"id", "text", "sender", "cap", "steers"}
        assignments = tuple(
            Assignment(**turn.model_dump(include=facts), stopping=turn.state == "stopping")
            for turn in status.under_way(tx, worker)
        )
        heard, profile = tables.remote_workers.one(tx, worker).heard, self.profile(tx, worker)
        return Sync(worker=worker, charter=profile, assignments=assignments, heard=heard)

    def apply(self, tx: Transaction, worker: str, update: Update) -> object:
        """Applies an update, and returns the answer if it is a call. A refused one raises."""
        tables.remote_workers.amend(tx, worker, heard=update.number)
        turn, event = self._turn(tx, worker, update), update.event
        if isinstance(event, Called):
            return self._call(tx, turn, event)
        if turn and update.usage:
            spending.book(tx, turn, update.usage)
        if turn is None or turn.state not in ("running", "stopping"):
            return None
        if isinstance(event, TurnEnded):
            self._end(tx, turn, self._explained(tx, turn, event))
            return None
        # Progress is noted but not journalled: the gateway has it from the peer.
        follow(self.messaging, tx, worker, turn.id, event)
        if isinstance(event, ToolCalled):  # an answer that is paid for is delivered
            self._enforce_budget(tx, turn)
        return None

    def refused(self, tx: Transaction, worker: str, update: Update, why: str) -> None:
        """Notes a refused call, and tells the lead if the worker no longer waits for it."""
        tables.remote_workers.amend(tx, worker, heard=update.number)
        if isinstance(call := update.event, Called) and not call.awaited:
            self._notify(tx, worker, UNDELIVERED, tool=call.tool[:40], why=why)

    def collected(self, tx: Transaction, worker: str, shortfall: str) -> None:
        if shortfall and not tables.remote_workers.one(tx, worker).stranded:
            self._notify(tx, worker, STRANDED, why=shortfall)
        tables.remote_workers.amend(tx, worker, stranded=bool(shortfall))

    def fail(self, tx: Transaction, worker: str, problem: Problem) -> bool:
        """Ends the turns that are out, or else the next. Returns whether there was any."""
        if out := status.under_way(tx, worker):
            tables.remote_workers.amend(tx, worker, stranded=True)
        for turn in (failing := out or status.queue_of(tx, worker)[:1]):
            self._end(tx, turn, TurnEnded(outcome="failed", problem=problem))
        return bool(failing)

    def mark(self, tx: Transaction, worker_id: str, presence: Presence) -> None:
        worker, remote = tables.workers.one(tx, worker_id), tables.remote_workers.one(tx, worker_id)
        if remote.presence != presence:
            tables.remote_workers.amend(tx, worker_id, presence=presence)
            status.announce(tx, worker.team)
        if presence == "gone":
            gone = Problem(
                code="worker_cut_off", values={"host": remote.host, "name": worker.label}
            )
            if remote.presence != presence and worker.state != "archived":
                tx.append(tables.teams.one(tx, worker.team).lead, "", Noticed(problem=gone))
            while self.fail(tx, worker_id, gone):
                pass

    def dismissed(self, tx: Transaction, worker: str, *, kept: bool) -> None:
        stranded = tables.remote_workers.one(tx, worker).stranded
        tables.remote_workers.amend(tx, worker, dismissed=True, stranded=kept)
        if kept != stranded:
            status.announce(tx, tables.workers.one(tx, worker).team)

    def _turn(self, tx: Transaction, worker: str, update: Update) -> TurnRecord | None:
        name = our_turn(worker, update.turn)
        if turn := turns.find(tx, name):
            return turn if turn.session == worker else None
        if not (isinstance(update.event, TurnStarted) and name.startswith(f"{worker}~")):
            return None
        if any(each.origin == "agent" for each in status.under_way(tx, worker)):
            return None  # an agent takes one turn at a time
        team = tables.teams.one(tx, tables.workers.one(tx, worker).team)
        # Nobody prompted it, as when a background task reports.
        turn = TurnRecord(id=name, session=worker, state="running", origin="agent")
        turns.add(tx, turn := turn.by(team.actor, team.cap))
        return turn

    def _call(self, tx: Transaction, turn: TurnRecord | None, call: Called) -> object:
        tool = next((t for t in catalogue.of_workers(self.messaging) if t.name == call.tool), None)
        if turn is None or tool is None:
            raise ToolError("The lead's workstation knows no such turn or tool.")
        try:
            asked = tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            raise ToolError(str(error)) from error
        by = replace(self.members.in_turn(tx, turn), cap=_capped(tx, turn))
        return tool.work(tx, by, asked)

    def _explained(self, tx: Transaction, turn: TurnRecord, ended: TurnEnded) -> TurnEnded:
        """The ending, with a cause if the team did not ask for it, so that the lead is woken."""
        if ended.outcome != "stopped" or ended.problem:
            return ended
        problem = self._budget(tx, turn, Level.STOPPED)
        if turn.state != "stopping":
            host = tables.remote_workers.one(tx, turn.session).host
            problem = Problem(code="stopped_by_peer", values={"host": host})
        return ended.model_copy(update={"problem": problem})

    def _end(self, tx: Transaction, turn: TurnRecord, ended: TurnEnded) -> None:
        worker = tables.workers.one(tx, turn.session)
        if ended.outcome != "done" and not worker.turn:  # only a turn that began is reported
            follow(self.messaging, tx, worker.id, turn.id, TurnStarted())
        turns.lower_cap(tx, turn.id, _capped(tx, turn))  # which its report passes on
        turns.end(tx, turn, ended)
        if tables.workers.one(tx, worker.id).turn != turn.id:
            status.announce(tx, worker.team)

    def _enforce_budget(self, tx: Transaction, turn: TurnRecord) -> None:
        if self._budget(tx, turn, Level.STOPPED):
            turns.begin_stopping(tx, turn.id)
        elif lowest(turn.cap, "ask") != turn.cap and (
            tight := self._budget(tx, turn, Level.CONSTRAINED)
        ):
            turns.lower_cap(tx, turn.id, "ask")
            turns.note(tx, turn, Noticed(problem=tight))

    def _budget(self, tx: Transaction, turn: TurnRecord, level: Level) -> Problem | None:
        return spending.reached(tx, WithBudgets.of(self.settings).budgets, turn, level)

    def _notify(self, tx: Transaction, worker_id: str, text: str, **facts: str) -> None:
        worker, remote = tables.workers.one(tx, worker_id), tables.remote_workers.one(tx, worker_id)
        notice = text.format(label=worker.label, host=remote.host, **facts)
        self.messaging.wake_lead(tx, worker.team, remote.cap, host_notice(notice))


def _capped(tx: Transaction, turn: TurnRecord) -> Mode:
    """The cap of whatever follows from the turn's words."""
    return lowest(turn.cap, tables.remote_workers.one(tx, turn.session).cap)
