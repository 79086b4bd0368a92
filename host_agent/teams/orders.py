"""What a person can do to a team from chat."""

from host_agent.api import team as api
from host_agent.api.invokes import Receipt
from host_agent.api.worktree import Merged, Pushed
from host_agent.errors import ProblemError
from host_agent.invokes import InvokeTable
from host_agent.store import sessions
from host_agent.store.transaction import Transaction
from host_agent.teams import records, roster
from host_agent.teams.members import Members
from host_agent.teams.model import LONGEST_MESSAGE, Team
from host_agent.teams.post import Post
from host_agent.teams.staff import Staff
from host_agent.teams.workshop import Workshop


class Orders:
    def __init__(self, members: Members, staff: Staff, post: Post, workshop: Workshop) -> None:
        self._members = members
        self._store = members.store
        self._staff = staff
        self._post = post
        self._workshop = workshop

    def serve(self, table: InvokeTable) -> None:
        table.order(api.StartTeam, self._start)
        table.lookup(api.ShowTeam, self._show)
        table.order(api.ViewWorker, self._view)
        table.order(api.TellWorker, self._tell)
        table.order(api.StopWorkers, self._stop)
        table.errand(api.ArchiveWorker, self._archive)
        table.errand(api.EndTeam, self._end)
        table.errand(api.MergeTeam, self._merge)
        table.errand(api.ProposeTeam, self._propose)

    def _start(self, tx: Transaction, order: api.StartTeam) -> None:
        rights, goal = self._members.rights, order.goal[:LONGEST_MESSAGE]
        if (lead := sessions.find(tx, order.session)) is None:
            sessions.save(tx, lead := rights.offer.new_session(order.session, order.setup))
        self._staff.open(tx, lead, goal, order.actor, rights.cap(tx, order.actor, lead.project))
        team = self._members.person(tx, order).team
        records.change_team(tx, team.id, goal=goal)
        roster.announce(tx, team.id)

    async def _show(self, order: api.ShowTeam) -> api.TeamShown:
        if (team := await self._store.run(records.team_of, order.session)) is None:
            raise ProblemError("no_team")
        view = await self._store.run(roster.team_view, team.id)
        return api.TeamShown.model_validate({"team": self._store.redactor.value(view.model_dump())})

    def _view(self, tx: Transaction, order: api.ViewWorker) -> None:
        team = self._members.person(tx, order).team
        worker = order.worker and records.named(tx, team.id, order.worker, archived=True).id
        roster.focus(tx, team.id, worker)

    def _tell(self, tx: Transaction, order: api.TellWorker) -> None:
        by = self._members.person(tx, order)
        self._post.direct(tx, by, records.named(tx, by.team.id, order.worker), order.text, "steer")

    def _stop(self, tx: Transaction, order: api.StopWorkers) -> None:
        self._staff.stop(tx, self._members.person(tx, order).team, order.worker)

    async def _archive(self, order: api.ArchiveWorker) -> Receipt:
        by = await self._store.run(self._members.person, order)
        await self._staff.archive(by.team, order.worker)
        return Receipt()

    async def _end(self, order: api.EndTeam) -> Receipt:
        await self._staff.end((await self._store.run(self._members.person, order)).team)
        return Receipt()

    async def _merge(self, order: api.MergeTeam) -> Merged:
        return await self._workshop.land(await self._led(order.session, order.team))

    async def _propose(self, order: api.ProposeTeam) -> Pushed:
        pushed = await self._workshop.propose(await self._led(order.session, order.team))
        return Pushed.model_validate(self._store.redactor.value(pushed.model_dump()))

    async def _led(self, session: str, team_id: str) -> Team:
        team = await self._store.run(records.team, team_id)
        if team.lead != session:
            raise ProblemError("no_team")
        return team
