"""The user's uncommitted edits: a worktree starts with them, and is merged without them."""

from dataclasses import dataclass

from host_agent.features.review.git import Checkout, kept_packs, plumbing
from host_agent.features.review.worktrees.contents import branches, copying, metadata
from host_agent.features.review.worktrees.contents.metadata import Metadata
from host_agent.features.review.worktrees.contents.submodules import Submodule

MESSAGE = "Uncommitted edits, which Merge and Pull request leave out"


async def capture(source: Checkout) -> str:
    """The checkout's edits, as a commit on top of its head. Nothing if there are none."""
    loose = Metadata(branch="", copied=tuple(await copying.uncommittable(source)))
    tree, _ = await plumbing.of_files(source, loose.is_private)
    if tree == await plumbing.tree_of(source, "HEAD"):
        return ""
    author = source.adding(plumbing.STAND_IN)
    return (await author.git("commit-tree", "-p", "HEAD", "-m", MESSAGE, tree)).text


async def remember(checkout: Checkout, branch: str, edits: str) -> None:
    await kept_packs.keep(checkout, f"unfinished/{branch}", edits)


@dataclass(frozen=True)
class WorkFilter:
    """Takes the user's edits and private files out of a branch's trees and commits."""

    checkout: Checkout
    meta: Metadata
    target: str  # the commit that the work is to join
    prefix: str = ""  # the path of `checkout`, with a slash, if it is a submodule

    @property
    def edits(self) -> str:
        return kept_packs.find(self.checkout, f"unfinished/{self.meta.branch}")

    async def base(self, *heads: str) -> str:
        """The latest commit of theirs that is no part of the work."""
        start = self.meta.start and await self.checkout.resolve(f"{self.meta.start}^{{commit}}")
        base = (await self.checkout.git("merge-base", self.target, *heads, accept=(0, 1))).text
        behind = start and not (base and await plumbing.contains(self.checkout, base, start))
        if behind and await plumbing.contains(self.checkout, heads[0], start):
            return start
        return base or heads[0]

    async def with_edits(self, commit: str) -> str:
        """Its tree, plus those of the edits that it neither has nor conflicts with."""
        if not (edits := self.edits):
            return commit
        if commit == await self.checkout.resolve(f"{edits}^"):
            return edits
        tree, conflicts = await plumbing.combined(self.checkout, f"{edits}^", commit, edits)
        return await plumbing.patched(self.checkout, tree, commit, conflicts)

    async def committed_since(self, base: str) -> set[str]:
        """The files whose edits the target has taken since that commit."""
        then, now = [
            await plumbing.differing(self.checkout, commit, await self.with_edits(commit))
            for commit in (base, self.target)
        ]
        return set(then) - set(now)

    async def without_edits(self, tree: str, *heads: str) -> tuple[str, list[str]]:
        """The tree without them, and the files that keep them because the work builds on them."""
        if not self.edits:
            return await plumbing.tree_of(self.checkout, tree), []
        base = await self.base(*heads)
        own, mixed = await plumbing.combined(self.checkout, await self.with_edits(base), tree, base)
        return await plumbing.patched(self.checkout, own, tree, mixed), mixed

    async def without_private(self, tree: str, *parents: str) -> tuple[str, list[str]]:
        """The tree without the private files that none of `parents` has, and those files."""
        brought = [
            set(await plumbing.differing(self.checkout, parent, tree, "--diff-filter=d"))
            for parent in parents
        ]
        private = sorted(
            p for p in set.intersection(*brought) if self.meta.is_private(self.prefix + p)
        )
        return await plumbing.patched(self.checkout, tree, parents[0], private), private

    async def rewrite(self, *heads: str) -> tuple[list[str], list[str]]:
        """The same history without edits or private files, and the private files that it had.

        Commits that need no change, and those that others may have, stay as they are.
        """
        listed = "rev-list", "--reverse", "--topo-order", "--parents", *self._own(heads)
        moved: dict[str, str] = {}
        left_out: list[str] = []
        for line in (await self.checkout.git(*listed)).text.splitlines():
            commit, *old = line.split()
            if not (parents := [moved.get(each, each) for each in old]):
                continue
            tree, _ = await self.without_edits(commit, commit)
            tree, private = await self.without_private(tree, *parents)
            left_out += private
            if parents == old and tree == await plumbing.tree_of(self.checkout, commit):
                continue
            if len(parents) == 1 and tree == await plumbing.tree_of(self.checkout, parents[0]):
                moved[commit] = parents[0]
            else:
                moved[commit] = await self._recommit(commit, tree, parents)
        return [moved.get(head, head) for head in heads], left_out

    async def roots(self, *heads: str) -> list[str]:
        """The commits that the part of the history that may be rewritten stands on."""
        listed = await self.checkout.git("rev-list", "--boundary", *self._own(heads))
        roots = [line[1:] for line in listed.text.split() if line[0] == "-"] or heads
        return (await self.checkout.git("merge-base", "--independent", *roots)).text.split()

    def _own(self, heads: tuple[str, ...]) -> list[str]:
        others = filter(None, (self.target, self.meta.start, self.meta.checked))
        return ["--ignore-missing", *heads, "--not", "--remotes", *others]

    async def _recommit(self, commit: str, tree: str, parents: list[str]) -> str:
        asked = "rev-list", "-1", "--no-commit-header", "--format=%an%n%ae%n%aI%n%cI%n%B", commit
        facts = (await self.checkout.git(*asked)).text
        name, email, date, committed, message = facts.split("\n", 4)
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        author["GIT_COMMITTER_DATE"] = committed  # so that every branch gets the same commit
        return await plumbing.commit(self.checkout.adding(author), tree, parents, message.strip())


async def remove_from(checkout: Checkout, branch: str) -> str:
    """Takes the edits out of the history of a branch that began with them as a commit."""
    head = await checkout.tip(branch)
    (clean,), _ = await (await filter_for(checkout, branch)).rewrite(head)
    await checkout.git("update-ref", f"refs/heads/{branch}", clean, head)
    return clean


async def uncommit(worktree: Checkout, branch: str, parent: str) -> None:
    """Makes uncommitted again the edits that a branch got with the history of `parent`."""
    if edits := (await filter_for(worktree, parent)).edits:
        await remember(worktree, branch, edits)
        with metadata.editing(worktree, branch) as meta:
            meta.start = metadata.read(worktree, parent).start
        await remove_from(worktree, branch)
        await worktree.git("reset", "--quiet")


async def clean_submodule(worktree: Checkout, meta: Metadata, submodule: Submodule) -> list[str]:
    """Takes private files, such as the user's edited ones, out of its new commits. Names them."""
    inner, prefix = submodule.checkout, f"{submodule.path}/"
    theirs = submodule.original.is_dir() and await submodule.repository().resolve("HEAD")
    began = await worktree.resolve(f"{meta.start or 'HEAD'}:{submodule.path}")
    work = WorkFilter(inner, meta.model_copy(update={"start": began}), theirs or began, prefix)
    (clean,), left = await work.rewrite(head := await inner.resolve("HEAD"))
    if clean != head:
        await inner.git("reset", "--quiet", clean, "--")
    return [prefix + path for path in left]


async def filter_for(worktree: Checkout, branch: str, into: str = "") -> WorkFilter:
    """The filter for work that goes `into` that branch, or else into the one that it began from."""
    meta = metadata.read(worktree, branch)
    into = into or await branches.target_of(worktree, branch)
    target = into and await worktree.tip(into)
    start = meta.start and await worktree.resolve(f"{meta.start}^{{commit}}")
    return WorkFilter(worktree, meta, target or start or await worktree.resolve("HEAD"))
