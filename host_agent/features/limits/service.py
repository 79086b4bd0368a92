"""Joins limits to the host, and wakes the sessions whose wait is over."""

import asyncio
import time
from functools import partial

from host_agent.api.events import SessionChanged, TurnEnded, TurnPostponed
from host_agent.api.limits import TryNow
from host_agent.features import Feature
from host_agent.features.limits import handover, holds
from host_agent.features.limits.observer import ProviderWatch
from host_agent.features.limits.tables import waits
from host_agent.link.invokes import InvokeTable
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.session import Sessions
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.system.tasks import started, until_set
from host_agent.workstation.offer import Offer

# A timer stands still while the machine sleeps, so the clock is read again after this long.
LONGEST_TIMER = 15.0


def limits_feature(store: Store, offer: Offer, active: Sessions) -> Feature:
    def observe(observed: Observed) -> Observer:
        if observed.harness.capabilities.takes_commands:  # it calls no model
            return Observer(observed)
        return ProviderWatch(store, offer, observed)

    def serve(table: InvokeTable) -> None:
        table.order(TryNow, partial(_try_now, active))

    store.follow(partial(_follow, active))
    store.follow(_note_steer)
    return Feature(
        observe=observe,
        ready=holds.ready,
        serve=serve,
        background=lambda: started(_wake_when_due(store, active)),
    )


def _try_now(active: Sessions, tx: Transaction, order: TryNow) -> None:
    if session := sessions.find(tx, order.session):
        for name in holds.lift(tx, session):
            tx.after(partial(active.wake, name))


def _follow(active: Sessions, tx: Transaction, session: str, turn: str, event: object) -> None:
    """What waits behind a cancelled turn, or has got another agent or model, may go on."""
    if isinstance(event, TurnEnded | SessionChanged) and waits.having(tx, session=session):
        waits.delete(tx, waits.c.turn == turn)
        tx.after(partial(active.wake, session))


def _note_steer(tx: Transaction, _session: str, turn: str, event: object) -> None:
    if isinstance(event, TurnEnded) and event.steered and not event.silent:
        handover.keep_steer(tx, turns.get(tx, turn))


async def _wake_when_due(store: Store, active: Sessions) -> None:
    changed = asyncio.Event()

    def hear(event: object) -> None:
        if isinstance(event, TurnPostponed):
            changed.set()

    with store.listening(hear):
        while True:
            changed.clear()
            due, later = await store.run(holds.due, time.time())
            for session in due:
                active.wake(session)
            await until_set(changed, later and min(later, LONGEST_TIMER))
