"""At home: for each worker that is away, a loop that brings its peer in line with the store.

Nothing is remembered between rounds that the store lacks, so a cut or a restart only delays one.
"""

import asyncio
import logging
from contextlib import suppress

from host_agent.api.events import OfferChanged, SessionChanged, TurnEnded
from host_agent.api.team import Presence, TeamChanged
from host_agent.api.values import Problem
from host_agent.api.visits import Answer, Called, News, Nudge, Nudged, Sync
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.features.teams import records
from host_agent.features.teams.members import as_text
from host_agent.features.teams.remote.cargo import Cargo
from host_agent.features.teams.remote.desk import Desk
from host_agent.features.teams.remote.names import SPEAKING
from host_agent.store import turns
from host_agent.store.transaction import Store
from host_agent.tools.tool import ToolError

log = logging.getLogger(__name__)

RETRY_SECONDS = 5
PASSING = ("peer_offline", "turn_running")  # problems that waiting mends


class Courier:
    def __init__(self, worker: str, store: Store, peers: Peers, desk: Desk, cargo: Cargo) -> None:
        self.bell = asyncio.Event()
        self._worker = worker
        self._store = store
        self._peers = peers
        self._desk = desk
        self._cargo = cargo
        self._sent: Sync | None = None  # the last, unless there may be news since
        self._answers: list[Answer] = []

    def expect_news(self) -> None:
        self._sent = None
        self.bell.set()

    async def serve(self) -> None:
        while not (await self._store.run(records.away, self._worker)).dismissed:
            self.bell.clear()
            pause: float | None = None
            try:
                await self._round()
            except ProblemError as error:
                self._sent = None
                if error.problem.code in PASSING or not await self._fail(error.problem):
                    pause = RETRY_SECONDS
            except Exception:  # one peer's nonsense must not take the host down
                log.exception("A round of worker %s failed", self._worker)
                self._sent, pause = None, RETRY_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self.bell.wait(), pause)

    async def _round(self) -> None:
        if not (peer := await self._reach()):
            return
        worker = await self._store.run(records.worker, self._worker)
        waiting = await self._store.run(turns.unfinished, worker.id)
        if worker.state == "archived" and not waiting:
            kept = await self._cargo.dismiss(peer, worker.id)
            await self._store.run(self._desk.dismissed, worker.id, kept=kept)
            self.bell.set()
            return
        if packed := bool(waiting) and all(turn.state == "queued" for turn in waiting):
            charter = await self._store.run(self._desk.charter, worker.id)
            await self._cargo.send(peer, worker.id, charter)
        if (await self._store.run(records.away, worker.id)).state:
            await self._sync(
                peer, await self._store.run(self._desk.wanted, worker.id, packed=packed)
            )

    async def _reach(self) -> Neighbour | None:
        device = (await self._store.run(records.away, self._worker)).peer
        peer = next((each for each in self._peers.known() if each.id == device), None)
        presence: Presence = "online" if self._peers.is_linked(device) else "offline"
        if peer is None:
            presence = "gone" if self._peers.introduced else "offline"
        await self._store.run(self._desk.mark, self._worker, presence)
        return peer if presence == "online" else None

    async def _sync(self, peer: Neighbour, wanted: Sync) -> None:
        if wanted == self._sent:
            return
        self._sent, answers, self._answers = wanted, tuple(self._answers), []
        tidings = await self._peers.ask(peer, wanted.model_copy(update={"answers": answers}))
        fresh = [news for news in tidings.news if news.number > wanted.heard]
        if any(map(_follows_work, fresh)):  # files first, so that a report finds them here
            await self._store.run(self._desk.collected, self._worker, await self._collect(peer))
        for news in fresh:
            await self._hear(news)
            self.bell.set()

    async def _collect(self, peer: Neighbour) -> str:
        """Returns why some of the work stays there, if any does."""
        try:
            left_out = await self._cargo.collect(peer, self._worker)
        except ProblemError as error:
            if error.problem.code in PASSING:
                raise
            return str(ToolError.of(error.problem))
        return f"These come only once it commits them: {', '.join(left_out)}" if left_out else ""

    async def _hear(self, news: News) -> None:
        try:
            result = await self._store.run(self._desk.hear, self._worker, news)
            text, refused = as_text(result), False
        except (ToolError, ProblemError) as error:
            why = ToolError.of(error.problem) if isinstance(error, ProblemError) else error
            text, refused = str(why), True
            await self._store.run(self._desk.refused, self._worker, news, text)
        if isinstance(news.event, Called):
            safe = self._store.redactor.text(text)
            self._answers.append(Answer(number=news.number, text=safe, refused=refused))

    async def _fail(self, problem: Problem) -> bool:
        if problem.code == "unknown_visitor":  # its store was replaced; the work is placed anew
            await self._store.run(records.change_away, self._worker, state=None, heard=0)
        return await self._store.run(self._desk.fail, self._worker, problem)


def _follows_work(news: News) -> bool:
    event = news.event
    return isinstance(event, TurnEnded) or (isinstance(event, Called) and event.tool in SPEAKING)


class Couriers:
    def __init__(self, store: Store, peers: Peers, desk: Desk, cargo: Cargo) -> None:
        self._store = store
        self._peers = peers
        self._desk = desk
        self._cargo = cargo
        self._out: dict[str, Courier] = {}  # by worker
        peers.serve(Nudge, self._nudged)

    async def attend(self) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            with self._store.listening(self._changed), self._peers.listening(self._relinked):
                for worker in await self._store.run(records.undismissed):
                    self._dispatch(worker.id)
                await asyncio.Future()

    def _dispatch(self, worker: str) -> None:
        if worker not in self._out:
            courier = Courier(worker, self._store, self._peers, self._desk, self._cargo)
            self._out[worker] = courier
            task = self._tasks.create_task(courier.serve())
            task.add_done_callback(lambda _: self._out.pop(worker))

    def _changed(self, event: object) -> None:
        if isinstance(event, TeamChanged):
            for worker in event.team.workers:
                if worker.host and worker.state != "archived":
                    self._dispatch(worker.id)
        if isinstance(event, TeamChanged | SessionChanged | OfferChanged | TurnEnded):
            for courier in self._out.values():
                courier.bell.set()

    def _relinked(self) -> None:
        for courier in self._out.values():
            courier.expect_news()

    async def _nudged(self, _peer: Neighbour, nudge: Nudge) -> Nudged:
        """A no is final, so it comes from the store: the couriers may not have started yet."""
        if courier := self._out.get(nudge.worker):
            courier.expect_news()
            return Nudged(wanted=True)
        held = await self._store.run(records.undismissed)
        return Nudged(wanted=any(worker.id == nudge.worker for worker in held))
