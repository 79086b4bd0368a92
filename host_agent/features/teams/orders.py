"""What a person can do to a team from chat."""

from dataclasses import dataclass
from typing import TypeVar

from host_agent.api import team as api
from host_agent.api.invokes import Receipt
from host_agent.api.worktree import Merged, Pushed
from host_agent.errors import ProblemError
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.branches import Branches
from host_agent.features.teams.diffs import Diffs
from host_agent.features.teams.lifecycle import Lifecycle
from host_agent.features.teams.members import Members
from host_agent.features.teams.messaging import Messaging
from host_agent.features.teams.model import LONGEST_MESSAGE, Member, Team
from host_agent.link.invokes import InvokeTable
from host_agent.store import sessions
from host_agent.store.transaction import Store, Transaction

ReceiptT = TypeVar("ReceiptT", bound=Receipt)
AboutWorker = api.ViewWorker | api.TellWorker | api.StopWorkers | api.ArchiveWorker


@dataclass(frozen=True)
class Orders:
    store: Store
    members: Members
    lifecycle: Lifecycle
    messaging: Messaging
    branches: Branches
    diffs: Diffs

    def serve(self, table: InvokeTable) -> None:
        table.order(api.StartTeam, self._start)
        table.lookup(api.ShowTeam, self._show)
        table.lookup(api.ShowTeamDiff, self._diff)
        table.order(api.ViewWorker, self._view)
        table.order(api.TellWorker, self._tell)
        table.order(api.StopWorkers, self._stop)
        table.at_most_once(api.ArchiveWorker, self._archive)
        table.at_most_once(api.EndTeam, self._end)
        table.at_most_once(api.MergeTeam, self._merge)
        table.at_most_once(api.ProposeTeam, self._propose)

    def _start(self, tx: Transaction, order: api.StartTeam) -> None:
        _require_current(tx, order.session, order.team)
        rights, goal = self.members.rights, order.goal[:LONGEST_MESSAGE]
        if (lead := sessions.find(tx, order.session)) is None:
            sessions.save(tx, lead := rights.offer.new_session(order.session, order.setup))
        self.lifecycle.open(tx, lead, goal, order.actor, rights.cap(tx, order.actor, lead.project))
        team = self.members.person(tx, order).team
        tables.teams.amend(tx, team.id, goal=goal)
        status.announce(tx, team.id)

    async def _show(self, order: api.ShowTeam) -> api.TeamShown:
        if (team := await self.store.run(records.team_of, order.session)) is None:
            raise ProblemError("no_team")
        await self.branches.notice_merge(team)
        view = await self.store.run(status.team_view, team.id)
        return self._redacted(api.TeamShown(team=view))

    async def _diff(self, order: api.ShowTeamDiff) -> api.TeamDiff:
        latest = await self.store.run(records.team_of, order.session)
        team = await self._led(order.session, order.team or (latest.id if latest else ""))
        if order.worker:
            worker = await self.store.run(records.named, team.id, order.worker, archived=True)
            return self._redacted(await self.diffs.of_worker(team, worker))
        return self._redacted(await self.diffs.of_team(team))

    def _view(self, tx: Transaction, order: api.ViewWorker) -> None:
        team = self._about(tx, order).team
        worker = order.worker and records.named(tx, team.id, order.worker, archived=True).id
        status.focus(tx, team.id, worker)

    def _tell(self, tx: Transaction, order: api.TellWorker) -> None:
        by = self._about(tx, order)
        worker = records.named(tx, by.team.id, order.worker)
        self.messaging.direct(tx, by, worker, order.text, "steer")

    def _stop(self, tx: Transaction, order: api.StopWorkers) -> None:
        _require_current(tx, order.session, order.team)
        self.lifecycle.stop(tx, self._about(tx, order).team, order.worker)

    async def _archive(self, order: api.ArchiveWorker) -> Receipt:
        by = await self.store.run(self._about, order)
        await self.lifecycle.archive(by.team, order.worker)
        return Receipt()

    async def _end(self, order: api.EndTeam) -> Receipt:
        def find(tx: Transaction) -> Team:
            _require_current(tx, order.session, order.team)
            return self.members.person(tx, order).team

        await self.lifecycle.end(await self.store.run(find))
        return Receipt()

    async def _merge(self, order: api.MergeTeam) -> Merged:
        team = await self._led(order.session, order.team)
        await self.branches.notice_merge(team)
        return self._redacted(await self.branches.merge(team, order.into, order.confirms))

    async def _propose(self, order: api.ProposeTeam) -> Pushed:
        team = await self._led(order.session, order.team)
        return self._redacted(await self.branches.propose(team, order.confirms))

    def _redacted(self, receipt: ReceiptT) -> ReceiptT:
        return receipt.model_validate(self.store.redactor.value(receipt.model_dump()))

    def _about(self, tx: Transaction, order: AboutWorker) -> Member:
        """The order's sender as a member. Refuses the id of an earlier team's worker."""
        if (earlier := records.team_of(tx, order.worker)) and earlier.lead == order.session:
            _require_current(tx, order.session, earlier.id)
        return self.members.person(tx, order)

    async def _led(self, session: str, team_id: str) -> Team:
        team = await self.store.run(tables.teams.get, team_id)
        if team is None or team.lead != session:
            raise ProblemError("no_team")
        return team


def _require_current(tx: Transaction, lead: str, team_id: str) -> None:
    team = records.team_of(tx, lead)
    if team_id and not (team and team.id == team_id and team.state == "active"):
        raise ProblemError("team_over")
