"""Who a tool's caller or an order's actor is to a team, and tools that go by that."""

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
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, ArgumentsT, Tool
from host_agent.workstation.rights import Rights

Rank = Literal["lead", "worker"]


def rank_of(caller: Caller) -> Rank | None:
    session = caller.observed.session
    if not TEAM.of(session) or LED_FROM.of(session):  # a visitor's team is on another workstation
        return None
    return "worker" if session.parent else "lead"


def as_text(answer: object) -> str:
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


@dataclass(frozen=True)
class Members:
    store: Store
    rights: Rights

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

    def tool(
        self,
        name: str,
        does: str,
        arguments: type[ArgumentsT],
        work: Callable[[Transaction, Member, ArgumentsT], object],
        *ranks: Rank,
    ) -> AnyTool:
        """One that does all its work in a transaction."""

        async def run(caller: Caller, asked: ArgumentsT) -> object:
            return await self.store.run(lambda tx: work(tx, self.agent(tx, caller), asked))

        return self.slow_tool(name, does, arguments, run, *ranks)

    def slow_tool(
        self,
        name: str,
        does: str,
        arguments: type[ArgumentsT],
        work: Callable[[Caller, ArgumentsT], Awaitable[object]],
        *ranks: Rank,
    ) -> AnyTool:
        """By default it is the lead's alone. An answer that is not text is given as JSON."""

        async def run(caller: Caller, asked: ArgumentsT) -> str:
            return self.store.redactor.text(as_text(await work(caller, asked)))

        return Tool(name, does, arguments, run, lambda c: rank_of(c) in (ranks or ("lead",)))

    def _team(self, tx: Transaction, session: str, person: str) -> Team:
        """Its turns run as whoever started it, so nobody else but the owner may direct it."""
        team = records.team_of(tx, session)
        if team is None or team.state != "active":
            raise ProblemError("no_team")
        if person not in (team.actor.person, self.rights.owner):
            raise ProblemError("not_your_team", person=team.actor.person)
        return team
