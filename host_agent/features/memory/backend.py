"""The interface of both kinds of memory: a file of notes, and a PowerContext scope."""

from typing import Protocol

from host_agent.api.memory import Notes

PAGE = 10  # notes


class Backend(Protocol):
    """One project's notes, or one scope. Each method refuses with a `ProblemError`."""

    async def browse(self, page: str) -> Notes: ...

    async def search(self, query: str) -> Notes:
        """The best first."""

    async def add(self, text: str) -> None: ...

    async def forget(self, note: str) -> str:
        """Returns what it said."""

    async def recall(self, about: str, most_bytes: int) -> str:
        """What bears on a task, as text for an agent."""
