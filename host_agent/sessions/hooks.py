"""The ways in which a feature takes part in sessions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from host_agent.api.events import TurnEnded
from host_agent.api.values import Mode
from host_agent.sessions.observers import Observe
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord

CapOnChanges = Callable[[SessionRecord], Mode]
Ready = Callable[[Transaction, SessionRecord, list[TurnRecord]], list[TurnRecord]]


@dataclass(frozen=True)
class SessionHooks:
    observe: Observe | None = None  # makes its part in a turn
    # Ends what a session keeps between turns, once that session has no agent left.
    release: Callable[[str], Awaitable[None]] | None = None
    # Adds to the ending of a turn, named by its id, that died with the last host.
    recovered: Callable[[Transaction, str, TurnEnded], TurnEnded] | None = None
    # Whether the feature runs this session's turns itself. The core then only queues them.
    takes_over: Callable[[SessionRecord], bool] = lambda _session: False
    # Those of a session's queued turns that need not wait. The feature wakes it for the others.
    ready: Ready = lambda _tx, _session, queue: queue
    # The highest mode for the commands and edits by which this session may change something.
    cap_on_changes: CapOnChanges = lambda _session: "full"
