"""Decides which peers may start guest workers here, and keeps those workers' worktrees."""

import asyncio
from dataclasses import dataclass, field

from host_agent.api import remote_workers as api
from host_agent.api.team import GuestWorkerStarted
from host_agent.api.values import Actor
from host_agent.errors import ProblemError
from host_agent.features.mesh.peers import Neighbour, Peers
from host_agent.features.review.attributes import BRANCH, GUEST
from host_agent.features.review.git import patches, readable
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees import transfer
from host_agent.features.review.worktrees.contents import submodules
from host_agent.features.teams import records, tables
from host_agent.features.teams.attributes import LED_FROM
from host_agent.features.teams.model import GuestWorker
from host_agent.features.teams.peering import guest_id, system
from host_agent.features.teams.settings import WithTeams
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.rights import Rights
from relay.files import Blobs


@dataclass(frozen=True)
class GuestWorktrees:
    store: Store
    rights: Rights
    review: Review
    outgoing: OutgoingFiles
    blobs: Blobs
    _placing: asyncio.Lock = field(default_factory=asyncio.Lock)
    _listing: asyncio.Lock = field(default_factory=asyncio.Lock)  # listing may start a process

    def serve(self, peers: Peers) -> None:
        peers.serve(api.AskOffer, self._describe)
        peers.serve(api.AskModels, self._models)
        peers.serve(api.AskCommits, self._commits)
        peers.serve(api.Place, self._place)
        peers.serve(api.Collect, self._collect)

    def admitted(self, tx: Transaction, peer: Neighbour, actor: Actor, project: str) -> Actor:
        """The actor that its turns run as. Refuses unless the settings and shares allow it."""
        if project not in self._open_projects(tx, peer, actor):
            raise ProblemError("visit_refused", host=self._host, project=project)
        return self.rights.vouched(peer.owner, actor) or actor

    def require_active(self, guest: GuestWorker) -> None:
        if guest.archived_at:
            raise ProblemError("worker_archived", name=guest.label)
        if guest.evicted:
            raise ProblemError("visitor_evicted", host=self._host, name=guest.label)

    async def clear(self, guest: str, last: str | None) -> bool:
        """Removes its worktree and branch if the lead's host has it all. Returns whether so."""
        session = await self.store.run(sessions.get, guest)
        branch = BRANCH.of(session)
        project, worktrees = await self.review.placement.project(session), self.review.worktrees
        if worktrees.exists(project, branch):
            worktree = await self.review.placement.current(session)
            async with self.review.locks.exclusive(worktree):
                loss = await worktrees.loss(worktree, branch)
                synced = transfer.Captured(last or "", left_out=())
                if loss.output_count or await transfer.capture(worktree, branch) != synced:
                    return False
                async for each in submodules.within(worktree):  # a state has none of their files
                    if await each.checkout.status():
                        return False
                if await worktrees.discard(project, worktree, branch, loss.fingerprint):
                    return False
        await transfer.keep(project, branch, "")
        return True

    @property
    def _host(self) -> str:
        return self.rights.offer.settings.name

    def _open_projects(self, tx: Transaction, peer: Neighbour, claimed: Actor) -> tuple[str, ...]:
        actor = self.rights.vouched(peer.owner, claimed)
        granted = (p for p in peer.grants.projects if p in self.rights.offer.settings.projects)
        return tuple(p for p in granted if actor and self.rights.may(tx, actor, "prompt", p))

    def _agents(self) -> tuple[str, ...]:
        described = self.rights.offer.described()
        usable = (name for name in described.harnesses if self.rights.offer.harness(name).installed)
        return tuple(name for name in usable if name not in described.shells)

    def _check_agent(self, agent: str) -> None:
        if agent not in self._agents():
            raise ProblemError("unknown_harness", name=agent, choices=", ".join(self._agents()))

    async def _describe(self, peer: Neighbour, asked: api.AskOffer) -> api.WorkerOffer:
        projects = await self.store.run(self._open_projects, peer, asked.actor)
        if not projects:
            return api.WorkerOffer(os="", agents=(), projects=(), max_mode="plan")
        most = api.common_mode(self.rights.offer.settings.max_mode)
        return api.WorkerOffer(os=system(), agents=self._agents(), projects=projects, max_mode=most)

    async def _models(self, peer: Neighbour, asked: api.AskModels) -> api.AgentModels:
        if not (projects := await self.store.run(self._open_projects, peer, asked.actor)):
            raise ProblemError("not_shared", owner=self.rights.owner)
        self._check_agent(asked.agent)
        folder = self.rights.offer.settings.projects[projects[0]].path
        async with self._listing:
            models = await self.rights.offer.harness(asked.agent).models(folder)
        return api.AgentModels(models=tuple(models))

    async def _commits(self, peer: Neighbour, asked: api.AskCommits) -> api.Commits:
        await self.store.run(self.admitted, peer, asked.actor, asked.project)
        project = await self.review.placement.checkout(asked.project)
        return api.Commits(commits=tuple(await transfer.existing(project, asked.commits)))

    async def _place(self, peer: Neighbour, asked: api.Place) -> api.Placed:
        async with self._placing:  # a repeat may come while the first is still at work
            session = await self.store.run(self._session, peer, asked)
            branch = BRANCH.of(session)
            project = await self.review.placement.project(session)
            await transfer.unbundle(project, branch, asked.state, self.blobs.path(asked.bundle))
            start = await project.resolve(f"{asked.state}^")
            worktree = await self.review.worktrees.open(project, branch, start, guest=True)
            async with self.review.locks.exclusive(worktree):
                placed = session.at(worktree.folder)
                await self.store.run(self._register, peer, placed, asked)
                await transfer.apply(worktree, branch, asked.state, asked.last or "")
        return api.Placed(branch=branch)

    def _session(self, tx: Transaction, peer: Neighbour, asked: api.Place) -> SessionRecord:
        name = guest_id(peer.id, asked.worker)
        known = sessions.find(tx, name)
        self.admitted(tx, peer, asked.actor, known.project if known else asked.setup.project or "")
        if known:
            if not (guest := tables.guest_workers.get(tx, name)):  # it left so long ago
                raise ProblemError("worker_archived", name=known.label)
            self.require_active(guest)
            return known
        most = WithTeams.of(self.rights.offer.settings).max_workers
        if sum(each.peer == peer.id for each in records.present_guests(tx)) >= most:
            raise ProblemError("visitors_full", host=self._host, limit=str(most))
        if sessions.find(tx, asked.lead):  # its mode, budget and chat are not the peer's to use
            raise ProblemError("team_nested")
        self._check_agent(asked.setup.harness or "")
        mode = asked.charter.mode_within(self.rights.offer.settings.max_mode)
        ours = {"mode": mode, "branch": f"orcalink/{asked.charter.label}-{name[:8]}"}
        session = self.rights.offer.new_session(name, asked.setup.model_copy(update=ours))
        return LED_FROM.on(GUEST.on(session.under(asked.lead, asked.charter.label), True), peer.id)

    def _register(
        self, tx: Transaction, peer: Neighbour, session: SessionRecord, asked: api.Place
    ) -> None:
        """Stores the worker before its files come, so that no crash leaves them vetted."""
        if sessions.find(tx, session.id):
            tables.guest_workers.amend(tx, session.id, vetted=False)
            return
        person = self.admitted(tx, peer, asked.actor, session.project).person
        sessions.save(tx, session)
        profile = asked.charter.model_dump(include={"label", "role", "memory"})
        guest = GuestWorker(
            id=session.id, peer=peer.id, worker=asked.worker, actor=asked.actor, **profile
        )
        tables.guest_workers.add(tx, guest)
        if person != self.rights.owner:
            started = GuestWorkerStarted(person=person, host=peer.name, role=asked.charter.role)
            tx.append(session.id, "", started)

    async def _collect(self, peer: Neighbour, asked: api.Collect) -> api.Collected:
        """Returns the worker's files, even after the share that they were made under has ended."""
        session = await self.store.run(sessions.find, guest_id(peer.id, asked.worker))
        if session is None or session.project not in peer.grants.projects:
            project = session.project if session else ""
            raise ProblemError("visit_refused", host=self._host, project=project)
        branch = BRANCH.of(session)
        worktree = await self.review.placement.current(session)
        captured, digest = await transfer.capture(worktree, branch), None
        if captured.state != asked.last:
            bundle = await transfer.bundle(worktree, branch, captured.state, [asked.last])
            digest = (await self.outgoing.pack("work.bundle", "", bundle)).digest
        left_out = tuple(map(readable, captured.left_out[: patches.NAMED]))
        return api.Collected(state=captured.state, bundle=digest, left_out=left_out)
