"""Which session has which terminals, and when they end."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Self, TypeVar

from host_agent.api.events import TurnEnded
from host_agent.api.terminal import StopTerminals
from host_agent.features.terminals.terminal import Facts, Terminal, Users
from host_agent.harnesses.protocol import Launch
from host_agent.link.invokes import InvokeTable
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.recovery import Inheritance
from host_agent.store import sessions
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.system.tasks import started, until_set
from host_agent.tools.tool import ToolError
from host_agent.workstation.rights import Rights

MOST_IN_A_SESSION = 4
MOST_ON_A_HOST = 16
RECHECK_SECONDS = 2  # a program exits, and a share runs out, without a word to anyone

T = TypeVar("T")


class Terminals:
    def __init__(self, store: Store, rights: Rights, spawner: Spawner) -> None:
        self._store = store
        self._rights = rights
        self._spawner = spawner
        self._launches: dict[str, Launch] = {}  # of each session's agent, while it has one
        self._open: dict[tuple[str, str], Terminal] = {}  # by session and name
        self._users: dict[str, Users] = {}  # of each session's agent
        self._idle_at: dict[str, float] = {}  # of sessions whose terminals outlast their agent
        self._ending: set[asyncio.Task[None]] = set()
        self._changing = asyncio.Lock()
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def running(self, inherited: Inheritance) -> AsyncIterator[Self]:
        """The last host's terminals wait for their session's next turn as an idle agent would."""
        idle_at = time.monotonic() + self._rights.offer.settings.idle_minutes * 60
        for runner, note in inherited.background:
            try:
                facts = Facts.model_validate(note.kept)
            except ValueError:  # another version's
                await runner.end()
                continue
            self._open[facts.session, facts.name] = Terminal(facts, runner)
            self._launches[facts.session] = Launch(facts.folder, confinement=facts.confinement)
            self._idle_at[facts.session] = idle_at
            self._changed.set()
        listed = await self._store.run(sessions.BACKGROUND.holders)
        await self._store.run(_list, {each.id: tuple(self._names(each.id)) for each in listed})
        try:
            async with started(self._watch()):
                yield self
        finally:
            await asyncio.gather(*self._ending, self.stop(*self._open.values()))

    def serve(self, table: InvokeTable) -> None:
        table.order(StopTerminals, self._obey, urgent=True)  # one of them may be filling the disk

    def observe(self, observed: Observed) -> Observer:
        """Comes after every observer that decides a launch's folder or sandbox."""
        return _Lifetime(self, observed)

    def find(self, session: str, name: str) -> Terminal:
        if terminal := self._open.get((session, name)):
            return terminal
        raise ToolError(
            f'There is no terminal "{name}". Terminals end on Stop, and when the session goes '
            f"idle. This session has: {', '.join(self._names(session)) or 'none'}."
        )

    def check_room(self, session: str, name: str) -> None:
        names = self._names(session)
        if name in names:
            raise ToolError(f'There already is a terminal "{name}". Stop it, or pick another name.')
        if len(names) >= MOST_IN_A_SESSION:
            raise ToolError(f"This session has no room for more. Stop one of: {', '.join(names)}.")
        if len(self._open) >= MOST_ON_A_HOST:
            raise ToolError("This workstation has no room for more terminals. Use a plain command.")

    async def start(self, observed: Observed, name: str, command: str) -> Terminal:
        session = observed.session.id
        async with self._changing:
            self.check_room(session, name)
            if (launch := self._launches.get(session)) is None:
                raise ToolError("This session has been stopped.")
            facts = Facts(
                session=session,
                name=name,
                command=command,
                folder=launch.folder,
                confinement=launch.confinement,
                outside=bool(launch.sandbox and launch.sandbox.runs_outside(command)),
                typists=_user(observed),
            )
            terminal = await Terminal.start(self._spawner, facts)
            self._open[session, name] = terminal
            self._changed.set()
            return terminal

    def type(self, observed: Observed, terminal: Terminal, keys: bytes) -> None:
        terminal.type(keys, _user(observed))

    async def stop(self, *terminals: Terminal) -> None:
        ending = [each.end() for each in terminals if each in self._open.values()]
        self._open = {key: each for key, each in self._open.items() if each not in terminals}
        self._changed.set()
        await asyncio.shield(asyncio.gather(*ending))

    async def enter(self, observed: Observed, launch: Launch) -> None:
        """Notes a turn's launch, and ends the terminals of another folder or sandbox: a way out."""
        session = observed.session.id
        last = self._launches.get(session, launch)
        if (last.folder, last.confinement) != (launch.folder, launch.confinement):
            await self.close(session)
        self._launches[session] = launch
        self._users[session] = self._users.get(session, frozenset()) | _user(observed)
        self._idle_at.pop(session, None)

    async def release(self, session: str) -> None:
        """Ends them with their agent. If that went with a guest's share, the others' stay."""
        users = self._users.pop(session, frozenset())
        if self._names(session) and await self._store.read(self._unentitled, {session: users}):
            idle_seconds = self._rights.offer.settings.idle_minutes * 60
            self._idle_at[session] = time.monotonic() + idle_seconds
            self._changed.set()
        elif session not in self._idle_at:
            await self.close(session)

    async def close(self, session: str) -> None:
        self._idle_at.pop(session, None)
        if session not in self._launches:
            return
        async with self._changing:  # one may be starting
            self._launches.pop(session, None)
        await self._stop_all(session)
        await asyncio.shield(asyncio.gather(*self._ending))

    def begin_stopping(self, session: str) -> None:
        self._ending.add(task := asyncio.create_task(self._stop_all(session)))
        task.add_done_callback(self._ending.discard)

    def _obey(self, tx: Transaction, order: StopTerminals) -> None:
        tx.after(lambda: self.begin_stopping(order.session))

    async def _stop_all(self, session: str) -> None:
        await self.stop(*(self._open[session, name] for name in self._names(session)))

    async def _watch(self) -> None:
        """Keeps each session's list true, and ends those of a guest who has lost their share."""
        listed = {session: tuple(self._names(session)) for session, _ in self._open}
        while True:
            await until_set(self._changed, RECHECK_SECONDS if self._open else None)
            if self._open:
                typists = {each: each.facts.typists for each in self._open.values()}
                await self.stop(*await self._store.read(self._unentitled, typists))
            for session in [each for each, at in self._idle_at.items() if at < time.monotonic()]:
                await self.close(session)
            self._changed.clear()
            running: dict[str, tuple[str, ...]] = {}
            for (session, name), terminal in self._open.items():
                if terminal.running:
                    running[session] = (*running.get(session, ()), name)
            if running != listed:
                self._store.start(_list, dict.fromkeys(listed, ()) | running)
                listed = running

    def _unentitled(self, tx: Transaction, used: Mapping[T, Users]) -> list[T]:
        """Those that were used by someone who may no longer prompt there."""
        may = self._rights.may
        return [
            each
            for each, users in used.items()
            if not all(may(tx, actor, "prompt", project) for actor, project in users)
        ]

    def _names(self, session: str) -> list[str]:
        return [name for owner, name in self._open if owner == session]


def _user(observed: Observed) -> Users:
    return frozenset({(observed.turn.actor, observed.session.project)})


def _list(tx: Transaction, by_session: Mapping[str, tuple[str, ...]]) -> None:
    for session, names in by_session.items():
        sessions.BACKGROUND.set(tx, session, names)


class _Lifetime(Observer):
    def __init__(self, terminals: Terminals, observed: Observed) -> None:
        super().__init__(observed)
        self._terminals = terminals

    async def equip(self, launch: Launch) -> Launch:
        if launch.tools:
            await self._terminals.enter(self.observed, launch)
        return launch

    def halting(self, ending: TurnEnded) -> None:
        if ending.outcome == "stopped" and not self.observed.turn.shell:
            self._terminals.begin_stopping(self.observed.session.id)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        if ended.outcome == "stopped" and not self.observed.turn.shell:
            await self._terminals.close(self.observed.session.id)
        return ended
