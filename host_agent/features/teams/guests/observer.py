"""Has a guest worker's files accepted first, if they come from someone who may not approve.

A set-up command, an allowed `make test` or an agent's extensions would run whatever they say.
"""

import json

from host_agent.api.events import ApprovalAsked
from host_agent.api.values import Action
from host_agent.errors import ProblemError
from host_agent.features.teams import tables
from host_agent.features.teams.observers import WorkerObserver
from host_agent.harnesses.protocol import Launch
from host_agent.sessions.asking import PendingRequest
from host_agent.store.transaction import Transaction


class GuestObserver(WorkerObserver):
    _table = tables.guest_workers

    async def equip(self, launch: Launch) -> Launch:
        if not await self._store.run(self._trusted):
            await self._ask(launch)
        await self._store.run(tables.guest_workers.amend, self.observed.session.id, vetted=True)
        return await super().equip(launch)

    def _trusted(self, tx: Transaction) -> bool:
        session, actor = self.observed.session, self.observed.turn.actor
        vetted = tables.guest_workers.one(tx, session.id).vetted
        return vetted or self._rights.may(tx, actor, "approve", session.project)

    async def _ask(self, launch: Launch) -> None:
        """Asks directly: the policy would refuse in `plan`, and could allow by a rule."""
        settings, turn = self._rights.offer.settings, self.observed.turn
        facts = {"files_from": turn.person, "folder": str(launch.folder)}
        if self._project and self._project.setup:
            facts["setup"] = self._project.setup
        detail = json.dumps(facts, indent=1, ensure_ascii=False)
        action = Action(kind="tool", tool="accept_files", detail=detail)
        request = ApprovalAsked(request="", action=action, seconds=settings.approval_hours * 3600)
        reminder_seconds = settings.reminder_minutes * 60
        settled = await PendingRequest(self._store, turn).ask(request, reminder_seconds)
        if settled.settlement not in ("allowed", "always"):
            raise ProblemError("files_refused", settled.reason, host=settings.name)
