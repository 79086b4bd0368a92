"""What git cannot tell of a worktree's branch. It is kept in the repository, and moves with it."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ConfigDict

from host_agent.features.review.git import Checkout
from host_agent.policy.places import is_credential

RENAMED = re.compile(r"(?m)^Branch: renamed refs/heads/(\S+) to ")


class Notes(BaseModel):
    model_config = ConfigDict(frozen=True)

    branch: str
    folder: str = ""  # the worktree's name
    target: str = ""  # the branch that the work began from
    start: str = ""  # the commit at which it began
    checked: str = ""  # the last commit that went through the user's hooks
    copied: tuple[str, ...] = ()  # from the user's checkout, outside git, though not ignored
    withheld: tuple[str, ...] = ()  # private files that stayed in its workers' worktrees
    included: tuple[str, ...] = ()  # files that only look private, as the user has said
    too_large: tuple[str, ...] = ()  # ignored paths that were not copied
    # In nanoseconds: when the host, and no agent, was writing files there.
    furnished: tuple[tuple[int, int], ...] = ()
    prepared: bool = False  # the project's `setup` has run
    hooks: dict[str, str] = {}  # the digest of each, before the work
    agreed: tuple[str, ...] = ()  # the fingerprints of questions that were answered
    parked: str = ""  # the head, while a hook is shown another
    half_made: bool = False  # the worktree is still being filled, so no turn has run there
    pruned: bool = False

    def is_private(self, path: str) -> bool:
        """Whether no commit may take it."""
        if path in self.included:
            return False
        pure = PurePosixPath(path)
        return is_credential(path) or any(str(p) in self.copied for p in (pure, *pure.parents))

    def is_new(self, file: Path) -> bool:
        """Whether it is there, and was written by anyone but the host."""
        with suppress(OSError):
            changed = file.lstat().st_ctime_ns
            return not any(since <= changed <= until for since, until in self.furnished)
        return False


def read(checkout: Checkout, branch: str) -> Notes:
    return _parse(_file(checkout, branch)) or Notes(branch=branch)


def everything(checkout: Checkout) -> list[Notes]:
    return [notes for file in _folder(checkout).glob("*.json") if (notes := _parse(file))]


def change(checkout: Checkout, branch: str, **changes: object) -> Notes:
    notes, file = read(checkout, branch).model_copy(update=changes), _file(checkout, branch)
    file.parent.mkdir(parents=True, exist_ok=True)
    (draft := file.with_suffix(".new")).unlink(missing_ok=True)
    draft.write_text(json.dumps(notes.model_dump()))  # pydantic refuses some files' names
    draft.replace(file)
    return notes


def forget(checkout: Checkout, branch: str) -> None:
    _file(checkout, branch).unlink(missing_ok=True)


async def present_name(checkout: Checkout, branch: str) -> str:
    """What the branch is called now. Nothing if it was deleted."""
    if not branch or await checkout.resolve(f"refs/heads/{branch}"):
        return branch
    for name in await _local(checkout):
        log = await checkout.git("log", "--walk-reflogs", "--format=%gs", f"refs/heads/{name}")
        if branch in RENAMED.findall(log.text):
            return name
    return ""


async def likely_target(project: Checkout, branch: str, head: str) -> str:
    """The user's branch that `head` adds least to; of equals, the one that is checked out."""
    current = await checked_out(project)
    names = [n for n in await _local(project) if n != branch and not n.startswith("orcalink/")]
    ranks = []
    for name in names:
        lacks = await project.git("rev-list", "--count", head, f"^refs/heads/{name}")
        ranks.append((int(lacks.text), name != current, name))
    return min(ranks)[2] if ranks else ""


async def checked_out(checkout: Checkout) -> str:
    return (await checkout.git("branch", "--show-current")).text


async def holder(checkout: Checkout, branch: str) -> Path | None:
    """The folder in which the branch is checked out."""
    asked = "for-each-ref", "--format=%(refname) %(worktreepath)", f"refs/heads/{branch}"
    name, _, folder = (await checkout.git(*asked)).text.partition(" ")
    return Path(folder) if folder and name == f"refs/heads/{branch}" else None


def git_folder(checkout: Checkout) -> Path:
    """The one that all worktrees share."""
    return checkout.objects.parent


async def _local(checkout: Checkout) -> list[str]:
    """The hundred that were last committed to."""
    recent = "--sort=-committerdate", "--count=100", "--format=%(refname:lstrip=2)"
    return (await checkout.git("for-each-ref", *recent, "refs/heads")).text.split()


def _parse(file: Path) -> Notes | None:
    with suppress(OSError, ValueError):
        return Notes.model_validate(json.loads(file.read_text()))
    return None


def _folder(checkout: Checkout) -> Path:
    return git_folder(checkout) / "orcalink" / "branches"


def _file(checkout: Checkout, branch: str) -> Path:
    return _folder(checkout) / f"{hashlib.sha256(os.fsencode(branch)).hexdigest()[:16]}.json"
