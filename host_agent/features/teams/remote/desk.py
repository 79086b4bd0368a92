"""At home: which turns go out, and what each piece of news does. One transaction at a time."""

from dataclasses import dataclass

from pydantic import ValidationError

from host_agent.api.events import Event, FeatureEvent, Noticed, ToolCalled, TurnEnded, TurnStarted
from host_agent.api.team import Presence
from host_agent.api.values import Problem
from host_agent.api.visits import Assignment, Called, Charter, News, Sync
from host_agent.features.guard.breaker import Level
from host_agent.features.teams import catalogue, records, roster
from host_agent.features.teams.follower import follow
from host_agent.features.teams.members import Members
from host_agent.features.teams.model import HOST
from host_agent.features.teams.post import Post
from host_agent.features.teams.remote.names import our_turn
from host_agent.features.usage import elsewhere
from host_agent.features.usage.settings import WithBudgets
from host_agent.policy import lowest
from host_agent.sessions.quoting import envelope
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
class Desk:
    settings: WorkstationSettings
    members: Members
    post: Post

    def charter(self, tx: Transaction, worker_id: str) -> Charter:
        worker, session = records.worker(tx, worker_id), sessions.get(tx, worker_id)
        return Charter(
            **worker.model_dump(include={"label", "role", "memory"}),
            mode=lowest(
                session.mode, sessions.get(tx, session.parent).mode, self.settings.max_mode
            ),
            resting=worker.state in ("idle", "archived"),
        )

    def wanted(self, tx: Transaction, worker: str, *, packed: bool) -> Sync:
        """Hands over what steers, or the next turn if the files are `packed` for it.

        The rest of the queue stays here, where the lead can still change it.
        """
        queue, out = roster.queue_of(tx, worker), roster.under_way(tx, worker)
        for turn in [each for each in queue if each.steers] if out else queue[: int(packed)]:
            if spent := self._budget(tx, turn, Level.STOPPED):
                self._end(tx, turn, TurnEnded(outcome="failed", problem=spent))
            else:
                turns.dispatch(tx, turn)
        facts = {"id", "text", "sender", "cap", "steers"}
        assignments = tuple(
            Assignment(**turn.model_dump(include=facts), stopping=turn.state == "stopping")
            for turn in roster.under_way(tx, worker)
        )
        heard, charter = records.away(tx, worker).heard, self.charter(tx, worker)
        return Sync(worker=worker, charter=charter, assignments=assignments, heard=heard)

    def hear(self, tx: Transaction, worker: str, news: News) -> object:
        """Returns the answer to a call. One that is refused raises, and is not `heard` yet."""
        records.change_away(tx, worker, heard=news.number)
        turn, event = self._turn(tx, worker, news), news.event
        if isinstance(event, Called):
            return self._call(tx, turn, event)
        if turn and news.usage:
            elsewhere.book(tx, turn, news.usage)
        if turn is None or turn.state not in ("running", "stopping"):
            return None
        if isinstance(event, TurnEnded):
            self._end(tx, turn, self._explained(tx, turn, event))
            return None
        self._follow(tx, turn, event)
        if isinstance(event, ToolCalled):  # an answer that is paid for is delivered
            self._rein(tx, turn)
        return None

    def refused(self, tx: Transaction, worker: str, news: News, why: str) -> None:
        """The lead learns of a refusal that the worker no longer waits for."""
        records.change_away(tx, worker, heard=news.number)
        if isinstance(call := news.event, Called) and not call.awaited:
            self._notify(tx, worker, UNDELIVERED, tool=call.tool[:40], why=why)

    def collected(self, tx: Transaction, worker: str, shortfall: str) -> None:
        if shortfall and not records.away(tx, worker).stranded:
            self._notify(tx, worker, STRANDED, why=shortfall)
        records.change_away(tx, worker, stranded=bool(shortfall))

    def fail(self, tx: Transaction, worker: str, problem: Problem) -> bool:
        """Ends the turns that are out, or else the next. Returns whether there was any."""
        if out := roster.under_way(tx, worker):
            records.change_away(tx, worker, stranded=True)
        for turn in (doomed := out or roster.queue_of(tx, worker)[:1]):
            self._end(tx, turn, TurnEnded(outcome="failed", problem=problem))
        return bool(doomed)

    def mark(self, tx: Transaction, worker_id: str, presence: Presence) -> None:
        worker, away = records.worker(tx, worker_id), records.away(tx, worker_id)
        if away.presence != presence:
            records.change_away(tx, worker_id, presence=presence)
            roster.announce(tx, worker.team)
        if presence == "gone":
            gone = Problem(code="worker_cut_off", values={"host": away.host, "name": worker.label})
            if away.presence != presence and worker.state != "archived":
                tx.append(records.team(tx, worker.team).lead, "", Noticed(problem=gone))
            while self.fail(tx, worker_id, gone):
                pass

    def dismissed(self, tx: Transaction, worker: str, *, kept: bool) -> None:
        stranded = records.away(tx, worker).stranded
        records.change_away(tx, worker, dismissed=True, stranded=kept)
        if kept != stranded:
            roster.announce(tx, records.worker(tx, worker).team)

    def _turn(self, tx: Transaction, worker: str, news: News) -> TurnRecord | None:
        name = our_turn(worker, news.turn)
        if turn := turns.find(tx, name):
            return turn if turn.session == worker else None
        if not (isinstance(news.event, TurnStarted) and name.startswith(f"{worker}~")):
            return None
        if any(each.origin == "agent" for each in roster.under_way(tx, worker)):
            return None  # an agent takes one turn at a time
        team = records.team(tx, records.worker(tx, worker).team)
        # Nobody prompted it, as when a background task reports.
        turn = TurnRecord(id=name, session=worker, state="running", origin="agent", cap=team.cap)
        turns.add(tx, turn := turn.model_copy(update=team.actor.model_dump()))
        return turn

    def _call(self, tx: Transaction, turn: TurnRecord | None, call: Called) -> object:
        rows = {name: (takes, work) for name, takes, work in catalogue.of_workers(self.post)}
        if turn is None or call.tool not in rows:
            raise ToolError("The lead's workstation knows no such turn or tool.")
        takes, work = rows[call.tool]
        try:
            asked = takes.model_validate(call.arguments)
        except ValidationError as error:
            raise ToolError(str(error)) from error
        return work(tx, self.members.in_turn(tx, _trusted(tx, turn)), asked)

    def _explained(self, tx: Transaction, turn: TurnRecord, ended: TurnEnded) -> TurnEnded:
        """A stop without a cause wakes nobody, which is right only if the team asked for it."""
        if ended.outcome != "stopped" or ended.problem:
            return ended
        problem = self._budget(tx, turn, Level.STOPPED)
        if turn.state != "stopping":
            host = records.away(tx, turn.session).host
            problem = Problem(code="stopped_by_peer", values={"host": host})
        return ended.model_copy(update={"problem": problem})

    def _end(self, tx: Transaction, turn: TurnRecord, ended: TurnEnded) -> None:
        worker = records.worker(tx, turn.session)
        if ended.outcome != "done" and not worker.turn:  # only a turn that began is reported
            self._follow(tx, turn, TurnStarted())
        turns.end(tx, _trusted(tx, turn), ended)
        if records.worker(tx, worker.id).turn != turn.id:
            roster.announce(tx, worker.team)

    def _follow(self, tx: Transaction, turn: TurnRecord, event: Event | FeatureEvent) -> None:
        """Not through the journal: the gateway has all this from where it happened."""
        follow(self.post, tx, turn.session, turn.id, event)

    def _rein(self, tx: Transaction, turn: TurnRecord) -> None:
        if self._budget(tx, turn, Level.STOPPED):
            turns.begin_stopping(tx, turn.id)
        elif lowest(turn.cap, "ask") != turn.cap and (
            tight := self._budget(tx, turn, Level.CONSTRAINED)
        ):
            turns.lower_cap(tx, turn.id, "ask")
            turns.note(tx, turn, Noticed(problem=tight))

    def _budget(self, tx: Transaction, turn: TurnRecord, level: Level) -> Problem | None:
        return elsewhere.reached(tx, WithBudgets.of(self.settings).budgets, turn, level)

    def _notify(self, tx: Transaction, worker_id: str, text: str, **facts: str) -> None:
        worker, away = records.worker(tx, worker_id), records.away(tx, worker_id)
        notice = text.format(label=worker.label, host=away.host, **facts)
        self.post.wake_lead(tx, worker.team, away.cap, envelope("team_notice", notice, sender=HOST))


def _trusted(tx: Transaction, turn: TurnRecord) -> TurnRecord:
    """With the cap of whatever follows from its words."""
    return turn.model_copy(update={"cap": lowest(turn.cap, records.away(tx, turn.session).cap)})
