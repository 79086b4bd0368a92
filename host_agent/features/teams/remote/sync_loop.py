"""For each remote worker, a loop that brings its peer in line with the store.

Nothing is remembered between rounds that the store lacks, so a cut or a restart only delays one.
"""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from host_agent.api.events import OfferChanged, SessionChanged, TurnEnded
from host_agent.api.remote_workers import Answer, Called, Notified, Notify, Sync, Update
from host_agent.api.team import Presence, TeamChanged
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.features.teams import records, tables
from host_agent.features.teams.members import as_text
from host_agent.features.teams.peering import REPORTING
from host_agent.features.teams.remote.files import FileTransfer
from host_agent.features.teams.remote.turns import RemoteTurns
from host_agent.policy.places import is_credential
from host_agent.store import turns
from host_agent.store.transaction import Store
from host_agent.system.tasks import until_set
from host_agent.tools.tool import ToolError

log = logging.getLogger(__name__)

RETRY_SECONDS = 5
TRANSIENT = ("peer_offline", "turn_running")  # problems that waiting mends
PRIVATE = "may hold credentials, so it stays there. Tell the user."
TOO_LARGE = "comes only once it is committed."


@dataclass
class SyncLoop:
    store: Store
    peers: Peers
    remote_turns: RemoteTurns
    transfer: FileTransfer
    worker: str
    due: asyncio.Event = field(default_factory=asyncio.Event)
    _sent: Sync | None = None  # the last, unless there may be updates since
    _answers: list[Answer] = field(default_factory=list)

    def expect_updates(self) -> None:
        self._sent = None
        self.due.set()

    async def serve(self) -> None:
        while not (await self.store.run(tables.remote_workers.one, self.worker)).dismissed:
            self.due.clear()
            pause: float | None = None
            try:
                await self._round()
            except ProblemError as error:
                self._sent = None
                if error.problem.code in TRANSIENT or not await self._fail(error.problem):
                    pause = RETRY_SECONDS
            except Exception:  # one peer's nonsense must not take the host down
                log.exception("A round of worker %s failed", self.worker)
                self._sent, pause = None, RETRY_SECONDS
            await until_set(self.due, pause)

    async def _round(self) -> None:
        if not (peer := await self._reach()):
            return
        worker = await self.store.run(tables.workers.one, self.worker)
        waiting = await self.store.run(turns.unfinished, worker.id)
        if worker.state == "archived" and not waiting:
            kept = await self.transfer.dismiss(peer, worker.id)
            await self.store.run(self.remote_turns.dismissed, worker.id, kept=kept)
            self.due.set()
            return
        if sending := bool(waiting) and all(turn.state == "queued" for turn in waiting):
            profile = await self.store.run(self.remote_turns.profile, worker.id)
            await self.transfer.send(peer, worker.id, profile)
        if (await self.store.run(tables.remote_workers.one, worker.id)).state:
            wanted = await self.store.run(self.remote_turns.wanted, worker.id, files_sent=sending)
            await self._sync(peer, wanted)

    async def _reach(self) -> Neighbour | None:
        device = (await self.store.run(tables.remote_workers.one, self.worker)).peer
        peer = next((each for each in self.peers.known() if each.id == device), None)
        presence: Presence = "online" if self.peers.is_linked(device) else "offline"
        if peer is None:
            presence = "gone" if self.peers.introduced else "offline"
        await self.store.run(self.remote_turns.mark, self.worker, presence)
        return peer if presence == "online" else None

    async def _sync(self, peer: Neighbour, wanted: Sync) -> None:
        if wanted == self._sent:
            return
        self._sent, answers, self._answers = wanted, tuple(self._answers), []
        reply = await self.peers.ask(peer, wanted.model_copy(update={"answers": answers}))
        fresh = [update for update in reply.news if update.number > wanted.heard]
        if any(map(_needs_files, fresh)):  # files first, so that a report finds them here
            shortfall = await self._collect(peer)
            await self.store.run(self.remote_turns.collected, self.worker, shortfall)
        for update in fresh:
            await self._apply(update)
            self.due.set()

    async def _collect(self, peer: Neighbour) -> str:
        """Fetches the worker's files. Returns why some stay there, if any do."""
        try:
            left_out = await self.transfer.collect(peer, self.worker)
        except ProblemError as error:
            if error.problem.code in TRANSIENT:
                raise
            return str(ToolError.of(error.problem))
        return "\n".join(f"{x} {PRIVATE if is_credential(x) else TOO_LARGE}" for x in left_out)

    async def _apply(self, update: Update) -> None:
        try:
            result = await self.store.run(self.remote_turns.apply, self.worker, update)
            text, refused = as_text(result), False
        except (ToolError, ProblemError) as error:
            why = ToolError.of(error.problem) if isinstance(error, ProblemError) else error
            text, refused = str(why), True
            await self.store.run(self.remote_turns.refused, self.worker, update, text)
        if isinstance(update.event, Called):
            safe = self.store.redactor.text(text)
            self._answers.append(Answer(number=update.number, text=safe, refused=refused))

    async def _fail(self, problem: Problem) -> bool:
        if problem.code == "unknown_visitor":  # its store was replaced; the work is placed anew
            await self.store.run(tables.remote_workers.amend, self.worker, state=None, heard=0)
        return await self.store.run(self.remote_turns.fail, self.worker, problem)


def _needs_files(update: Update) -> bool:
    event = update.event
    return isinstance(event, TurnEnded) or (isinstance(event, Called) and event.tool in REPORTING)


class SyncLoops:
    def __init__(self, store: Store, peers: Peers, new_loop: Callable[[str], SyncLoop]) -> None:
        self._store = store
        self._peers = peers
        self._new_loop = new_loop
        self._loops: dict[str, SyncLoop] = {}  # by worker
        peers.serve(Notify, self._notified)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as self._tasks:
            with self._store.listening(self._changed), self._peers.listening(self._relinked):
                for worker in await self._store.run(records.held_by_peers):
                    self._start(worker.id)
                await asyncio.Future()

    def _start(self, worker: str) -> None:
        if worker not in self._loops:
            loop = self._loops[worker] = self._new_loop(worker)
            task = self._tasks.create_task(loop.serve())
            task.add_done_callback(lambda _: self._loops.pop(worker))

    def _changed(self, event: object) -> None:
        if isinstance(event, TeamChanged):
            for worker in event.team.workers:
                if worker.host and worker.state != "archived":
                    self._start(worker.id)
        if isinstance(event, TeamChanged | SessionChanged | OfferChanged | TurnEnded):
            for loop in self._loops.values():
                loop.due.set()

    def _relinked(self) -> None:
        for loop in self._loops.values():
            loop.expect_updates()

    async def _notified(self, _peer: Neighbour, notice: Notify) -> Notified:
        """Says if the worker is wanted. A no is final, so it comes from the store."""
        if loop := self._loops.get(notice.worker):
            loop.expect_updates()
            return Notified(wanted=True)
        held = await self._store.run(records.held_by_peers)
        return Notified(wanted=any(worker.id == notice.worker for worker in held))
