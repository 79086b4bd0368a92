"""For a harness whose own settings can forbid things, or demand a question."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

from host_agent.errors import ProblemError
from host_agent.policy.restrictions import Restriction

T = TypeVar("T")


@dataclass(frozen=True)
class OwnRules:
    restrictions: Sequence[Restriction] = ()
    stamp: str = ""  # becomes `Launch.own_rules`


@runtime_checkable
class Restricted(Protocol):
    def own_rules(self, folder: Path) -> OwnRules:
        """As its settings read now. Blocks, and raises a `ProblemError` for a broken file."""


def own_rules_of(harness: object, folder: Path) -> OwnRules:
    return harness.own_rules(folder) if isinstance(harness, Restricted) else OwnRules()


def settings_folders(folder: Path) -> list[tuple[Path, Path]]:
    """Each folder whose settings bear on this one, with the folder that they speak of.

    These go from the top of its repository down. A worktree may lack the user's local settings,
    so it has those of the main checkout as well.
    """
    folder = Path(os.path.realpath(folder))
    root = next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)
    own = [up for up in (*reversed(folder.parents), folder) if up.is_relative_to(root)]
    pairs = [(each, each) for each in own]
    if main := _main_checkout(root):
        pairs += ((main / each.relative_to(root), each) for each in own)
    return pairs


def read_settings(file: Path, parse: Callable[[str], T]) -> T | None:
    """None if it is missing or empty. `parse` raises a `ValueError` for what it cannot read."""
    try:
        text = file.read_text("utf-8-sig")
        return parse(text) if text.strip() else None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, SyntaxError) as error:
        raise ProblemError("broken_own_rules", _cause(error), file=str(file)) from error


def wildcard(pattern: str) -> Callable[[str], bool]:
    """`*` is any text. A last ` *` may also be nothing, so that `ls *` matches `ls`."""
    stem = pattern.removesuffix(" *")
    expression = ".*".join(map(re.escape, re.split(r"\*+", stem))) + "( .*)?" * (stem != pattern)
    return lambda text: re.fullmatch(expression, text, re.DOTALL) is not None


def _cause(error: Exception) -> str:
    """Without the file's content, which may hold keys."""
    if isinstance(error, json.JSONDecodeError | SyntaxError):
        return f"{error.msg} (line {error.lineno})"
    return str(error).split("[type=")[0][:300]


def _main_checkout(root: Path) -> Path | None:
    if not (pointer := root / ".git").is_file():
        return None
    own = root / pointer.read_text("utf-8", "replace").strip().removeprefix("gitdir: ")
    own = Path(os.path.realpath(own))
    return own.parents[2] if own.parts[-3:-1] == (".git", "worktrees") else None
