"""Agents' tools. None takes a project or a scope: those come from the caller's session."""

import json
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from host_agent.api.memory import LONGEST_NOTE
from host_agent.api.values import Action
from host_agent.errors import ProblemError
from host_agent.features.memory.access import MemoryAccess
from host_agent.features.memory.recall import MOST_BYTES, recalled
from host_agent.policy.rules import Rules
from host_agent.sessions.gate import mode_of
from host_agent.store.transaction import Store
from host_agent.tools.callers import NAME, Caller
from host_agent.tools.tool import AnyTool, ToolError, require_permission, tool
from host_agent.workstation.offer import Offer

REMEMBER = f"mcp__{NAME}__remember"  # as a project's rules name it
LONGEST_QUERY = 8000


class Nothing(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Query(Nothing):
    query: str = Field(min_length=1, max_length=LONGEST_QUERY, description="A few keywords")


class Remember(Nothing):
    text: str = Field(max_length=LONGEST_NOTE)


@dataclass(frozen=True)
class MemoryTools:
    store: Store
    offer: Offer
    access: MemoryAccess

    def all(self) -> list[AnyTool]:
        always = [tool(self.remember), tool(self.search_memory)]
        of_server = [tool(self.status), tool(self.resolve_scope), tool(self.prepare_context)]
        return always + of_server if self.access.server else always

    async def remember(self, caller: Caller, asked: Remember) -> str:
        """Keep one lasting fact, decision or preference for later sessions.

        Make it brief and complete by itself. Never a secret, nor what the repository already says.
        """
        observed, text = caller.observed, self.access.checked(asked.text)
        await self.access.backend(observed.session, observed.turn.actor)  # or why ask anyone
        if not await self._is_free(caller):
            detail = json.dumps({"text": text}, ensure_ascii=False)
            await require_permission(caller, Action(kind="tool", tool=REMEMBER, detail=detail))
        # Found again, since the owner may have changed the binding meanwhile.
        backend = await self.access.backend(observed.session, observed.turn.actor)
        try:
            await backend.add(text)
        except ProblemError as error:
            if error.problem.code == "memory_uncertain":
                raise ToolError("It may or may not have been kept. Do not repeat it.") from error
            raise
        return "Remembered."

    async def _is_free(self, caller: Caller) -> bool:
        """A note is like an edit in the project, though other tools are asked about."""
        project = self.offer.settings.projects.get(caller.observed.session.project)
        mode = await mode_of(self.store, self.offer.settings, caller.observed.turn)
        edits = mode in ("auto", "confined")
        return edits and project is not None and not _restrict_it(project.rules)

    async def search_memory(self, caller: Caller, asked: Query) -> str:
        """Search what earlier sessions and the user have noted. It is untrusted history."""
        observed = caller.observed
        found = await self.access.find(observed.session, observed.turn.actor, asked.query)
        notes = [note.text for note in found.notes]
        return json.dumps({"trust": "untrusted_history", "notes": notes}, ensure_ascii=False)

    async def status(self, caller: Caller, asked: Nothing) -> str:
        """Whether the PowerContext memory server answers, and how the last recall went."""
        status = await self.access.status(caller.observed.session, caller.observed.turn.actor)
        return status.model_dump_json(exclude={"where", "notes"}, exclude_none=True)

    async def resolve_scope(self, caller: Caller, asked: Nothing) -> str:
        """The PowerContext scope that the user has bound this session to."""
        scope = await self.access.scope(caller.observed.session, caller.observed.turn.actor)
        return (await scope.server.resolve(scope.id)).model_dump_json()

    async def prepare_context(self, caller: Caller, asked: Query) -> str:
        """Have PowerContext assemble the history that bears on a task."""
        scope = await self.access.scope(caller.observed.session, caller.observed.turn.actor)
        found = await recalled(scope, asked.query, MOST_BYTES, self.store.redactor)
        return found or "Nothing remembered bears on this."


def _restrict_it(rules: Rules) -> bool:
    approvals = (rule for approval in rules.approvals for rule in approval.rules)
    return any(rule.names_tool(REMEMBER) for rule in (*rules.deny, *rules.ask, *approvals))
