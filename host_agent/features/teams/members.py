"""Who a tool's caller or an order's actor is to a team."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from host_agent.api.invokes import Order
from host_agent.errors import ProblemError
from host_agent.features.teams import records
from host_agent.features.teams.attributes import LED_FROM, TEAM
from host_agent.features.teams.model import HUMAN, LEAD, Member, Team
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, Tool, declared
from host_agent.workstation.rights import Rights

Role = Literal["lead", "worker", "guest"]


def role_of(session: SessionRecord) -> Role | None:
    if LED_FROM.of(session):
        return "guest"
    return ("worker" if session.parent else "lead") if TEAM.of(session) else None


def offered_to(role: Role) -> Callable[[Caller], bool]:
    return lambda caller: role_of(caller.observed.session) == role


def as_text(answer: object) -> str:
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


@dataclass(frozen=True)
class Members:
    store: Store
    rights: Rights

    async def calling(self, caller: Caller) -> Member:
        return await self.store.run(self.agent, caller)

    def agent(self, tx: Transaction, caller: Caller) -> Member:
        return self.in_turn(tx, turns.find(tx, caller.observed.turn.id) or caller.observed.turn)

    def in_turn(self, tx: Transaction, turn: TurnRecord) -> Member:
        team = self._team(tx, turn.session, turn.person)
        name = LEAD if team.lead == turn.session else records.named(tx, team.id, turn.session).label
        return Member(team, name, turn.cap, turn.id)

    def person(self, tx: Transaction, order: Order[Any]) -> Member:
        team = self._team(tx, order.session, order.actor.person)
        project = sessions.get(tx, team.lead).project
        return Member(team, HUMAN, self.rights.cap(tx, order.actor, project))

    def lead_tool(self, work: Callable[[Caller, Any], Awaitable[object]]) -> AnyTool:
        """Declares a tool of the lead's. What it returns is redacted, and JSON unless text."""

        async def run(caller: Caller, asked: Any) -> str:
            return self.store.redactor.text(as_text(await work(caller, asked)))

        return Tool(*declared(work), run, offered_to("lead"))

    def _team(self, tx: Transaction, session: str, person: str) -> Team:
        """The session's active team, which only whoever started it and the owner may direct."""
        team = records.team_of(tx, session)
        if team is None or team.state != "active":
            raise ProblemError("no_team")
        if person not in (team.actor.person, self.rights.owner):
            raise ProblemError("not_your_team", person=team.actor.person)
        return team
