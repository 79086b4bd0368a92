"""What the policy knows of a confined session's sandbox, and what a harness can tell it."""

from pathlib import Path, PurePath
from typing import Protocol

from host_agent.api.values import Action


class SandboxAccess(Protocol):
    """The paths have their symlinks resolved. The questions are asked from a thread."""

    @property
    def temp(self) -> Path:
        """The folder that it sees as `/tmp`."""

    def can_read(self, path: PurePath) -> bool:
        """Whether a command can."""

    def can_write(self, path: PurePath) -> bool: ...

    def agent_can_read(self, path: PurePath) -> bool:
        """Whether the agent's own file tools can."""

    def agent_can_write(self, path: PurePath) -> bool: ...

    async def catch_up(self) -> None:
        """From here on, those answers are of the files as this turn found them."""

    async def let_out(self, command: str, folder: Path) -> None:
        """The next time that exactly this command is run, it runs outside."""


class Outside(Action):
    """A command that the agent wants to run outside the sandbox."""

    why: str = ""  # in the agent's words


class Contained(Action):
    """A tool whose server runs in the sandbox, and has been given no credential."""
