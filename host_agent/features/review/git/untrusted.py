"""Keeps the host's git from running what a confined agent has put in a repository's settings.

A sandbox's sweep takes such settings away, but snapshots are also made while a command is running.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.system.git_probe import INERT
from host_agent.system.sandbox.layout import resolved
from host_agent.system.sandbox.records import Records
from host_agent.system.sandbox.repositories import Git, git_folder_of, runnable_in

DEEPEST = 8  # of submodules in submodules
# These never look into a submodule.
SHALLOW = frozenset(
    {"rev-parse", "cat-file", "write-tree", "commit-tree", "diff-tree", "ls-tree", "ls-files"}
    | {"for-each-ref", "update-ref", "config", "merge-base", "rev-list", "pack-objects"}
)
SUBMODULE_MODE = b"\0\0\xe0\0"  # as an index has it
SWITCHED_OFF = {
    r"filter\..*\.(clean|smudge|process)": "",
    r"filter\..*\.required|log\.showsignature|merge\.verifysignatures": "false",
    r"merge\..*\.driver|diff\.(external|.*\.command)|core\.alternaterefscommand": "false",
    r"diff\..*\.textconv": "cat",
}


def defusing(
    records: Records, verb: str, folders: Sequence[Path], environment: Mapping[str, str]
) -> dict[str, str]:
    """The variables for git in the first of the folders, which may read the others. Blocks.

    There are none unless it could come upon settings that no sandbox has known as the user's.
    """
    reached = list(folders)
    if verb not in SHALLOW:
        reached += _submodules(folders[0], environment, DEEPEST)
    if not (suspect := [each for each in reached if _is_suspect(each, records)]):
        return {}
    if verb == "worktree":  # the new one would belong to that other repository for good
        _refuse_if_redirected(folders[0])
    plain = {name: value for name, value in environment.items() if name != "GIT_INDEX_FILE"}
    off = dict(INERT)
    for folder in suspect:
        settings = Git(folder, plain).settings()
        # The same name may stand for a filter of the user's, such as that of Git LFS.
        trusted = Git(folders[0], plain).settings() if folders[0] not in suspect else []
        users = {key: value for scope, key, value in settings if scope in ("global", "system")}
        users |= {key: value for _, key, value in trusted}
        for _, key, _ in settings:
            for pattern, value in SWITCHED_OFF.items():
                if re.fullmatch(pattern, key):
                    off[key] = users.get(key, value)
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_ALLOW_PROTOCOL": "none", "GIT_CONFIG_COUNT": str(first + len(off))}
    for number, (key, value) in enumerate(off.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _refuse_if_redirected(folder: Path) -> None:
    for git_folder in _git_folders(folder):
        if (file := git_folder / "commondir") in runnable_in(git_folder):
            raise ProblemError("git_redirected", file=str(file))


def _is_suspect(folder: Path, records: Records) -> bool:
    return any(
        not records.get("users", file)
        for git_folder in _git_folders(folder)
        for file in runnable_in(git_folder)
        if "hooks" not in (file.name, file.parent.name)
    )


def _git_folders(folder: Path) -> Iterator[Path]:
    """Those that git may take for its own, from there."""
    for up in (folder, *folder.parents):
        if os.path.lexists(up / "HEAD"):
            yield up
        if os.path.lexists(up / ".git"):
            yield (own := git_folder_of(up))
            if own.parent.name == "worktrees":
                yield own.parents[1]
            return


def _submodules(folder: Path, environment: Mapping[str, str], depth: int) -> Iterator[Path]:
    top = next((up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")), None)
    if not (top and depth and _may_have_submodules(git_folder_of(top), environment)):
        return
    inner = {name: value for name, value in environment.items() if not name.startswith("GIT_")}
    for each in map(resolved, Git(top, environment).submodules()):
        if os.path.lexists(each / ".git"):
            yield each
            yield from _submodules(each, inner, depth - 1)


def _may_have_submodules(git_folder: Path, environment: Mapping[str, str]) -> bool:
    """Far quicker than asking git. An index can be split, or leave out whole folders."""
    index = Path(environment.get("GIT_INDEX_FILE") or git_folder / "index")
    with suppress(OSError):
        data = index.read_bytes() if index.is_file() else b""
        return SUBMODULE_MODE in data or b"sdir\0\0" in data or b"link\0" in data
    return False
