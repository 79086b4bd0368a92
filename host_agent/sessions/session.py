"""Runs each session's turns, one at a time and in order. The store says which is next."""

import asyncio
import math
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

from host_agent.api.events import TurnEnded, TurnQueued
from host_agent.api.values import Action, Problem
from host_agent.errors import ProblemError
from host_agent.features.usage.ledger import usage_of
from host_agent.harnesses.protocol import Denial, Harness, Launch
from host_agent.sessions import speech
from host_agent.sessions.capacity import Capacity
from host_agent.sessions.gate import Gate
from host_agent.sessions.observers import Observe, Observed
from host_agent.sessions.pieces import Pieces
from host_agent.sessions.steering import steering
from host_agent.sessions.turn import RunningTurn
from host_agent.sessions.warm_agent import WarmAgent
from host_agent.store import journal, passages, sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.system.clipping import GAP
from host_agent.workstation.offer import SHELL, Offer

OnRelease = Callable[[str], Awaitable[None]]  # ends what a session keeps between turns


class Session:
    """Lives while it has turns to run or a warm agent."""

    def __init__(
        self,
        name: str,
        store: Store,
        offer: Offer,
        capacity: Capacity,
        observers: Sequence[Observe],
        on_release: OnRelease,
    ) -> None:
        self.bell = asyncio.Event()
        self._id = name
        self._store = store
        self._offer = offer
        self._capacity = capacity
        self._observers = observers
        self._on_release = on_release
        self._warm = WarmAgent(self.bell.set)
        self._halts: dict[str, asyncio.Future[TurnEnded]] = {}  # of the turn under way
        self._steers = asyncio.Event()
        self._pieces = asyncio.Event()
        self._dismissed = False
        self._told_to_wait = ""  # the last turn that was queued behind capacity
        self._last = TurnRecord(id="", session=name, cap="ask")  # that the warm agent took
        self._idle_since = time.monotonic()

    async def serve(self, closing: asyncio.Event) -> None:
        try:
            while not closing.is_set():
                self.bell.clear()
                if self._dismissed:
                    self._dismissed = False
                    await self._release()
                session, turn = await self._store.run(self._next, self._warm.state == "speaking")
                if turn:
                    await self._attempt(session, turn, closing)
                elif not await self._linger() and not self.bell.is_set():
                    return
        finally:
            await self._release()

    def halt(self, ending: TurnEnded, turn: str | None = None) -> None:
        """End this turn if it is under way, or whichever is."""
        for running, halted in self._halts.items():
            if turn in (None, running) and not halted.done():
                halted.set_result(ending)
        self.bell.set()

    def nudge(self) -> None:
        """A prompt has arrived."""
        self._steers.set()
        self._pieces.set()
        self.bell.set()

    def tire(self) -> None:
        """As if it had been idle for long enough, now or once the turn under way is over."""
        self._idle_since = -math.inf
        self.bell.set()

    def dismiss(self) -> None:
        """End its agent whatever it is doing in the background, but not in a turn."""
        self._dismissed = True
        self.bell.set()

    def _next(self, tx: Transaction, speaking: bool) -> tuple[SessionRecord, TurnRecord | None]:
        session = sessions.get(tx, self._id)
        if session.runs_on:
            return session, None
        if speaking:  # it carries on the last turn's work, so it may do no more than that could
            last = turns.find(tx, self._last.id) or self._last  # its cap may have been lowered
            inherited = last.model_dump(include={"session", "person", "chat", "cap"})
            return session, TurnRecord(id=uuid.uuid4().hex, origin="agent", **inherited)
        return session, next(iter(turns.unfinished(tx, self._id)), None)

    async def _attempt(
        self, session: SessionRecord, turn: TurnRecord, closing: asyncio.Event
    ) -> None:
        """Run the turn, or fail it, or wait for something to change."""
        self._capacity.rise(self.bell)
        name = SHELL if turn.shell else session.harness
        try:
            harness = self._offer.harness(name)
        except ProblemError as error:
            await self._store.run(_fail, turn, error.problem)
            return
        if not harness.capabilities.resident and self._warm.state == "dead":
            await self._release()
        if harness.capabilities.resident and not self._capacity.take(self.bell):
            await self._wait_for_room(turn)
            return
        halted = self._halts[turn.id] = asyncio.get_running_loop().create_future()
        self._idle_since = math.inf
        self._pieces.clear()  # those so far have joined it in the queue
        if not closing.is_set() and (started := await self._store.run(_start, turn)):
            await self._play(session, started, name, harness, halted)
        del self._halts[turn.id]
        self._idle_since = min(self._idle_since, time.monotonic())

    async def _wait_for_room(self, turn: TurnRecord) -> None:
        if self._told_to_wait != turn.id and self._capacity.must_wait(self.bell):
            self._told_to_wait = turn.id
            await self._store.run(turns.note, turn, TurnQueued(behind="capacity"))
        await self.bell.wait()

    async def _play(
        self,
        session: SessionRecord,
        turn: TurnRecord,
        name: str,
        harness: Harness,
        halted: asyncio.Future[TurnEnded],
    ) -> None:
        def stop(problem: Problem) -> None:
            self.halt(TurnEnded(outcome="stopped", problem=problem), turn.id)

        async def prepare(launch: Launch) -> None:
            self._offer.check_folder(session.model_copy(update={"folder": launch.folder}))
            await warm.prepare(harness, launch, running)

        async def steer(text: str) -> bool:
            pieces.too_late = True  # starting over would lose it
            return await warm.steer(text)

        async def permit(action: Action) -> Denial | None:
            return await running.permit(action)

        warm = WarmAgent(self.bell.set)
        if harness.capabilities.resident or turn.origin == "agent":
            warm, self._last = self._warm, turn
        gate = Gate(self._store, self._offer, turn, session.project)
        observed = Observed(turn, session, harness, stop, warm.steer, permit)
        pieces = Pieces(self._store, turn, self._pieces)
        pieces.too_late = warm.state == "working"  # starting over would end its background tasks
        running = RunningTurn(
            self._store,
            turn,
            gate,
            [observe(observed) for observe in self._observers],
            pieces,
            harness=name,
            verbatim=harness.capabilities.takes_commands,
        )
        conversation = session.conversations.get(name)
        launch = Launch(session.folder, session.model, session.effort, conversation=conversation)
        async with steering(self._store, self._id, self._steers, steer):
            ended = await running.play(launch, prepare, partial(warm.run, turn=running), halted)
        if turn.origin == "agent" and ended.outcome != "done":
            await self._warm.clear()  # or, if it never had the turn, it would ask for another

    async def _linger(self) -> bool:
        """Keep the agent warm until the bell rings. Returns whether there still is one."""
        state = self._warm.state
        left = self._idle_since + self._offer.settings.idle_minutes * 60 - time.monotonic()
        if state == "speaking":
            return True
        if state != "dead" and (left > 0 or state == "working"):
            self._capacity.rest(self.bell)
            if not self._capacity.evicts(self.bell):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.bell.wait(), None if state == "working" else left)
                return True
        await self._release()
        return False

    async def _release(self) -> None:
        await self._warm.clear()
        await self._on_release(self._id)
        self._capacity.leave(self.bell)


