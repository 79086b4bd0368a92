"""Shows a tool call to the policy and to people, however a harness words it."""

import difflib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from host_agent.api.values import Action
from host_agent.policy.searches import LISTING, Search, Searching

LARGEST_DIFFED = 2**21  # bytes of the file as it is
SUMMARY_KEYS = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "path",
    "url",
    "query",
    "description",
)


def summary_of(arguments: Mapping[str, object]) -> str:
    return next((str(arguments[key]) for key in SUMMARY_KEYS if key in arguments), "")


def in_full(arguments: object) -> str:
    return json.dumps(arguments, indent=2, ensure_ascii=False)


def path_in(folder: Path, written: str, home: Path | None = None) -> Path:
    """As harnesses read a path: `..` is folded before symlinks are followed.

    Give `home` for one that expands `~`.
    """
    if home and (written == "~" or written.startswith("~/")):
        written = f"{home}{written[1:]}"
    return Path(os.path.normpath(folder / written))


def search_action(
    tool: str, path: Path, detail: str, pattern: object, globs: Sequence[str] = ()
) -> Action:
    """For a tool that runs `rg --hidden`, as those of all the harnesses do."""
    search = Search((pattern,) if isinstance(pattern, str) else None, tuple(filter(None, globs)))
    return Searching(kind="read", tool=tool, target=str(path), detail=detail, search=search)


def listing_action(tool: str, path: Path, detail: str = "") -> Action:
    """For a tool that shows only the names in a folder."""
    return Searching(kind="read", tool=tool, target=str(path), detail=detail, search=LISTING)


def edit_action(
    tool: str,
    path: Path,
    *,
    content: str | None = None,
    replacements: Sequence[tuple[str, str]] = (),
    everywhere: bool = False,
) -> Action:
    """For the file's whole new `content`, or for (old, new) `replacements`. Reads the file."""
    diffable = path.is_file() and path.stat().st_size <= LARGEST_DIFFED
    before = after = path.read_text("utf-8", "replace") if diffable else ""
    if any(old not in before for old, _ in replacements):  # harnesses also match loosely
        before = after = "\n".join(old for old, _ in replacements)
    for old, new in replacements:
        after = after.replace(old, new, -1 if everywhere else 1)
    source = str(path) if path.exists() else os.devnull
    sides = _lines(before), _lines(after if content is None else content)
    diff = "\n".join(difflib.unified_diff(*sides, source, str(path), lineterm=""))
    return Action(kind="edit", tool=tool, target=str(path), detail=diff)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
