"""Keeps a remote worker's two worktrees in step."""

from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass

from host_agent.api.remote_workers import AskCommits, Collect, Dismiss, Place, Profile
from host_agent.api.values import Setup
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import OUT_OF_REACH, Neighbour, Peers
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees import transfer
from host_agent.features.teams import tables
from host_agent.features.teams.attributes import TEAM
from host_agent.features.teams.diffs import Diffs
from host_agent.link.outgoing_files import LARGEST_FILE, OutgoingFiles
from host_agent.store import sessions
from host_agent.store.transaction import Store
from relay.errors import LinkError
from relay.files import Blobs
from relay.transfer import download, upload

GIT_SECONDS = 600  # for an invoke that runs several commands


@dataclass(frozen=True)
class FileTransfer:
    store: Store
    review: Review
    diffs: Diffs
    peers: Peers
    outgoing: OutgoingFiles
    blobs: Blobs

    async def send(self, peer: Neighbour, worker: str, profile: Profile) -> None:
        """Sends the worktree as it is here, unless the peer has that."""
        remote = await self.store.run(tables.remote_workers.one, worker)
        session = await self.store.run(sessions.get, worker)
        actor = (await self.store.run(tables.teams.one, TEAM.of(session))).actor
        branch = BRANCH.of(session)
        worktree = await self.review.placement.current(session)
        async with self.review.locks.exclusive(worktree):
            state = (await transfer.capture(worktree, branch)).state
        if state == remote.state:
            return
        likely = (*await transfer.sample_commits(worktree, state), *filter(None, [remote.state]))
        asked = AskCommits(actor=actor, project=remote.project, commits=likely)
        shared = (await self.peers.ask(peer, asked)).commits
        digest = await self._upload(peer, await transfer.bundle(worktree, branch, state, shared))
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
        placed = await self.peers.ask(peer, place, timeout=GIT_SECONDS)
        await self.store.run(tables.remote_workers.amend, worker, state=state, branch=placed.branch)

    async def collect(self, peer: Neighbour, worker: str) -> tuple[str, ...]:
        """Fetches the worktree as it is there. Returns the changed files that could not come."""
        remote = await self.store.run(tables.remote_workers.one, worker)
        assert remote.state, "there are no updates of a worker that was never placed"
        asked = Collect(worker=worker, last=remote.state)
        collected = await self.peers.ask(peer, asked, timeout=GIT_SECONDS)
        if digest := collected.bundle:
            fetching = download(self.peers.link(peer), self.blobs, digest, LARGEST_FILE)
            await _transferring(peer, fetching)
            session = await self.store.run(sessions.get, worker)
            worktree, branch = await self.review.placement.current(session), BRANCH.of(session)
            await transfer.unbundle(worktree, branch, collected.state, self.blobs.path(digest))
            async with self.review.locks.exclusive(worktree):
                await transfer.apply(worktree, branch, collected.state, remote.state)
            await self.store.run(tables.remote_workers.amend, worker, state=collected.state)
            if (await self.store.run(tables.workers.one, worker)).state == "archived":
                with suppress(ProblemError):  # the files have come, whatever the card lists
                    await self.diffs.note_worker(worker)
        return collected.left_out

    async def dismiss(self, peer: Neighbour, worker: str) -> bool:
        """Tells the peer that the worker is archived. Returns whether it keeps the worktree."""
        last = (await self.store.run(tables.remote_workers.one, worker)).state
        asked = Dismiss(worker=worker, last=last)
        kept = (await self.peers.ask(peer, asked, timeout=GIT_SECONDS)).kept
        session = await self.store.run(sessions.get, worker)
        branch = BRANCH.of(session)
        with suppress(ProblemError):  # the project may have been withdrawn since
            await transfer.keep(await self.review.placement.project(session), branch, "")
        return kept

    async def _upload(self, peer: Neighbour, bundle: bytes) -> str:
        digest = (await self.outgoing.pack("work.bundle", "", bundle)).digest
        try:
            await _transferring(peer, upload(self.peers.link(peer), self.blobs, digest))
        finally:  # made again, it has the same bytes, so a transfer goes on where it was cut
            self.blobs.path(digest).unlink(missing_ok=True)
        return digest


async def _transferring(peer: Neighbour, transfer: Awaitable[object]) -> None:
    try:
        await transfer
    except LinkError as error:
        if error.code in OUT_OF_REACH:
            raise ProblemError("peer_offline", host=peer.name) from error
        raise ProblemError("bundle_failed", str(error), host=peer.name) from error
