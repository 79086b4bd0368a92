"""Hands prompts that steer to the turn that is running. What it will not take stays queued."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from host_agent.api.events import TurnEnded
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord

log = logging.getLogger(__name__)


@asynccontextmanager
async def steering(
    store: Store, session: str, arrived: asyncio.Event, steer: Callable[[str], Awaitable[bool]]
) -> AsyncIterator[None]:
    """Leaving waits for a hand-over under way, so that its prompt cannot also run as a turn."""
    over = False

    async def hand_over() -> None:
        while await arrived.wait() and not over:
            arrived.clear()
            while not over and (turn := await store.run(_claim, session)):
                taken = False
                try:
                    taken = await steer(turn.text)
                except Exception:  # one harness's bug must not take the other sessions down
                    log.exception("Could not steer session %s", session)
                await store.run(_settle, turn.id, taken)

    arrived.clear()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(hand_over())
        try:
            yield
        finally:
            over = True
            arrived.set()


def _claim(tx: Transaction, session: str) -> TurnRecord | None:
    """The next steer, marked as running so that a crash interrupts it and never replays it."""
    unfinished = turns.unfinished(tx, session)
    # Nobody steers another's turn, which may be allowed more than theirs.
    running = {turn.person: turn.id for turn in unfinished if turn.state == "running"}
    waiting = (t for t in unfinished if t.steers and t.state == "queued" and t.person in running)
    if turn := next(waiting, None):
        turns.dispatch(tx, turn)
        turns.lower_cap(tx, running[turn.person], turn.cap)
    return turn


def _settle(tx: Transaction, turn_id: str, taken: bool) -> None:
    turn = turns.get(tx, turn_id)
    if taken:
        turns.end(tx, turn, TurnEnded(outcome="done", steered=True))
    elif turn.state == "stopping":
        turns.end(tx, turn, TurnEnded(outcome="stopped"))
    else:
        turns.put_back(tx, turn_id)
