"""Away: plays the turns that visitors' homes hand over, as ordinary turns of this workstation."""

import asyncio
from contextlib import suppress
from functools import partial

from host_agent.api import visits as api
from host_agent.api.events import Event, FeatureEvent, Noticed, TurnEnded, TurnStarted
from host_agent.api.team import EvictVisitor
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.features.review.attributes import BRANCH
from host_agent.features.teams import records
from host_agent.features.teams.model import Worker
from host_agent.features.teams.remote import visitors
from host_agent.features.teams.remote.calls import Calls
from host_agent.features.teams.remote.lodgings import Lodgings
from host_agent.features.teams.remote.names import our_turn, visitor_id
from host_agent.features.usage.ledger import usage_of
from host_agent.link import orders
from host_agent.policy import lowest
from host_agent.sessions.session import Sessions
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import UNFINISHED, TurnRecord
from host_agent.workstation.rights import Rights

REMIND_SECONDS = 30  # a home that has news waiting, in case a nudge was lost


class Reception:
    def __init__(
        self, store: Store, rights: Rights, awake: Sessions, peers: Peers, lodgings: Lodgings
    ) -> None:
        self._store = store
        self._rights = rights
        self._awake = awake
        self._peers = peers
        self._lodgings = lodgings
        self._bell = asyncio.Event()
        self._claimed: set[str] = set()  # visitors that home has owned to since the links changed
        self.calls = Calls(store, peers, self._bell.set)
        store.follow(self._follow)
        peers.serve(api.Sync, self._sync)
        peers.serve(api.Dismiss, self._dismiss)
        lodgings.serve(peers)

    async def attend(self) -> None:
        """Tells homes of their news, and ends the turns of those that are no longer peers."""
        with self._peers.listening(self._claimed.clear), self._peers.listening(self._bell.set):
            while True:
                self._bell.clear()
                known = {peer.id: peer for peer in self._peers.known()}
                if self._peers.introduced:
                    await self._store.run(self._stop_strays, set(known))
                waiting = await self._store.run(self._to_nudge)
                homes = [(known.get(visitors.visit(each).peer), each) for each in waiting]
                await asyncio.gather(*(self._nudge(peer, each) for peer, each in homes if peer))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._bell.wait(), REMIND_SECONDS if waiting else None)

    def evict(self, tx: Transaction, order: EvictVisitor) -> None:
        visitor = visitors.find(tx, order.session)
        if visitor is None or visitor.state == "archived":
            raise ProblemError("visit_over")
        visitors.change(tx, visitor.id, evicted=True)
        self._halt(tx, visitor.id)

    def _to_nudge(self, tx: Transaction) -> list[Worker]:
        """Also without news, once: a home that has lost its store would never dismiss them."""
        present = visitors.present(tx)
        return [v for v in present if v.id not in self._claimed or visitors.count(tx, v.id)]

    async def _nudge(self, peer: Neighbour, visitor: Worker) -> None:
        with suppress(ProblemError):  # home asks by itself when it is back
            nudge = api.Nudge(worker=visitors.visit(visitor).worker)
            if (await self._peers.ask(peer, nudge)).wanted:
                self._claimed.add(visitor.id)
            else:
                await self._store.run(self._retire, visitor.id)

    def _stop_strays(self, tx: Transaction, known: set[str]) -> None:
        for visitor in visitors.present(tx):
            if visitors.visit(visitor).peer in known:
                continue
            branch = BRANCH.of(sessions.get(tx, visitor.id))
            why = Problem(code="lead_cut_off", values={"name": visitor.label, "branch": branch})
            for turn in turns.unfinished(tx, visitor.id):
                if turn.state == "running":
                    turns.note(tx, turn, Noticed(problem=why))
                orders.halt(self._awake, tx, turn)

    def _follow(
        self, tx: Transaction, session: str, turn: str, event: Event | FeatureEvent
    ) -> None:
        told = visitors.worth_telling(event) if turn else None
        if told and (visitor := visitors.find(tx, session)) and visitor.state != "archived":
            if isinstance(told, TurnStarted):
                records.change_worker(tx, session, reported=False)
            visitors.tell(tx, self._store.redactor, session, turn, told)
            tx.after(self._bell.set)

    async def _sync(self, peer: Neighbour, asked: api.Sync) -> api.Tidings:
        visitor = visitor_id(peer.id, asked.worker)
        self.calls.answered(visitor, asked.answers)
        news = await self._store.run(self._comply, peer, visitor, asked)
        return api.Tidings(news=tuple(self.calls.marked(visitor, each) for each in news))

    def _comply(
        self, tx: Transaction, peer: Neighbour, name: str, asked: api.Sync
    ) -> list[api.News]:
        if not (visitor := visitors.find(tx, name)):
            raise ProblemError("unknown_visitor", host=self._rights.offer.settings.name)
        if visitor.state == "archived":
            raise ProblemError("worker_archived", name=visitor.label)
        visitors.confirm(tx, name, asked.heard)
        charter = asked.charter
        about = charter.model_dump(include={"label", "role", "memory"})
        records.change_worker(tx, name, **about)
        mode = lowest(charter.mode, self._rights.offer.settings.max_mode)
        sessions.rename(tx, name, charter.label)
        sessions.set_mode(tx, name, mode)
        assigned = {our_turn(name, each.id): each for each in asked.assignments}
        for turn in turns.unfinished(tx, name):
            if turn.origin != "agent" and turn.id not in assigned:  # home has given it up
                orders.halt(self._awake, tx, turn)
        news = visitors.unheard(tx, name)
        for turn_id, assignment in assigned.items():
            known = turns.find(tx, turn_id)
            if known is None and turn_id.startswith(f"{name}~"):
                self._take(tx, peer, visitor, turn_id, assignment)
            elif known and known.session == name:
                self._update(tx, known, assignment, told=bool(news))
        if charter.resting and not assigned:
            tx.after(partial(self._awake.release, name))
        return news

    def _take(
        self, tx: Transaction, peer: Neighbour, visitor: Worker, turn_id: str, asked: api.Assignment
    ) -> None:
        project, given = sessions.get(tx, visitor.id).project, {"text", "sender", "steers"}
        turn = TurnRecord(id=turn_id, session=visitor.id, **asked.model_dump(include=given))
        try:
            self._lodgings.require_welcome(visitor)
            actor = self._lodgings.admitted(tx, peer, visitors.visit(visitor).actor, project)
        except ProblemError as error:
            turns.add(tx, turn)
            turns.end(tx, turn, TurnEnded(outcome="failed", problem=error.problem))
            return
        turns.add(tx, turn.model_copy(update=actor.model_dump()))
        turns.lower_cap(tx, turn.id, self._rights.cap(tx, actor, project))
        self._update(tx, turn, asked, told=True)
        tx.after(partial(self._awake.wake, visitor.id))

    def _update(
        self, tx: Transaction, turn: TurnRecord, asked: api.Assignment, *, told: bool
    ) -> None:
        if turn.state in UNFINISHED:
            turns.lower_cap(tx, turn.id, asked.cap)
            if asked.stopping:
                orders.halt(self._awake, tx, turn)
        elif not told:  # one of the stores was restored, and the news of its end is gone
            ended = TurnEnded(outcome="interrupted", usage=usage_of(tx, turn.id))
            self._follow(tx, turn.session, turn.id, ended)

    async def _dismiss(self, peer: Neighbour, asked: api.Dismiss) -> api.Dismissed:
        visitor = visitor_id(peer.id, asked.worker)
        if not await self._store.run(visitors.find, visitor):
            return api.Dismissed(kept=False)
        await self._store.run(self._retire, visitor)
        with suppress(ProblemError):  # it is still stopping, or git fails: the worktree stays
            return api.Dismissed(kept=not await self._lodgings.clear(visitor, asked.last))
        return api.Dismissed(kept=True)

    def _retire(self, tx: Transaction, name: str) -> None:
        visitor = records.change_worker(tx, name, state="archived")
        visitors.confirm(tx, name, visitors.visit(visitor).told)
        self._claimed.discard(name)
        self._halt(tx, name)

    def _halt(self, tx: Transaction, name: str) -> None:
        for turn in turns.unfinished(tx, name):
            orders.halt(self._awake, tx, turn)
        tx.after(partial(self._awake.release, name))
