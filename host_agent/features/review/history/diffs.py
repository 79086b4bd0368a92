"""Chooses what a diff shows: which turns, which files, and none that may not be read unasked."""

import asyncio
import posixpath
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from host_agent.api.review import ShowDiff
from host_agent.api.values import Changes
from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, patches
from host_agent.features.review.history import trees
from host_agent.features.review.history.changesets import APPLIED, Changeset
from host_agent.features.review.history.recorder import edits_of
from host_agent.features.review.history.trees import Edits

IsSecret = Callable[[str], bool]  # of a path from the checkout's root. It may block


@dataclass(frozen=True)
class Shown:
    """Two trees that differ by what may be shown."""

    before: str
    after: str
    changes: Changes
    withheld: tuple[str, ...]


async def chosen(ours: Checkout, turns: Sequence[Changeset], order: ShowDiff) -> Edits:
    """The edits that the order asks for: of all `turns`, or of the first that has its paths."""
    if order.whole_session:
        work: Edits = {}
        for each in reversed(turns):
            if not each.problem:
                edits = await edits_of(ours, each)
                if each.state not in APPLIED:
                    edits = {path: edits[path] for path in each.skipped}
                await trees.extend(ours, work, edits)
        if not work:
            raise ProblemError("no_changes_left")
        return work
    for each in turns:
        if not (order.paths and each.problem):
            edits = await edits_of(ours, each)
            if not order.paths or matching(ours, edits, order.paths)[0]:
                return edits
    return {}


def matching(
    checkout: Checkout, paths: Collection[str], typed: Sequence[str]
) -> tuple[set[str], list[str]]:
    """The paths that are meant, and those of the `typed` words that mean none."""
    names = {path: path.removeprefix(checkout.prefix) for path in paths}

    def meant(word: str) -> set[str]:
        word = word.replace("\\", "/").removeprefix(f"{checkout.folder.as_posix()}/")
        word = posixpath.normpath(word).lstrip("/")
        folded = _folded(word)
        tests: list[Callable[[str], bool]] = [  # from the strictest
            lambda name: word == "." or f"{name}/".startswith(f"{word}/"),
            lambda name: f"{_folded(name)}/".startswith(f"{folded}/"),
            lambda name: f"/{folded}/" in f"/{_folded(name)}/",
            lambda name: fnmatchcase(f"/{_folded(name)}", f"*/{folded}"),
        ]
        found = ({path for path, name in names.items() if test(name)} for test in tests)
        return next(filter(None, found), set())

    if len(typed) > 1 and (spaced := meant(" ".join(typed))):  # one name, without its quotes
        return spaced, []
    each = {word: meant(word) or meant(word.rstrip(".!?。")) for word in typed}
    return set().union(*each.values()), [word for word, found in each.items() if not found]


async def shown(
    ours: Checkout, edits: Edits, wanted: Collection[str], is_secret: IsSecret
) -> Shown:
    """The `wanted` edits, without secret files. A secret stays one under a new name."""
    secret = await asyncio.to_thread(lambda: set(filter(is_secret, edits)))
    for pair in await patches.renames(ours, *await trees.sides(ours, edits)) if secret else ():
        if not secret.isdisjoint(pair):
            secret.update(pair)
    left = {path: edits[path] for path in wanted if path not in secret}
    before, after = await trees.sides(ours, left)
    changes = await patches.changes(ours, before, after, trees.unsure(left))
    withheld = patches.named(sorted(secret.intersection(wanted)), ours.prefix)
    return Shown(before, after, changes, withheld)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
