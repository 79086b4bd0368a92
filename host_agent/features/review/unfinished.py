"""The user's uncommitted edits: a worktree starts with them, and its work lands without them."""

from dataclasses import dataclass, replace

from host_agent.features.review import branch_notes, copying, pins, plumbing
from host_agent.features.review.branch_notes import Notes
from host_agent.features.review.git import Checkout

MESSAGE = "Uncommitted edits, which Merge and Pull request leave out"


async def capture(source: Checkout) -> str:
    """As a commit on top of its head. Nothing if there are none."""
    apart = Notes(branch="", copied=tuple(await copying.uncommittable(source)))
    tree, _ = await plumbing.of_files(source, apart.is_private)
    if tree == await plumbing.tree_of(source, "HEAD"):
        return ""
    author = replace(source, spawner=source.spawner.adding(plumbing.STAND_IN))
    return (await author.git("commit-tree", "-p", "HEAD", "-m", MESSAGE, tree)).text


async def remember(checkout: Checkout, branch: str, edits: str) -> None:
    await pins.pin(checkout, f"unfinished/{branch}", edits)


@dataclass(frozen=True)
class Separator:
    """Tells the work on a branch from the edits that it started with, and from private files."""

    checkout: Checkout
    notes: Notes
    target: str  # the commit that the work is to join

    @property
    def edits(self) -> str:
        return pins.pinned(self.checkout, f"unfinished/{self.notes.branch}")

    async def base(self, *heads: str) -> str:
        """The latest commit of theirs that is no part of the work."""
        start = self.notes.start and await self.checkout.resolve(f"{self.notes.start}^{{commit}}")
        base = (await self.checkout.git("merge-base", self.target, *heads, accept=(0, 1))).text
        behind = start and not (base and await plumbing.contains(self.checkout, base, start))
        if behind and await plumbing.contains(self.checkout, heads[0], start):
            return start
        return base or heads[0]

    async def with_edits(self, commit: str) -> str:
        """Its tree, and those of the edits that it has neither taken up nor overtaken."""
        if not (edits := self.edits):
            return commit
        if commit == await self.checkout.resolve(f"{edits}^"):
            return edits
        tree, overtaken = await plumbing.combined(self.checkout, f"{edits}^", commit, edits)
        return await plumbing.patched(self.checkout, tree, commit, overtaken)

    async def without_edits(self, tree: str, *heads: str) -> tuple[str, list[str]]:
        """And the files that stay whole, since the work builds on the edits there."""
        if not self.edits:
            return await plumbing.tree_of(self.checkout, tree), []
        base = await self.base(*heads)
        own, mixed = await plumbing.combined(self.checkout, await self.with_edits(base), tree, base)
        return await plumbing.patched(self.checkout, own, tree, mixed), mixed

    async def without_private(self, tree: str, *parents: str) -> tuple[str, list[str]]:
        """And the private files that it would have brought, which none of `parents` has."""
        brought = [
            set(await plumbing.differing(self.checkout, parent, tree, "--diff-filter=d"))
            for parent in parents
        ]
        private = sorted(filter(self.notes.is_private, set.intersection(*brought)))
        return await plumbing.patched(self.checkout, tree, parents[0], private), private

    async def rewrite(self, *heads: str) -> tuple[list[str], list[str]]:
        """The same history without either, and the private files that it had.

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
                moved[commit] = await self._again(commit, tree, parents)
        return [moved.get(head, head) for head in heads], left_out

    async def roots(self, *heads: str) -> list[str]:
        """The commits that the part of the history that may be rewritten stands on."""
        listed = await self.checkout.git("rev-list", "--boundary", *self._own(heads))
        roots = [line[1:] for line in listed.text.split() if line[0] == "-"] or heads
        return (await self.checkout.git("merge-base", "--independent", *roots)).text.split()

    def _own(self, heads: tuple[str, ...]) -> list[str]:
        others = filter(None, (self.target, self.notes.start, self.notes.checked))
        return ["--ignore-missing", *heads, "--not", "--remotes", *others]

    async def _again(self, commit: str, tree: str, parents: list[str]) -> str:
        asked = "rev-list", "-1", "--no-commit-header", "--format=%an%n%ae%n%aI%n%B", commit
        name, email, date, message = (await self.checkout.git(*asked)).text.split("\n", 3)
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        theirs = replace(self.checkout, spawner=self.checkout.spawner.adding(author))
        return await plumbing.commit(theirs, tree, parents, message.strip())


async def withdraw(checkout: Checkout, branch: str) -> str:
    """Takes them out of the history of a branch that began with them as a commit."""
    head = await checkout.resolve(f"refs/heads/{branch}")
    (clean,), _ = await (await separator(checkout, branch)).rewrite(head)
    await checkout.git("update-ref", f"refs/heads/{branch}", clean, head)
    return clean


async def separator(worktree: Checkout, branch: str, into: str = "") -> Separator:
    """For work that goes `into` that branch, or else into the one that it began from."""
    notes = branch_notes.read(worktree, branch)
    into = into or await branch_notes.present_name(worktree, notes.target)
    target = into and await worktree.resolve(f"refs/heads/{into}")
    start = notes.start and await worktree.resolve(f"{notes.start}^{{commit}}")
    return Separator(worktree, notes, target or start or await worktree.resolve("HEAD"))
