"""Changes to single files: reading them from trees and from disk, merging and applying them.

Each function takes a checkout whose index and new objects are in a scratch folder.
"""

import asyncio
import os
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout
from host_agent.features.review.git.patches import listing
from host_agent.features.review.git.plumbing import LARGEST_FILE
from host_agent.features.review.history import snapshots

# A version of a file is git's "MODE BLOB", or one of these.
ABSENT = ""
TOO_LARGE = "too large"
REGULAR, SUBMODULE = "100", "160000"  # how modes begin


class Edit(NamedTuple):
    before: str
    after: str
    unsure: bool = False  # it may hold somebody else's changes


Edits = dict[str, Edit]  # by path


def unsure(edits: Edits) -> set[str]:
    return {path for path, edit in edits.items() if edit.unsure}


async def between(ours: Checkout, before: str, after: str) -> Edits:
    if before == after:
        return {}
    fields = (await ours.git("diff-tree", "-r", "-z", "--no-renames", before, after)).fields
    edits = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts.lstrip(":").split()
        if SUBMODULE not in (old_mode, new_mode):
            edits[path] = Edit(_version(old_mode, old_blob), _version(new_mode, new_blob))
    return edits


async def sides(ours: Checkout, edits: Edits) -> tuple[str, str]:
    """Two trees of these files alone: before, and after."""
    before = await _tree_of(ours, {path: edit.before for path, edit in edits.items()})
    return before, await _tree_of(ours, {path: edit.after for path, edit in edits.items()})


async def in_tree(ours: Checkout, tree: str, paths: Collection[str]) -> dict[str, str]:
    found = dict.fromkeys(paths, ABSENT)
    names = [f":(literal){path}" for path in paths]
    for line in (await ours.git("ls-tree", "-z", tree, "--", *names)).fields if paths else ():
        facts, path = line.split("\t", 1)
        mode, kind, blob = facts.split()
        if kind == "blob" and path in found:
            found[path] = _version(mode, blob)
    return found


async def on_disk(ours: Checkout, last: Mapping[str, str]) -> dict[str, str]:
    """The files as they are now, ignored or not. The index is left holding just them.

    Git reads line endings and modes in the light of each one's `last` version.
    """
    sizes = await asyncio.to_thread(lambda: {path: _size(ours.root, path) for path in last})
    there = {path: size for path, size in sizes.items() if size is not None}
    small = [path for path, size in there.items() if size <= LARGEST_FILE]
    found = dict.fromkeys(last, ABSENT) | dict.fromkeys(there.keys() - small, TOO_LARGE)
    await _fill(ours, {path: last[path] for path in small})
    if small:
        await ours.git("update-index", "--add", "--remove", "-z", "--stdin", feed=small)
        for line in (await ours.git("ls-files", "--stage", "-z")).fields:
            facts, path = line.split("\t", 1)
            found[path] = _version(*facts.split()[:2])
    return found


async def merge(ours: Checkout, version: str, edit: Edit) -> str | None:
    """`version` with the edit made in it as well. None if the two conflict."""
    if version in (edit.before, edit.after):
        return edit.after
    three = version, edit.before, edit.after
    if not all(each.startswith(REGULAR) for each in three):
        return None
    modes, blobs = zip(*map(str.split, three), strict=True)
    files = [ours.index.with_name(name) for name in ("current", "base", "other")]
    for file, blob in zip(files, blobs, strict=True):
        text = (await ours.git("cat-file", "blob", blob, accept=(0, None))).output
        await asyncio.to_thread(file.write_bytes, text)
    if (await ours.git("merge-file", "--quiet", *map(str, files), accept=range(256))).code:
        return None
    merged = (await ours.git("hash-object", "-w", "--no-filters", str(files[0]))).text
    return _version(modes[2] if modes[0] == modes[1] else modes[0], merged)


async def extend(ours: Checkout, edits: Edits, later: Edits) -> None:
    """Adds the `later` edits. What others did to a file in between is kept out, if it can be."""
    for path, edit in later.items():
        if first := edits.pop(path, None):
            start = await merge(ours, edit.before, Edit(first.after, first.before))
            doubted = first.unsure or edit.unsure or start is None
            edit = Edit(first.before if start is None else start, edit.after, doubted)
        if edit.before != edit.after:
            edits[path] = edit


async def apply(ours: Checkout, edits: Edits) -> None:
    """Makes all of them on disk, around what has changed there since, or else none."""
    now = await on_disk(ours, {path: edit.before for path, edit in edits.items()})
    wanted, conflicts = {}, []
    for path, edit in edits.items():
        if (version := await merge(ours, now[path], edit)) is None:
            conflicts.append(path)
        else:
            wanted[path] = version
    going = {path for path, version in wanted.items() if not version}
    coming = [path for path, version in wanted.items() if version and not now[path]]
    conflicts += await asyncio.to_thread(_obstructed, ours.root, coming, going)
    if conflicts:
        raise ProblemError("changed_since", listing(sorted(conflicts), ours.prefix))
    # Trees of these files alone, so that git looks at no other.
    present = (await ours.git("write-tree")).text
    target = await _tree_of(ours.using(ours.index.with_name("wanted")), wanted)
    await ours.git("read-tree", "-m", "-u", "--no-sparse-checkout", present, target)
    ours.folder.mkdir(parents=True, exist_ok=True)  # git removes a folder that it empties


def _version(mode: str, blob: str) -> str:
    return f"{mode} {blob}" if int(mode) else ABSENT


async def _fill(ours: Checkout, versions: Mapping[str, str]) -> None:
    ours.index.unlink(missing_ok=True)
    lines = [f"{v}\t{path}" for path, v in versions.items() if v not in (ABSENT, TOO_LARGE)]
    if lines:
        await ours.git("update-index", "-z", "--index-info", feed=lines)


async def _tree_of(ours: Checkout, versions: Mapping[str, str]) -> str:
    await _fill(ours, versions)
    return (await ours.git("write-tree")).text


def _size(root: Path, path: str) -> int | None:
    """The file's size. None if it is missing or, as git sees it, beyond a link."""
    file = root / path
    return snapshots.size_of(file) if os.path.realpath(file.parent) == str(file.parent) else None


def _obstructed(root: Path, coming: Collection[str], going: Collection[str]) -> list[str]:
    """Those that have something in their way, which git would overwrite if it is ignored."""

    def in_the_way(path: str) -> bool:
        above = [root / parent for parent in PurePosixPath(path).parents]
        beneath = (root / path).rglob("*") if (root / path).is_dir() else ()
        return any(
            (each.is_symlink() or (each.exists() and not each.is_dir()))
            and each.relative_to(root).as_posix() not in going
            for each in (*above, root / path, *beneath)
        )

    return list(filter(in_the_way, coming))
