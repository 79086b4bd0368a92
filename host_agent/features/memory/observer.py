"""Before each prompt, recalls from PowerContext and captures to it. No failure stops the turn."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace

from host_agent.api.memory import Attempt, Result
from host_agent.errors import ProblemError
from host_agent.features.memory import bindings
from host_agent.features.memory.access import MemoryAccess
from host_agent.features.memory.powercontext import ScopeBackend
from host_agent.features.memory.recall import has_recall, recalled, room_after
from host_agent.features.memory.settings import WithMemory
from host_agent.harnesses.protocol import Input, Launch
from host_agent.sessions.observers import Observed, Observer

LONGEST_CAPTURE = 200_000  # characters: the server's limit

INSTRUCTIONS = """\
This project has notes that outlast a session. Look in them with the search_memory tool of the \
orca server before work that earlier decisions may bear on."""


def observe(access: MemoryAccess, observed: Observed) -> Observer:
    if observed.harness.capabilities.takes_commands:
        return Observer(observed)
    return Recall(access, observed) if access.server else MentionNotes(observed)


class MentionNotes(Observer):
    async def equip(self, launch: Launch) -> Launch:
        return launch.instructed(INSTRUCTIONS)


class Recall(Observer):
    """Adds recalled text to a prompt. It comes last, to measure what the harness gets."""

    def __init__(self, access: MemoryAccess, observed: Observed) -> None:
        super().__init__(observed)
        self._store, self._rights = access.store, access.rights
        self._access = access
        self._recalled = ""

    async def before(self, prompt: Input) -> Input:
        turn = self.observed.turn
        if prompt.slash or turn.origin == "agent" or not turn.text.strip():
            return prompt
        recall, capture = await self._attempts(prompt)
        await self._store.run(bindings.note_attempts, turn.session, recall, capture)
        if not self._recalled:
            return prompt
        return replace(prompt, text=f"{prompt.text}\n\n{self._recalled}")

    async def _attempts(self, prompt: Input) -> tuple[Attempt, Attempt | None]:
        turn = self.observed.turn
        try:
            scope = await self._access.scope(self.observed.session, turn.actor)
        except ProblemError:
            return Attempt(result="unbound"), Attempt(result="unbound")
        # No recall either: the prompt would reach the server as the query.
        if await asyncio.to_thread(self._store.redactor.suspects, turn.text):
            return Attempt(result="credential"), Attempt(result="credential")
        if turn.sender or turn.scheduled or turn.origin != "prompt":  # no person's new words
            return await _attempt(self._recall(scope, prompt)), None
        return await asyncio.gather(
            _attempt(self._recall(scope, prompt)), _attempt(self._capture(scope))
        )

    async def _recall(self, scope: ScopeBackend, prompt: Input) -> Result:
        if has_recall(prompt.text):  # a plan's lessons
            return "done"
        if not (room := room_after(prompt.text)):
            return "too_long"
        self._recalled = await recalled(scope, self.observed.turn.text, room, self._store.redactor)
        return "done" if self._recalled else "empty"

    async def _capture(self, scope: ScopeBackend) -> Result:
        """Only what the person typed: neither the chat that it quotes, nor what was recalled."""
        turn, project = self.observed.turn, self.observed.session.project
        if not WithMemory.of(self._rights.offer.settings).memory.capture:
            return "off"
        if not await self._store.run(self._rights.may, turn.actor, "approve", project):
            return "guest"
        if len(turn.text) > LONGEST_CAPTURE:
            return "too_long"
        await scope.capture(f"orcalink:{turn.id}", self._store.redactor.text(turn.text))
        return "done"


async def _attempt(step: Awaitable[Result]) -> Attempt:
    try:
        return Attempt(result=await step)
    except ProblemError as error:
        return Attempt(result="failed", problem=error.problem)
