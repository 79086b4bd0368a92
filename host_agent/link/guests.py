"""Ends what a guest has running or has granted, once their share ends or is narrowed."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial

from host_agent.api.events import OfferChanged
from host_agent.api.values import Actor, Problem
from host_agent.harnesses.protocol import Launch
from host_agent.link import guest_grants
from host_agent.link.orders import halt
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.session import Sessions
from host_agent.store import sessions, shares, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.system.tasks import started
from host_agent.workstation.rights import Rights
from storage.migrate import StoreError

RECHECK_SECONDS = 2  # a share runs out without a word to anyone


class Guests:
    def __init__(self, store: Store, rights: Rights, active: Sessions) -> None:
        self._store = store
        self._rights = rights
        self._active = active
        # By session and guest, the last turn that they gave an agent which is still there.
        self._served: dict[tuple[str, Actor], Observed] = {}
        self._any_share_expires = False
        store.follow(self._on_event)

    def observe(self, observed: Observed) -> Observer:
        return _Admission(observed, self._admit)

    async def release(self, session: str) -> None:
        self._served = {key: each for key, each in self._served.items() if key[0] != session}

    def watching(self) -> AbstractAsyncContextManager[object]:
        return started(self._watch())

    async def _admit(self, observed: Observed) -> None:
        """A share may have run out or been narrowed while the turn was queued."""
        turn = observed.turn
        if turn.person != self._rights.owner:
            self._served = self._served | {(turn.session, turn.actor): observed}
            await self._store.run(self._check, observed)

    def _check(self, tx: Transaction, observed: Observed) -> None:
        turn, project = observed.turn, observed.session.project
        self._rights.require_turn(tx, turn.actor, project, observed.harness)
        turns.lower_cap(tx, turn.id, self._rights.cap(tx, turn.actor, project))

    async def _watch(self) -> None:
        self._store.start(self._revoke)  # a share may have ended while the host was down
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            if self._any_share_expires and not self._store.stall:
                self._store.start(self._revoke)
            if self._served and self._store.stall:  # a full disk must not prolong a share
                with suppress(StoreError):
                    await self._store.dry_run(self._enforce)
            elif self._served:
                self._store.start(self._enforce)

    def _on_event(self, tx: Transaction, _session: str, _turn: str, event: object) -> None:
        if isinstance(event, OfferChanged):
            self._enforce(tx)
            self._revoke(tx)

    def _revoke(self, tx: Transaction) -> None:
        self._any_share_expires = any(share.until for share in shares.current(tx))
        guest_grants.revoke_lapsed(self._rights, tx)

    def _enforce(self, tx: Transaction) -> None:
        rights = self._rights
        for (session, actor), observed in self._served.items():
            if not rights.may(tx, actor, "prompt", observed.session.project):
                ended = Problem(code="not_shared", values={"owner": rights.owner})
                tx.after(partial(observed.stop, ended))
                tx.after(partial(self._active.dismiss, session))
        for turn in turns.unfinished(tx):
            project = sessions.get(tx, turn.session).project
            if not rights.may(tx, turn.actor, "prompt", project):
                halt(self._active, tx, turn)
            else:
                turns.lower_cap(tx, turn.id, rights.cap(tx, turn.actor, project))


class _Admission(Observer):
    def __init__(self, observed: Observed, admit: Callable[[Observed], Awaitable[None]]) -> None:
        super().__init__(observed)
        self._admit = admit

    async def equip(self, launch: Launch) -> Launch:
        await self._admit(self.observed)
        return launch
