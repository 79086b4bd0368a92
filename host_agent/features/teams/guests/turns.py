"""Runs the turns that peers hand over for guest workers, as ordinary turns of this host."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from host_agent.api import remote_workers as api
from host_agent.api.events import Event, FeatureEvent, Noticed, TurnEnded, TurnStarted
from host_agent.api.team import StopGuestWorker
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.features.review.attributes import BRANCH
from host_agent.features.teams import records, tables
from host_agent.features.teams.guests import updates
from host_agent.features.teams.guests.calls import Calls
from host_agent.features.teams.guests.worktrees import GuestWorktrees
from host_agent.features.teams.model import GuestWorker
from host_agent.features.teams.peering import guest_id, our_turn
from host_agent.features.usage.ledger import usage_of
from host_agent.link import orders
from host_agent.sessions.session import Sessions
from host_agent.store import sessions, turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import UNFINISHED, TurnRecord
from host_agent.system.tasks import until_set

REMIND_SECONDS = 30  # a lead's host that has updates waiting, in case a notice was lost


class GuestTurns:
    def __init__(self, active: Sessions, peers: Peers, worktrees: GuestWorktrees) -> None:
        self._store, self._rights = worktrees.store, worktrees.rights
        self._active = active
        self._peers = peers
        self._worktrees = worktrees
        self._due = asyncio.Event()
        self._claimed: set[str] = set()  # those that were wanted since the links changed
        self.calls = Calls(self._store, peers, self._due.set)
        self._store.follow(self._follow)
        peers.serve(api.Sync, self._sync)
        peers.serve(api.Dismiss, self._dismiss)
        worktrees.serve(peers)

    async def run(self) -> None:
        """Notifies leads' hosts of updates, and stops the workers of former peers."""
        with self._peers.listening(self._claimed.clear), self._peers.listening(self._due.set):
            while True:
                self._due.clear()
                known = {peer.id: peer for peer in self._peers.known()}
                if self._peers.introduced:
                    await self._store.run(self._stop_orphans, set(known))
                waiting = await self._store.run(self._to_notify)
                leads = [(known.get(each.peer), each) for each in waiting]
                await asyncio.gather(*(self._notify(peer, each) for peer, each in leads if peer))
                await until_set(self._due, REMIND_SECONDS if waiting else None)

    def evict(self, tx: Transaction, order: StopGuestWorker) -> None:
        guest = tables.guest_workers.get(tx, order.session)
        if guest is None or guest.archived_at:
            raise ProblemError("visit_over")
        tables.guest_workers.amend(tx, guest.id, evicted=True)
        self._halt(tx, guest.id)

    def _to_notify(self, tx: Transaction) -> list[GuestWorker]:
        """Those with updates, and the others once, in case their lead's host has lost its store."""
        present = records.present_guests(tx)
        return [g for g in present if g.id not in self._claimed or updates.count(tx, g.id)]

    async def _notify(self, peer: Neighbour, guest: GuestWorker) -> None:
        with suppress(ProblemError):  # its lead's host asks by itself when it is back
            notice = api.Notify(worker=guest.worker)
            if (await self._peers.ask(peer, notice)).wanted:
                self._claimed.add(guest.id)
            else:
                await self._store.run(self._retire, guest.id)

    def _stop_orphans(self, tx: Transaction, known: set[str]) -> None:
        for guest in records.present_guests(tx):
            if guest.peer in known:
                continue
            branch = BRANCH.of(sessions.get(tx, guest.id))
            why = Problem(code="lead_cut_off", values={"name": guest.label, "branch": branch})
            for turn in turns.unfinished(tx, guest.id):
                if turn.state == "running":
                    turns.note(tx, turn, Noticed(problem=why))
                orders.halt(self._active, tx, turn)

    def _follow(
        self, tx: Transaction, session: str, turn: str, event: Event | FeatureEvent
    ) -> None:
        told = updates.forwarded(event) if turn else None
        if told and (guest := tables.guest_workers.get(tx, session)) and not guest.archived_at:
            if isinstance(told, TurnStarted):
                tables.guest_workers.amend(tx, session, reported=False)
            updates.add(tx, self._store.redactor, session, turn, told)
            tx.after(self._due.set)

    async def _sync(self, peer: Neighbour, asked: api.Sync) -> api.Updates:
        guest = guest_id(peer.id, asked.worker)
        self.calls.answered(guest, asked.answers)
        waiting = await self._store.run(self._apply, peer, guest, asked)
        return api.Updates(news=tuple(self.calls.marked(guest, each) for each in waiting))

    def _apply(
        self, tx: Transaction, peer: Neighbour, name: str, asked: api.Sync
    ) -> list[api.Update]:
        if not (guest := tables.guest_workers.get(tx, name)):
            raise ProblemError("unknown_visitor", host=self._rights.offer.settings.name)
        if guest.archived_at:
            raise ProblemError("worker_archived", name=guest.label)
        updates.confirm(tx, name, asked.heard)
        profile = asked.charter
        described = replace(guest, label=profile.label, role=profile.role, memory=profile.memory)
        tables.guest_workers.save(tx, described)
        mode = profile.mode_within(self._rights.offer.settings.max_mode)
        sessions.rename(tx, name, profile.label)
        sessions.set_mode(tx, name, mode)
        assigned = {our_turn(name, each.id): each for each in asked.assignments}
        for turn in turns.unfinished(tx, name):
            if turn.origin != "agent" and turn.id not in assigned:  # it was given up
                orders.halt(self._active, tx, turn)
        waiting = updates.unconfirmed(tx, name)
        for turn_id, assignment in assigned.items():
            known = turns.find(tx, turn_id)
            if known is None and turn_id.startswith(f"{name}~"):
                self._take(tx, peer, guest, assignment)
            elif known and known.session == name:
                self._update(tx, known, assignment, told=bool(waiting))
        if profile.resting and not assigned:
            tx.after(partial(self._active.release, name))
        return waiting

    def _take(
        self, tx: Transaction, peer: Neighbour, guest: GuestWorker, asked: api.Assignment
    ) -> None:
        turn_id = our_turn(guest.id, asked.id)
        project, given = sessions.get(tx, guest.id).project, {"text", "sender", "steers"}
        turn = TurnRecord(id=turn_id, session=guest.id, **asked.model_dump(include=given))
        try:
            self._worktrees.require_active(guest)
            actor = self._worktrees.admitted(tx, peer, guest.actor, project)
        except ProblemError as error:
            turns.add(tx, turn)
            turns.end(tx, turn, TurnEnded(outcome="failed", problem=error.problem))
            return
        turns.add(tx, turn.by(actor, self._rights.cap(tx, actor, project)))
        self._update(tx, turn, asked, told=True)
        tx.after(partial(self._active.wake, guest.id))

    def _update(
        self, tx: Transaction, turn: TurnRecord, asked: api.Assignment, *, told: bool
    ) -> None:
        if turn.state in UNFINISHED:
            turns.lower_cap(tx, turn.id, asked.cap)
            if asked.stopping:
                orders.halt(self._active, tx, turn)
        elif not told:  # one of the stores was restored, and the update on its end is gone
            ended = TurnEnded(outcome="interrupted", usage=usage_of(tx, turn.id))
            self._follow(tx, turn.session, turn.id, ended)

    async def _dismiss(self, peer: Neighbour, asked: api.Dismiss) -> api.Dismissed:
        guest = guest_id(peer.id, asked.worker)
        if not await self._store.run(tables.guest_workers.get, guest):
            return api.Dismissed(kept=False)
        await self._store.run(self._retire, guest)
        with suppress(ProblemError):  # it is still stopping, or git fails: the worktree stays
            return api.Dismissed(kept=not await self._worktrees.clear(guest, asked.last))
        return api.Dismissed(kept=True)

    def _retire(self, tx: Transaction, name: str) -> None:
        tables.guest_workers.amend(tx, name, archived_at=time.time())
        guest = tables.guest_workers.one(tx, name)
        updates.confirm(tx, name, guest.told)
        self._claimed.discard(name)
        self._halt(tx, name)

    def _halt(self, tx: Transaction, name: str) -> None:
        for turn in turns.unfinished(tx, name):
            orders.halt(self._active, tx, turn)
        tx.after(partial(self._active.release, name))
