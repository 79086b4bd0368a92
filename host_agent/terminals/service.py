"""Which session has which terminals, and when they end."""

import asyncio

from host_agent.api.events import TurnEnded
from host_agent.harnesses.protocol import Launch
from host_agent.observers import Observed, Observer
from host_agent.orca.tools import ToolError
from host_agent.processes import Spawner
from host_agent.terminals.terminal import Terminal

MOST_IN_A_SESSION = 4
MOST_ON_A_HOST = 16


class Terminals:
    def __init__(self, spawner: Spawner) -> None:
        self._spawner = spawner
        self._launches: dict[str, Launch] = {}  # of each session's agent, while it has one
        self._open: dict[tuple[str, str], Terminal] = {}  # by session and name
        self._changing = asyncio.Lock()

    def observe(self, observed: Observed) -> Observer:
        """Comes after every observer that decides a launch's folder or sandbox."""
        return _Keeper(self, observed)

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

    async def start(self, session: str, name: str, command: str) -> Terminal:
        async with self._changing:
            self.check_room(session, name)
            if (launch := self._launches.get(session)) is None:
                raise ToolError("This session has been stopped.")
            try:
                terminal = await Terminal.start(self._spawner, command, launch)
            except OSError as error:
                raise ToolError(f"No terminal could be opened: {error}") from error
            self._open[session, name] = terminal
            return terminal

    async def stop(self, terminal: Terminal) -> None:
        if terminal in self._open.values():
            self._open = {key: each for key, each in self._open.items() if each is not terminal}
            await asyncio.shield(terminal.end())

    async def enter(self, session: str, launch: Launch) -> None:
        """A terminal from another folder, or from outside this sandbox, would be a way out."""
        last = self._launches.get(session, launch)
        if (last.folder, last.confinement) != (launch.folder, launch.confinement):
            await self.release(session)
        self._launches[session] = launch

    async def release(self, session: str) -> None:
        if session not in self._launches:
            return
        async with self._changing:  # one may be starting
            self._launches.pop(session, None)
            theirs = [self._open.pop((session, name)) for name in self._names(session)]
        await asyncio.shield(asyncio.gather(*(terminal.end() for terminal in theirs)))

    def _names(self, session: str) -> list[str]:
        return [name for owner, name in self._open if owner == session]


class _Keeper(Observer):
    def __init__(self, terminals: Terminals, observed: Observed) -> None:
        super().__init__(observed)
        self._terminals = terminals

    async def equip(self, launch: Launch) -> Launch:
        if launch.tools:
            await self._terminals.enter(self.observed.session.id, launch)
        return launch

    async def after(self, ended: TurnEnded) -> TurnEnded:
        if ended.outcome == "stopped" and not self.observed.turn.shell:
            await self._terminals.release(self.observed.session.id)
        return ended
