"""Names the folder of each worktree, and finds it again after the repository has moved."""

import hashlib
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from host_agent.features.review.git import Checkout, link_of
from host_agent.features.review.worktrees.contents import metadata

NAME = re.compile(r"[\w.-]+-[0-9a-f]{8}")
LONGEST_LABEL = 40


def of(folder: Path, project: Checkout, branch: str) -> Path:
    """The worktree's place in `folder`. It never takes that of another repository's."""
    noted = metadata.read(project, branch).folder
    if NAME.fullmatch(noted) and _is_free_for(project, folder / noted):
        return folder / noted
    ending = _plain(branch)
    for entry in (project.git_folder / "worktrees").glob("*"):
        label = entry.name.rpartition("-")[0]
        if len(label) < LONGEST_LABEL and not label.endswith(ending):
            continue
        path = folder / entry.name
        # One without metadata is named after where the repository was when it was made.
        roots = [project.root, *(list(link.parents)[2:3] if (link := link_of(path)) else ())]
        if any(path.name == _name(root, branch) for root in roots) and _is_free_for(project, path):
            return path
    names = (_name(project.root, branch, "+" * n) for n in count())
    return next(path for name in names if not link_of(path := folder / name))


def is_unlinked(path: Path) -> bool:
    """Whether a worktree or its repository has moved, so that they do not point at each other."""
    if (link := link_of(path)) is None:
        return False
    with suppress(OSError):
        back = os.fsdecode((link / "gitdir").read_bytes()).strip()
        return (link / back).resolve() != path / ".git"
    return True


def _name(root: Path, branch: str, salt: str = "") -> str:
    label = _plain(f"{root.name}-{branch}")[:LONGEST_LABEL]
    return f"{label}-{hashlib.sha256(os.fsencode(f'{root}{chr(0)}{branch}{salt}')).hexdigest()[:8]}"


def _plain(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text)


def _is_free_for(project: Checkout, path: Path) -> bool:
    if (link := link_of(path)) is None:
        return True
    own = project.git_folder / "worktrees" / link.name
    return link == own or (own.is_dir() and not link.exists())
