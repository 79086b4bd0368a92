"""What changes in a host's store when it returns from a backup.

The workstation has gone on since then: what waited has probably run, and what was granted may have
been taken back.
"""

from pathlib import Path

from host_agent.api.events import TurnEnded
from host_agent.api.values import Problem
from host_agent.policy import lowest
from host_agent.policy.redaction import Redactor
from host_agent.store import epochs, grants, sessions, shares, turns
from host_agent.store.transaction import Transaction, open_store


async def make_safe(folder: Path) -> None:
    """`folder` holds the restored files, and is not in use yet."""
    async with open_store(folder, Redactor(set())) as store:
        await store.run(_make_safe)


def _make_safe(tx: Transaction) -> None:
    epochs.renew(tx)
    for turn in turns.unfinished(tx):  # queued ones too, which an ordinary start would run
        turns.end(tx, turn, TurnEnded(outcome="interrupted", problem=Problem(code="forgotten")))
    for session in sessions.every(tx):
        for rule in session.always:
            sessions.revoke(tx, session.id, rule)
        sessions.set_mode(tx, session.id, lowest(session.mode, "ask"))
    grants.clear(tx)
    shares.clear(tx)
