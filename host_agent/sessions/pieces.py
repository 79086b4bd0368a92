"""Joins the pieces of a prompt that a chat app sent as several messages.

A late piece is stored as a queued turn. Joining it and ending it are one transaction, so whenever
the host dies, it is either part of its turn or still to run.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from host_agent.harnesses.protocol import Input, Result
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.system.tasks import started

LONGEST_PROMPT = 500_000  # characters, with what it quotes


def length(turn: TurnRecord) -> int:
    return len(turn.text) + sum(len(excerpt.text) for excerpt in turn.excerpts)


def join_queued(tx: Transaction, piece: TurnRecord) -> bool:
    """Whether the piece, which has just been stored, has become part of a turn that waits."""
    turn = _continued_by(tx, piece)
    if turn is None or turn.state != "queued" or turn.origin == "continue":
        return False
    turns.join(tx, turn, piece)
    return True


class Pieces:
    """Starts a running turn over whenever more of its prompt arrives before it has acted."""

    def __init__(self, store: Store, turn: TurnRecord, arrived: asyncio.Event) -> None:
        self.too_late = False  # starting over would repeat something, or end it
        self._store = store
        self._turn = turn
        self._arrived = arrived

    async def take(
        self,
        prepare: Callable[[TurnRecord], Coroutine[Any, Any, Input]],
        run: Callable[[Input], Coroutine[Any, Any, Result]],
    ) -> Result:
        """Only `run` is ever abandoned, so a harness that is starting starts once."""
        while True:
            prepared_for = self._turn
            async with started(prepare(prepared_for)) as preparing:
                while await self._piece_comes(preparing):
                    await self._take_in()
                prompt = await preparing
            if self._turn is prepared_for:
                async with started(run(prompt)) as running:
                    if not await self._piece_comes(running):
                        return await running
                await self._take_in()

    async def _piece_comes(self, task: asyncio.Task[Any]) -> bool:
        """Waits for one that is in time, or else for the task's end."""
        while not self.too_late:
            if self._arrived.is_set():
                self._arrived.clear()
                if await self._store.run(_piece_of, self._turn.id) and not self.too_late:
                    return True
            elif task.done():
                break
            else:
                async with started(self._arrived.wait()) as arrival:
                    await asyncio.wait([task, arrival], return_when=asyncio.FIRST_COMPLETED)
        return False

    async def _take_in(self) -> None:
        self._turn = await self._store.run(_join_running, self._turn)


def _continued_by(tx: Transaction, piece: TurnRecord) -> TurnRecord | None:
    """The turn that it names, or an earlier piece that came too late for that one."""
    if not piece.continues:
        return None
    unfinished = turns.unfinished(tx, piece.session)
    ahead = unfinished[: [turn.id for turn in unfinished].index(piece.id)]
    turn = next((t for t in reversed(ahead) if piece.continues in (t.id, t.continues)), None)
    if turn is None or turn.actor != piece.actor or length(turn) + length(piece) >= LONGEST_PROMPT:
        return None
    return None if turn.shell or turn.slash or piece.shell or piece.slash else turn


def _piece_of(tx: Transaction, turn_id: str) -> tuple[TurnRecord, TurnRecord] | None:
    turn = turns.find(tx, turn_id)
    if turn and turn.state == "running":
        for piece in turns.unfinished(tx, turn.session):
            if piece.state == "queued" and _continued_by(tx, piece) == turn:
                return turn, piece
    return None


def _join_running(tx: Transaction, turn: TurnRecord) -> TurnRecord:
    found = _piece_of(tx, turn.id)
    return turns.join(tx, *found) if found else turn
