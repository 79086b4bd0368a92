"""For a harness to which a project's own files can give things to run, or permissions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from host_agent.api.trust import ItemKind


@dataclass(frozen=True)
class Item:
    """One thing that runs or permits. It reads the same in each worktree of the project."""

    kind: ItemKind
    shown: str  # one line for the card. Of variables and headers, it has only the names
    content: str = field(default="", repr=False)  # all else that counts as a change; never shown
    rules: tuple[str, ...] = ()  # what it lets go unasked, as in a project's `allow` setting
    trusted: bool = False  # the harness's own record approves exactly this


@dataclass(frozen=True)
class ProjectConfig:
    items: Sequence[Item] = ()
    # The harness's own record trusts the folder. That stands for the owner's first answer.
    trusted: bool = False


@runtime_checkable
class NeedsTrust(Protocol):
    """It loads the items only with `Launch.trust`, and instructions and restrictions always."""

    def project_config(self, folder: Path) -> ProjectConfig:
        """As the files read now. Blocks, runs nothing of theirs, and may raise `ProblemError`."""
