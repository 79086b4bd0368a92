"""Commits what is in a worktree, without hooks, and without private files."""

import re
from collections.abc import Callable

from host_agent.errors import ProblemError
from host_agent.features.review.git import OUR_FOLDER, Checkout, is_conflict, patches, plumbing
from host_agent.features.review.worktrees.contents import metadata, submodules, user_edits
from host_agent.policy.places import is_credential


async def commit(worktree: Checkout, branch: str, message: str) -> str:
    """Commits what is uncommitted, and returns the head."""
    tree, _ = await gather(worktree, branch, message)
    return await _commit(worktree, tree, message)


async def gather(worktree: Checkout, branch: str, message: str) -> tuple[str, list[str]]:
    """The tree to commit, and the changed paths that it lacks. Submodules are committed."""
    meta, left_out = metadata.read(worktree, branch), []

    def leave(path: str) -> bool:
        return meta.is_private(path) or meta.is_generated(worktree.root, path)

    async for each in submodules.within(worktree):
        left_out += await user_edits.clean_submodule(worktree, meta, each)
        tree, left = await _files(each.checkout, leave, f"{each.path}/")
        await _commit(each.checkout, tree, message)
        left_out += left
    await submodules.keep(worktree, branch)
    tree, left = await _files(worktree, leave, "")
    return tree, left_out + left


async def make_way(worktree: Checkout, branch: str, incoming: str) -> None:
    """Deletes the files that only `setup` has changed, where they would block a merge."""
    meta = metadata.read(worktree, branch)
    for path in await plumbing.differing(worktree, "HEAD", incoming):
        if meta.is_generated(worktree.root, path):
            (worktree.root / path).unlink(missing_ok=True)


async def heads(worktree: Checkout) -> list[str]:
    """The parents of the next commit."""
    return [head for name in ("HEAD", "MERGE_HEAD") if (head := await worktree.resolve(name))]


async def reset(worktree: Checkout, head: str) -> None:
    """Moves the branch and the index there, ends any merge, and leaves the files alone."""
    await worktree.git("reset", "--quiet", head, "--")


async def restore(worktree: Checkout, branch: str, *onto: str) -> None:
    """Checks that out, and drops all changes but those to ignored and private files."""
    meta, before = metadata.read(worktree, branch), await worktree.resolve("HEAD")
    private = [(code, path) for code, path in await worktree.status() if meta.is_private(path)]
    edited = [worktree.root / path for code, path in private if code != "??"]
    kept = {file: file.read_bytes() for file in edited if file.is_file() and not file.is_symlink()}
    await worktree.git("checkout", "--quiet", "--force", *onto)
    for file, content in kept.items():
        if file.parent.resolve() == file.parent and not file.is_symlink():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    spared = {*meta.copied, *meta.generated, *(path for _, path in private if is_credential(path))}
    patterns = [OUR_FOLDER, *("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in spared)]
    await worktree.git("clean", "--quiet", "--force", "-d", *(f"--exclude={p}" for p in patterns))
    await submodules.follow(worktree, before)


async def _files(
    checkout: Checkout, leave: Callable[[str], bool], prefix: str
) -> tuple[str, list[str]]:
    if unresolved := [prefix + path for code, path in await checkout.status() if is_conflict(code)]:
        raise ProblemError("unresolved_conflict", patches.listing(unresolved))
    tree, left = await plumbing.of_files(checkout, lambda path: leave(prefix + path))
    if left and (merging := await checkout.resolve("MERGE_HEAD")):  # what that brings is not new
        base = (await checkout.git("merge-base", "HEAD", merging)).text
        theirs = set(await plumbing.differing(checkout, base, merging)).intersection(left)
        tree = await plumbing.patched(checkout, tree, merging, theirs)
    return tree, [prefix + path for path in left]


async def _commit(checkout: Checkout, tree: str, message: str) -> str:
    parents = await heads(checkout)
    if len(parents) > 1 or tree != await plumbing.tree_of(checkout, "HEAD"):
        await reset(checkout, await plumbing.commit(checkout, tree, parents, message))
    return await checkout.resolve("HEAD")
