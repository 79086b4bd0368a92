"""What git cannot tell of a worktree's branch. It is kept in the repository, and moves with it."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from host_agent.features.review.git import Checkout, is_within
from host_agent.policy.places import is_credential


class Metadata(BaseModel):
    branch: str
    folder: str = ""  # the worktree's name
    target: str = ""  # the branch that the work began from
    start: str = ""  # the commit at which it began

    half_made: bool = False  # the worktree is still being filled, so no turn has run there
    prepared: bool = False  # the project's `setup` has run
    pruned: bool = False

    copied: tuple[str, ...] = ()  # from the user's checkout, outside git, though not ignored
    too_large: tuple[str, ...] = ()  # ignored paths that were not copied
    generated: tuple[str, ...] = ()  # uncommitted once the project's `setup` had run
    withheld: tuple[str, ...] = ()  # private files that stayed in its workers' worktrees
    included: tuple[str, ...] = ()  # files that only look private, as the user has said
    host_writes: tuple[tuple[int, int], ...] = ()  # from when until when, in nanoseconds

    hooks: dict[str, str] = {}  # the digest of each, before the work
    checked: str = ""  # the last commit that went through them
    confirmed: str = ""  # the fingerprint of the last question that was answered
    real_head: str = ""  # while a hook is shown another
    message_refused_at: float = 0  # by `commit-msg`
    message: str = ""  # that the user gave instead

    def is_private(self, path: str) -> bool:
        """Whether no commit may take it."""
        if path in self.included:
            return False
        return is_credential(path) or is_within(path, self.copied)

    def is_new(self, file: Path) -> bool:
        """Whether it is there, and was written by anyone but the host."""
        with suppress(OSError):
            changed = file.lstat().st_ctime_ns
            return not any(since <= changed <= until for since, until in self.host_writes)
        return False

    def is_generated(self, root: Path, path: str) -> bool:
        """Whether it is still as the project's `setup` left it."""
        return path in self.generated and not self.is_new(root / path)


def read(checkout: Checkout, branch: str) -> Metadata:
    return _parse(_file(checkout, branch)) or Metadata(branch=branch)


def read_all(checkout: Checkout) -> list[Metadata]:
    return [meta for file in _folder(checkout).glob("*.json") if (meta := _parse(file))]


@contextmanager
def editing(checkout: Checkout, branch: str) -> Iterator[Metadata]:
    """Saves what the block changes. The block must not await, or it could undo another's change."""
    meta, file = read(checkout, branch), _file(checkout, branch)
    yield meta
    file.parent.mkdir(parents=True, exist_ok=True)
    (draft := file.with_suffix(".new")).unlink(missing_ok=True)
    draft.write_text(json.dumps(meta.model_dump()))  # pydantic refuses some files' names
    draft.replace(file)


def note_withheld(checkout: Checkout, branch: str, paths: Iterable[str]) -> None:
    with editing(checkout, branch) as meta:
        meta.withheld = tuple(sorted({*meta.withheld, *paths}))


def forget(checkout: Checkout, branch: str) -> None:
    _file(checkout, branch).unlink(missing_ok=True)


def _parse(file: Path) -> Metadata | None:
    with suppress(OSError, ValueError):
        return Metadata.model_validate(json.loads(file.read_text()))
    return None


def _folder(checkout: Checkout) -> Path:
    return checkout.git_folder / "orcalink" / "branches"


def _file(checkout: Checkout, branch: str) -> Path:
    return _folder(checkout) / f"{hashlib.sha256(os.fsencode(branch)).hexdigest()[:16]}.json"