def _start(tx: Transaction, turn: TurnRecord) -> TurnRecord | None:
    if turn.origin == "agent":
        turns.add(tx, turn)
    return turns.start(tx, turn.id)


def _fail(tx: Transaction, turn: TurnRecord, problem: Problem) -> None:
    if started := _start(tx, turn):
        turns.end(tx, started, TurnEnded(outcome="failed", problem=problem))


def _with_last_words(tx: Transaction, turn_id: str, ended: TurnEnded) -> TurnEnded:
    """For a turn that died with its host."""
    turn, said = turns.find(tx, turn_id), passages.of_turn(tx, turn_id)
    assert turn, "only finished turns are forgotten"
    if said and (turn.shell or sessions.get(tx, turn.session).harness == SHELL):
        # Only its beginning was written down, and there is no telling how much followed.
        ended, said = ended.model_copy(update={"verbatim": True, "cut": True}), [*said, GAP]
    ended = speech.with_words(ended, said)
    return speech.quietly_if_empty(ended) if turn.origin == "agent" else ended


class Sessions:
    """The sessions that are awake."""

    def __init__(self, store: Store, offer: Offer) -> None:
        self._store = store
        self._offer = offer
        self._capacity = Capacity(offer.settings.max_processes)
        self._awake: dict[str, Session] = {}
        self._closing = asyncio.Event()

    @asynccontextmanager
    async def running(
        self,
        observers: Sequence[Observe],
        on_release: OnRelease,
        recovered: Sequence[turns.Recovered] = (),
    ) -> AsyncIterator[None]:
        """First ends the turns that died with the last host. Nothing can be woken before."""
        self._observers = observers
        self._on_release = on_release
        leaving: BaseException | None = None
        async with asyncio.TaskGroup() as self._tasks:
            try:
                await self._store.run(journal.forget, time.time())
                recovered = (*recovered, _with_last_words)
                for session in await self._store.run(turns.recover, usage_of, recovered):
                    self.wake(session)
                yield
            except BaseException as error:  # held back, or the group would cancel turns mid-ending
                leaving = error
            self._close()
        if leaving:
            raise leaving

    def wake(self, name: str) -> None:
        """Have the session look at its queue."""
        if name in self._awake:
            self._awake[name].nudge()
        elif not self._closing.is_set():
            self._awake[name] = Session(
                name, self._store, self._offer, self._capacity, self._observers, self._on_release
            )
            self._tasks.create_task(self._serve(name))

    def stop(self, name: str, turn: str) -> None:
        if session := self._awake.get(name):
            session.halt(TurnEnded(outcome="stopped"), turn)

    def release(self, name: str) -> None:
        """End its warm agent as soon as it has nothing to do."""
        if session := self._awake.get(name):
            session.tire()

    def dismiss(self, name: str) -> None:
        """End its agent with its background tasks, now or once the turn under way is over."""
        if session := self._awake.get(name):
            session.dismiss()

    def _close(self) -> None:
        """Running turns end as interrupted, and queued ones wait for the next start."""
        self._closing.set()
        for session in self._awake.values():
            session.halt(TurnEnded(outcome="interrupted"))

    async def _serve(self, name: str) -> None:
        try:
            await self._awake[name].serve(self._closing)
        finally:
            del self._awake[name]
