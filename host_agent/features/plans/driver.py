"""Moves a plan into its next phase, and queues that phase's turn in the same transaction.

The host's own work is a turn too. So all of a plan is stopped, confined, held to its person's
rights and recovered after a crash in the way that any turn is.
"""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from host_agent.api.events import (
    Event,
    FeatureEvent,
    SessionChanged,
    ToolCalled,
    TurnEnded,
    TurnQueued,
)
from host_agent.api.plan import PlanChanged
from host_agent.api.values import Problem
from host_agent.features.plans import machine, prompts, records
from host_agent.features.plans.model import Plan
from host_agent.features.plans.records import PLAN
from host_agent.link import orders
from host_agent.policy import lowest
from host_agent.sessions import replay
from host_agent.sessions.session import Sessions
from host_agent.store import progress, sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord
from host_agent.workstation.rights import Rights

WORK, JUDGE = "plan", "judge"  # the labels of a plan's sessions


@dataclass(frozen=True)
class Driver:
    rights: Rights
    active: Sessions
    close: Callable[[str], None]  # has a plan's worktree cleared, in the background

    def enter(self, tx: Transaction, plan: Plan, *, resuming: bool = False) -> None:
        if plan.judge:
            tx.after(partial(self.active.release, plan.judge))
        if plan.base:
            self._use_parents_agent(tx, plan, plan.work_session)
        if plan.phase == "judging":
            plan = machine.given_judge(plan, self._new_judge(tx, plan))
        if plan.phase in ("paused", *machine.OVER):
            self.halt(tx, plan)
            turn = ""
        else:
            turn = self._queue(tx, plan, resuming)
        if plan.phase == "drafting":
            PLAN.set(tx, plan.parent, plan.id)
        elif PLAN.of(sessions.get(tx, plan.parent)) == plan.id:
            PLAN.set(tx, plan.parent, "")
        if plan.phase == "closing":
            tx.after(partial(self.close, plan.id))
        if plan.phase in machine.OVER:
            tx.after(partial(self.active.release, plan.work_session))
        _publish(tx, machine.waiting_for(plan, turn))

    def advance(
        self, tx: Transaction, plan_id: str, turn: str, transition: machine.Transition
    ) -> bool:
        """Applies what a turn has found, unless the plan no longer waits for that turn."""
        plan, record = records.get(tx, plan_id), turns.find(tx, turn)
        if due := bool(record and record.state == "running" and plan.turn == turn):
            self.enter(tx, transition(plan))
        return due

    def halt(self, tx: Transaction, plan: Plan) -> None:
        for turn in turns.unfinished(tx):
            if turn.id == plan.turn or turn.session in (plan.work_session, plan.judge):
                orders.halt(self.active, tx, turn)

    def follow(self, tx: Transaction, session: str, turn: str, event: Event | FeatureEvent) -> None:
        if isinstance(event, SessionChanged):
            self._hand_over_waiting_turn(tx, session)
        if not isinstance(event, ToolCalled | TurnEnded):
            return
        record = sessions.find(tx, session)
        plan = records.find(tx, PLAN.of(record)) if record and PLAN.of(record) else None
        if plan is None or plan.turn != turn:
            return
        if plan.phase == "drafting":  # a conversation, in which any later turn may submit
            if isinstance(event, TurnEnded) and event.outcome == "stopped":
                self.enter(tx, machine.closed(plan))
        elif isinstance(event, TurnEnded) and self._picks_up(tx, plan, event):
            self.enter(tx, plan, resuming=True)
        elif isinstance(event, TurnEnded):
            self.enter(tx, machine.turn_ended(plan, event))
        else:
            _publish(tx, machine.active(plan, f"{event.tool} {event.summary}".strip()))

    def recover(self, tx: Transaction) -> None:
        records.forget(tx, time.time())
        under_way = {turn.id for turn in turns.unfinished(tx)}
        for plan in records.unfinished(tx):
            if plan.phase == "closing":
                tx.after(partial(self.close, plan.id))
            elif plan.phase not in ("drafting", "paused") and plan.turn not in under_way:
                # The store has come back from a backup.
                self.enter(tx, machine.paused(plan, Problem(code="plan_interrupted")))

    def _picks_up(self, tx: Transaction, plan: Plan, ended: TurnEnded) -> bool:
        """Whether a step was cut off between two tool calls, so that nothing is half done."""
        if (plan.phase, ended.outcome, ended.problem) != ("working", "interrupted", None):
            return False
        finished = replay.finished_calls(progress.of_turn(tx, plan.turn))
        if finished is None or not self._is_gated(sessions.get(tx, plan.work_session)):
            return False
        return finished > 0 or turns.get(tx, plan.turn).origin != "resume"  # or it gets nowhere

    def _queue(self, tx: Transaction, plan: Plan, resuming: bool) -> str:
        session, text, reads = plan.work_session, "", True
        match plan.phase:
            case "drafting":
                session, text = plan.parent, plan.revision or plan.goal
            case "judging":
                session, text = plan.judge, prompts.judge(plan)
            case "replanning":
                text = prompts.replan(plan)
            case "working":
                text, reads = prompts.work(plan), False
            case _:
                reads = False
        record = sessions.get(tx, session)
        cap = lowest(plan.cap, self.rights.cap(tx, plan.actor, record.project))
        turn = TurnRecord(
            id=uuid.uuid4().hex,
            session=session,
            text=text,
            sender="" if session == plan.parent else WORK,
            origin="resume" if resuming else "prompt",
            cap=lowest(cap, "plan" if self._is_gated(record) else "ask") if reads else cap,
            **plan.actor.model_dump(),
        )
        if session == plan.parent and turns.unfinished(tx, session):
            tx.append(session, turn.id, TurnQueued())
        turns.add(tx, turn)
        tx.after(partial(self.active.wake, session))
        return turn.id

    def _hand_over_waiting_turn(self, tx: Transaction, parent: str) -> None:
        plan = records.latest(tx, parent)
        turn = turns.find(tx, plan.turn) if plan and plan.turn else None
        if plan and turn and turn.state == "queued" and turn.session != parent:
            self._use_parents_agent(tx, plan, turn.session)

    def _use_parents_agent(self, tx: Transaction, plan: Plan, session: str) -> None:
        """Follows `/agent` and `/model`, so that a plan that is out of quota can go on."""
        parent = sessions.get(tx, plan.parent)
        harness = self.rights.offer.harnesses.get(parent.harness)
        if harness and not harness.capabilities.takes_commands:
            sessions.use_agent_of(tx, session, parent)

    def _is_gated(self, session: SessionRecord) -> bool:
        """Whether its harness can be held to reading. Any other refuses such a turn."""
        harness = self.rights.offer.harnesses.get(session.harness)
        return bool(harness and harness.capabilities.gates_everything)

    def _new_judge(self, tx: Transaction, plan: Plan) -> str:
        work = sessions.get(tx, plan.work_session).under(plan.parent, JUDGE)
        fresh = {"id": f"judge-{uuid.uuid4().hex}", "conversations": {}, "always": ()}
        sessions.save(tx, judge := sessions.BACKGROUND.on(work.model_copy(update=fresh), ()))
        return judge.id


def _publish(tx: Transaction, plan: Plan) -> None:
    records.save(tx, plan)
    tx.append(plan.parent, "", PlanChanged(plan=plan.view()))
