"""A worktree's submodules. They are clones, so their commits are copied back to the user's."""

import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from host_agent.features.review.git import Checkout, locate

FETCH = "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"


@dataclass(frozen=True)
class Submodule:
    path: str  # from the outermost checkout
    checkout: Checkout
    original: Path  # the user's repository of it, which may not exist yet

    def repository(self) -> Checkout:
        """`original`, to run git in."""
        folder = self.original
        return Checkout(self.checkout.spawner, folder, "", folder / "index", folder)


async def within(checkout: Checkout, original: Path | None = None) -> AsyncIterator[Submodule]:
    """The submodules that are checked out, at any depth, the innermost first."""
    original = original or checkout.git_folder
    for name, path in (await _listed(checkout)).items():
        if inner := await _at(checkout, path):
            embedded = original.parent / path / ".git"
            is_embedded = original.name == ".git" and embedded.is_dir()
            own = embedded if is_embedded else original / "modules" / name
            async for each in within(inner, own):
                yield Submodule(f"{path}/{each.path}", each.checkout, each.original)
            yield Submodule(path, inner, own)


async def clone(source: Checkout, worktree: Checkout, tree: str) -> None:
    """Clones those that the user has checked out, at the commits that `tree` names. Offline."""
    for path in (await _listed(worktree)).values():
        theirs, commit = await _at(source, path), await worktree.resolve(f"{tree}:{path}")
        if not (theirs and commit) or await _at(worktree, path):
            continue
        place = "--", str(theirs.root), path
        await worktree.git("clone", "--quiet", "--no-checkout", "--origin=origin", *place)
        if ours := await _at(worktree, path):
            await _take_remote(ours, theirs)
            known = await ours.resolve(f"{commit}^{{commit}}")
            await ours.git("checkout", "--quiet", "--force", "--detach", known or "HEAD")
            await clone(theirs, ours, "HEAD")


async def keep(worktree: Checkout, branch: str) -> None:
    """Puts the commits that only the worktree has on branches of the user's repositories."""
    name = "refs/heads/orcalink/" + branch.removeprefix("orcalink/")
    async for each in within(worktree):
        tips = await each.checkout.git("rev-parse", "HEAD", "--branches")
        for tip in dict.fromkeys(tips.text.split()):
            if await is_published(each.checkout, tip):
                continue
            original = await _ensure_original(each)
            holding = "for-each-ref", "--count=1", f"--contains={tip}"
            if (await original.git(*holding, accept=(0, 129))).text:
                continue
            fetch = *FETCH, str(each.checkout.root)
            if (await original.git(*fetch, f"{tip}:{name}", accept=(0, 1, 128))).code:
                await original.git(*fetch, f"{tip}:{name}-{tip[:8]}")  # the name holds other work


async def follow(checkout: Checkout, before: str, original: Path | None = None) -> None:
    """Updates those that still stand where the commit `before` said, to where HEAD says."""
    async for each in within(checkout, original):
        inner = each.checkout
        old, new = [await checkout.resolve(f"{at}:{each.path}") for at in (before, "HEAD")]
        if new and old != new and await inner.resolve("HEAD") == old:
            if not await inner.resolve(f"{new}^{{commit}}"):
                await inner.git(*FETCH, str(each.original), new, accept=(0, 1, 128))
            # Git refuses if an uncommitted edit is in the way, and `git status` then says so.
            await inner.git("checkout", "--quiet", "--detach", new, accept=(0, 1, 128))
            await follow(inner, old, each.original)


async def is_published(checkout: Checkout, commit: str) -> bool:
    asked = "rev-list", "-1", commit, "--not", "--remotes"
    return not (await checkout.git(*asked)).text


async def repair(checkout: Checkout, git_folder: Path | None = None) -> None:
    """Links those that git cloned itself to the repository's folder again, after it has moved."""
    git_folder = git_folder or checkout.index.parent
    for name, path in (await _listed(checkout)).items():
        pointer, own = checkout.root / path / ".git", git_folder / "modules" / name
        if pointer.is_file() and not pointer.is_symlink() and own.is_dir():
            pointer.write_bytes(b"gitdir: " + os.fsencode(own) + b"\n")
            setting = "core.worktree", str(pointer.parent)
            await checkout.git("config", "--file", str(own / "config"), *setting)
            if inner := await _at(checkout, path):
                await repair(inner, own)


async def _listed(checkout: Checkout) -> dict[str, str]:
    """The submodules' paths, by name."""
    if not (checkout.root / ".gitmodules").is_file():
        return {}
    asked = "config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$"
    entries = (await checkout.git(*asked, accept=(0, 1, 128))).fields
    pairs = (entry.removeprefix("submodule.").partition(".path\n")[::2] for entry in entries)
    return {name: path for name, path in pairs if _stays_inside(name) and _stays_inside(path)}


def _stays_inside(path: str) -> bool:
    return bool(Path(path).parts) and not Path(path).anchor and ".." not in Path(path).parts


async def _at(checkout: Checkout, path: str) -> Checkout | None:
    folder = checkout.root / path
    inner = await locate(checkout.spawner, folder) if (folder / ".git").exists() else None
    return inner if inner and inner.root == folder else None


async def _take_remote(ours: Checkout, theirs: Checkout) -> None:
    """Has it fetch and push where `theirs` does."""
    await ours.git("remote", "remove", "origin", accept=(0, 2))
    if address := (await theirs.git("config", "remote.origin.url", accept=(0, 1))).text:
        await ours.git("remote", "add", "--", "origin", address)
        await ours.git(*FETCH, str(theirs.root), "+refs/remotes/origin/*:refs/remotes/origin/*")


async def _ensure_original(submodule: Submodule) -> Checkout:
    """The user's repository of it, made if need be where `git submodule update` will find it."""
    inner, folder, original = submodule.checkout, submodule.original, submodule.repository()
    if not folder.is_dir():
        await inner.git("init", "--quiet", "--bare", str(folder))
        await _take_remote(original, inner)
        await original.git("config", "core.bare", "false")
    return original
