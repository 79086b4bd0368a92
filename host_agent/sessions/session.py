"""Runs each session's turns, one at a time and in order. The store says which is next."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import Context
from dataclasses import dataclass
from typing import NoReturn

from host_agent.api.events import Noticed, TurnEnded, TurnQueued
from host_agent.api.values import Action, Mode, Problem
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Denial, Harness, Launch
from host_agent.policy import lowest
from host_agent.sessions import lifecycle
from host_agent.sessions.capacity import Capacity
from host_agent.sessions.gate import Gate
from host_agent.sessions.hooks import SessionHooks
from host_agent.sessions.observers import Observed
from host_agent.sessions.pieces import Pieces
from host_agent.sessions.recovery import CarriedTurn, Inheritance, inherit, recover
from host_agent.sessions.steering import steering
from host_agent.sessions.turn import RunningTurn
from host_agent.sessions.warm_agent import WarmAgent
from host_agent.store import journal, sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.system.processes import Spawner
from host_agent.system.tasks import until_set
from host_agent.workstation.offer import SHELL, Offer
from storage.migrate import StoreError

REATTACH_SECONDS = 20  # for which a starting host lets the turns under way go first

# Ends the process at a session's bug. Else that stops the host, which interrupts every turn.
Crash = Callable[[Exception], NoReturn]


@dataclass(eq=False)
class Session:
    """A session in memory, while it has turns or a warm agent. `lifecycle.py` has its states."""

    id: str
    store: Store
    offer: Offer
    capacity: Capacity
    hooks: Sequence[SessionHooks]
    carried: CarriedTurn | None = None  # until it has ended

    def __post_init__(self) -> None:
        self._state: lifecycle.State = lifecycle.Expired()
        self._wakeup = asyncio.Event()  # set whenever `serve` has something new to look at
        self._agent = WarmAgent(self._wakeup.set)
        self._halted: asyncio.Future[TurnEnded] = asyncio.Future()  # ends the running turn
        self._steer_arrived = asyncio.Event()
        self._piece_arrived = asyncio.Event()
        self._last = TurnRecord(id="", session=self.id, cap="ask")  # that the warm agent took

    async def serve(self, closing: asyncio.Event) -> bool:
        """Returns whether it was woken while it let go of what it kept, and so has more to do."""
        try:
            while not closing.is_set():
                self._wakeup.clear()
                if isinstance(self._state, lifecycle.Dismissed):
                    await self._release()
                session, turn = await self.store.run(self._next, self._agent.state == "speaking")
                if turn:
                    await self._attempt(session, turn, closing)
                elif not await self._keep_warm(session) and not self._wakeup.is_set():
                    break
        finally:
            if self.carried and self.carried.survivor:  # or each next host would fail on it too
                await self.carried.survivor.runner.end()
            await self._release()
        return self._wakeup.is_set()

    def halt(self, ending: TurnEnded, turn: str | None = None) -> None:
        """End this turn if it is running, or whichever is."""
        running = isinstance(self._state, lifecycle.Running) and turn in (None, self._state.turn)
        if running and not self._halted.done():
            self._halted.set_result(ending)
        self._wakeup.set()

    def prompt_arrived(self) -> None:
        self._steer_arrived.set()
        self._piece_arrived.set()
        self._wakeup.set()

    def apply(self, transition: Callable[[lifecycle.State], lifecycle.State]) -> None:
        self._state = transition(self._state)
        self._wakeup.set()

    def _next(self, tx: Transaction, speaking: bool) -> tuple[SessionRecord, TurnRecord | None]:
        session = sessions.get(tx, self.id)
        if any(each.takes_over(session) for each in self.hooks):
            return session, None
        if self.carried:
            return session, turns.get(tx, self.carried.id)
        if speaking:
            last = turns.find(tx, self._last.id) or self._last  # its cap may have been lowered
            return session, last.unprompted_after()
        queue = turns.unfinished(tx, self.id)
        for each in self.hooks:
            queue = each.ready(tx, session, queue)
        return session, next(iter(queue), None)

    async def _attempt(
        self, session: SessionRecord, turn: TurnRecord, closing: asyncio.Event
    ) -> None:
        """Run the turn, or fail it, or wait for something to change."""
        self.capacity.mark_busy(self._wakeup)
        survivor = self.carried and self.carried.survivor
        name = SHELL if turn.shell else session.harness
        if survivor:  # the session may have been given another for its next turn
            name = survivor.checkpoint.harness
        try:
            harness = self.offer.harness(name)
        except ProblemError as error:
            if survivor:
                await survivor.runner.end()
            await self.store.run(_fail, turn, error.problem)
            self._drop_carried()
            return
        if not harness.capabilities.resident and self._agent.state == "dead":
            await self._release()
        had_room = self.carried is not None
        if harness.capabilities.resident and not self.capacity.take(self._wakeup, anyway=had_room):
            await self._wait_for_room(turn)
            return
        self._state, self._halted = lifecycle.start(self._state, turn.id), asyncio.Future()
        self._piece_arrived.clear()  # those so far have joined it in the queue
        if not closing.is_set() and (started := await self.store.run(_start, turn)):
            if started.state == "stopping":
                self.halt(TurnEnded(outcome="stopped"))
            await self._run(session, started, name, harness)
        self._drop_carried()
        self._state = lifecycle.finish(self._state, time.monotonic())

    def _drop_carried(self) -> None:
        if self.carried and self.carried.survivor:
            self.carried.survivor.settled.set()
        self.carried = None

    async def _wait_for_room(self, turn: TurnRecord) -> None:
        if self._state != lifecycle.Waiting(turn.id) and self.capacity.must_wait(self._wakeup):
            self._state = lifecycle.wait(self._state, turn.id)
            await self.store.run(turns.note, turn, TurnQueued(behind="capacity"))
        await self._wakeup.wait()

    async def _run(
        self, session: SessionRecord, turn: TurnRecord, name: str, harness: Harness
    ) -> None:
        def stop(problem: Problem) -> None:
            self.halt(TurnEnded(outcome="stopped", problem=problem), turn.id)

        def check(launch: Launch) -> None:
            self.offer.check_folder(session.at(launch.folder))

        async def steer(text: str) -> bool:
            pieces.too_late = True  # starting over would lose it
            return await agent.steer(text)

        async def permit(action: Action) -> Denial | None:
            return await running.permit(action)

        agent = WarmAgent(self._wakeup.set)
        if harness.capabilities.resident or turn.origin == "agent":
            agent, self._last = self._agent, turn
        gate = Gate(self.store, self.offer, turn, session.project, self._cap_on_changes)
        observed = Observed(turn, session, harness, stop, agent.steer, permit)
        pieces = Pieces(self.store, turn, self._piece_arrived)
        pieces.too_late = agent.state == "working"  # starting over would end its background tasks
        observers = [each.observe(observed) for each in self.hooks if each.observe]
        running = RunningTurn(
            self.store, turn, gate, observers, pieces, name, harness, agent, check, self.carried
        )
        conversation = session.conversations.get(name)
        launch = Launch(session.folder, session.model, session.effort, conversation=conversation)
        async with steering(self.store, self.id, self._steer_arrived, steer):
            ended = await running.run(launch, self._halted)
        if agent is not self._agent:
            agent.let_go()
        elif agent.works_on and not session.parent:
            # Not a worker's, whose team would take its silent turn for a report.
            running.mark(between_turns=True)
        else:
            agent.unmark()
        if turn.origin == "agent" and ended.outcome != "done":
            await self._agent.clear()  # or, if it never had the turn, it would ask for another

    def _cap_on_changes(self, session: SessionRecord) -> Mode:
        return lowest("full", *(each.cap_on_changes(session) for each in self.hooks))

    async def _keep_warm(self, session: SessionRecord) -> bool:
        """Waits for a wake-up while the agent is worth keeping. Returns whether it was."""
        if self._agent.state == "speaking":
            return True
        idle_seconds = self.offer.settings.idle_minutes * 60
        if left := lifecycle.warm_for(
            self._state, self._agent.state, time.monotonic(), idle_seconds
        ):
            working = self._agent.state == "working" or bool(sessions.BACKGROUND.of(session))
            self.capacity.mark_idle(self._wakeup, working=working)
            if not self.capacity.evicts(self._wakeup):
                await until_set(self._wakeup, None if math.isinf(left) else left)
                return True
            if working:
                notice = Noticed(problem=Problem(code="evicted"))
                self.store.start(Transaction.append, self.id, "", notice)
        await self._release()
        return False

    async def _release(self) -> None:
        self._state = lifecycle.Expired()
        await self._agent.clear()
        for each in reversed(self.hooks):
            if each.release:
                await each.release(self.id)
        self.capacity.leave(self._wakeup)


def _start(tx: Transaction, turn: TurnRecord) -> TurnRecord | None:
    if turn.state != "queued":  # the last host has started it
        return turns.find(tx, turn.id)
    if turn.origin == "agent":
        turns.add(tx, turn)
    return turns.start(tx, turn.id)


def _fail(tx: Transaction, turn: TurnRecord, problem: Problem) -> None:
    if started := _start(tx, turn):
        turns.end(tx, started, TurnEnded(outcome="failed", problem=problem))


class Sessions:
    """The sessions that are in memory, each with a task of its own."""

    def __init__(self, store: Store, offer: Offer, crash: Crash | None = None) -> None:
        self._crash = crash
        self._store = store
        self._offer = offer
        self._capacity = Capacity(offer.settings.max_processes)
        self._active: dict[str, Session] = {}
        self._closing = asyncio.Event()
        self._carried: dict[str, CarriedTurn] = {}  # by session, until that is woken

    async def take_over(self, spawner: Spawner) -> Inheritance:
        """Finds what can go on of the last host's programs, and ends the rest."""
        inherited = await inherit(self._store, spawner)
        self._carried = dict(inherited.turns)
        return inherited

    @asynccontextmanager
    async def running(self, hooks: Sequence[SessionHooks]) -> AsyncIterator[None]:
        """First carries on the last host's turns, or ends them. Nothing can be woken before."""
        self._hooks = hooks
        leaving: BaseException | None = None
        async with asyncio.TaskGroup() as self._tasks:
            try:
                await self._store.run(journal.forget, time.time())
                await self._recover()
                yield
            except BaseException as error:  # held back, or the group would cancel turns mid-ending
                leaving = error
            self._close()
        if leaving:
            raise leaving

    async def _recover(self) -> None:
        """Turns that were under way get their folders and their room back before any other."""
        carried = dict(self._carried)
        waiting = await self._store.run(recover, self._hooks, {t.id for t in carried.values()})
        survivors = {name: turn.survivor for name, turn in carried.items() if turn.survivor}
        for name in survivors:
            self.wake(name)
        deadline = time.monotonic() + REATTACH_SECONDS
        for survivor in survivors.values():
            await until_set(survivor.settled, deadline - time.monotonic())
        for name in [*carried, *waiting]:
            self.wake(name)

    def wake(self, name: str) -> None:
        """Have the session look at its queue."""
        if name in self._active:
            self._active[name].prompt_arrived()
        elif not self._closing.is_set():
            carried = self._carried.pop(name, None)
            self._active[name] = Session(
                name, self._store, self._offer, self._capacity, self._hooks, carried
            )
            # Not in its waker's context, which may name a tool call of another session.
            self._tasks.create_task(self._serve(name), context=Context())

    def stop(self, name: str, turn: str) -> None:
        if session := self._active.get(name):
            session.halt(TurnEnded(outcome="stopped"), turn)

    def release(self, name: str) -> None:
        """End its warm agent as soon as it has nothing to do."""
        if session := self._active.get(name):
            session.apply(lifecycle.expire)

    def dismiss(self, name: str) -> None:
        """End its agent with its background tasks, now or once the running turn is over."""
        if session := self._active.get(name):
            session.apply(lifecycle.dismiss)

    def _close(self) -> None:
        """Running turns end as interrupted, and queued ones wait for the next start."""
        self._closing.set()
        for session in self._active.values():
            session.halt(TurnEnded(outcome="interrupted"))

    async def _serve(self, name: str) -> None:
        try:
            woken = await self._active[name].serve(self._closing)
        except Exception as error:
            if self._crash and not isinstance(error, StoreError) and not self._closing.is_set():
                self._crash(error)
            raise
        finally:
            del self._active[name]
        if woken:
            self.wake(name)
