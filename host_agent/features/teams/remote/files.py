"""Keeps a remote worker's two worktrees in step."""

from collections.abc import Awaitable
from contextlib import suppress

from host_agent.api.remote_workers import AskCommits, Collect, Dismiss, Place, Profile
from host_agent.api.values import Setup
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import OUT_OF_REACH, Neighbour, Peers
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees import transfer
from host_agent.features.teams import tables
from host_agent.features.teams.diffs import Diffs
from host_agent.link.outgoing_files import LARGEST_FILE, OutgoingFiles
from host_agent.store import sessions
from host_agent.store.transaction import Store
from relay.errors import LinkError
from relay.files import Blobs
from relay.transfer import download, upload

GIT_SECONDS = 600  # for an invoke that runs several commands


class FileTransfer:
    def __init__(
        self,
        store: Store,
        review: Review,
        diffs: Diffs,
        peers: Peers,
        outgoing: OutgoingFiles,
        blobs: Blobs,
    ) -> None:
        self._store = store
        self._review = review
        self._diffs = diffs
        self._peers = peers
        self._outgoing = outgoing
        self._blobs = blobs

    async def send(self, peer: Neighbour, worker: str, profile: Profile) -> None:
        """Sends the worktree as it is here, unless the peer has that."""
        remote = await self._store.run(tables.remote_workers.one, worker)
        session = await self._store.run(sessions.get, worker)
        team_id = (await self._store.run(tables.workers.one, worker)).team
        actor = (await self._store.run(tables.teams.one, team_id)).actor
        worktree = await self._review.placement.current(session)
        async with self._review.locks.exclusive(worktree):
            state = (await transfer.capture(worktree, BRANCH.of(session))).state
        if state == remote.state:
            return
        likely = (*await transfer.sample_commits(worktree, state), *filter(None, [remote.state]))
        asked = AskCommits(actor=actor, project=remote.project, commits=likely)
        shared = (await self._peers.ask(peer, asked)).commits
        digest = await self._upload(
            peer, await transfer.bundle(worktree, BRANCH.of(session), state, shared)
        )
        runs_as = session.model_dump(include={"harness", "model", "effort"})
        place = Place(
            worker=worker,
            lead=session.parent,
            actor=actor,
            setup=Setup(project=remote.project, **runs_as),
            charter=profile,
            state=state,
            last=remote.state,
            bundle=digest,
        )
        placed = await self._peers.ask(peer, place, timeout=GIT_SECONDS)
        await self._store.run(
            tables.remote_workers.amend, worker, state=state, branch=placed.branch
        )

    async def collect(self, peer: Neighbour, worker: str) -> tuple[str, ...]:
        """Fetches the worktree as it is there. Returns the changed files that could not come."""
        remote = await self._store.run(tables.remote_workers.one, worker)
        assert remote.state, "there are no updates of a worker that was never placed"
        asked = Collect(worker=worker, last=remote.state)
        collected = await self._peers.ask(peer, asked, timeout=GIT_SECONDS)
        if digest := collected.bundle:
            await _transferring(
                peer, download(self._peers.link(peer), self._blobs, digest, LARGEST_FILE)
            )
            session = await self._store.run(sessions.get, worker)
            worktree = await self._review.placement.current(session)
            await transfer.unbundle(
                worktree, BRANCH.of(session), collected.state, self._blobs.path(digest)
            )
            async with self._review.locks.exclusive(worktree):
                await transfer.apply(worktree, BRANCH.of(session), collected.state, remote.state)
            await self._store.run(tables.remote_workers.amend, worker, state=collected.state)
            if (await self._store.run(tables.workers.one, worker)).state == "archived":
                with suppress(ProblemError):  # the files have come, whatever the card lists
                    await self._diffs.note_worker(worker)
        return collected.left_out

    async def dismiss(self, peer: Neighbour, worker: str) -> bool:
        """Tells the peer that the worker is archived. Returns whether it keeps the worktree."""
        last = (await self._store.run(tables.remote_workers.one, worker)).state
        asked = Dismiss(worker=worker, last=last)
        kept = (await self._peers.ask(peer, asked, timeout=GIT_SECONDS)).kept
        session = await self._store.run(sessions.get, worker)
        with suppress(ProblemError):  # the project may have been withdrawn since
            await transfer.keep(
                await self._review.placement.project(session), BRANCH.of(session), ""
            )
        return kept

    async def _upload(self, peer: Neighbour, bundle: bytes) -> str:
        digest = (await self._outgoing.pack("work.bundle", "", bundle)).digest
        try:
            await _transferring(peer, upload(self._peers.link(peer), self._blobs, digest))
        finally:  # made again, it has the same bytes, so a transfer goes on where it was cut
            self._blobs.path(digest).unlink(missing_ok=True)
        return digest


async def _transferring(peer: Neighbour, transfer: Awaitable[object]) -> None:
    try:
        await transfer
    except LinkError as error:
        if error.code in OUT_OF_REACH:
            raise ProblemError("peer_offline", host=peer.name) from error
        raise ProblemError("bundle_failed", str(error), host=peer.name) from error
