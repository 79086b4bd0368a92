"""Commits the agent's work on its branch: without the user's edits, and through their hooks."""

import asyncio
import hashlib
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from host_agent.api.worktree import Confirmation
from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, patches, plumbing, readable
from host_agent.features.review.git.sandboxed import was_confined
from host_agent.features.review.worktrees.contents import (
    branches,
    committing,
    copying,
    metadata,
    user_edits,
)
from host_agent.features.review.worktrees.contents.hooks import Hooks
from host_agent.features.review.worktrees.locks import CheckoutLocks
from host_agent.policy.places import is_credential

SURELY_SECRET = re.compile(r"\.env(\..*local)?|id_\w+")  # of a file's name


@dataclass(frozen=True)
class Work:
    """The agent's work, committed."""

    head: str
    base: str  # the last commit that is no part of it
    left_out: tuple[str, ...]
    edits: str  # `base` with the user's uncommitted edits
    mixed: list[str]  # files in which it builds on those
    pending: list[str]  # those of them whose edits the user has still not committed


@dataclass(frozen=True)
class Submission:
    """A branch that is to be merged or pushed."""

    locks: CheckoutLocks
    project: Checkout
    worktree: Checkout
    branch: str
    message: str  # for the commit of what is uncommitted
    confirms: str = ""  # the fingerprint of a `Confirmation`
    hookless: bool = False  # the host made the branch's commits, so no hook has seen them

    async def commit(self, target: str, hooks: Hooks, due: Sequence[str]) -> Work | Confirmation:
        """Leaves on the branch the agent's work alone, or else asks first.

        `due` names the hooks that the merge or the push will run.
        """
        worktree, branch = self.worktree, self.branch
        work_filter = await user_edits.filter_for(worktree, branch, target)
        files, uncommitted = await committing.gather(worktree, branch, self.message)
        heads = await committing.heads(worktree)
        base = await work_filter.base(*heads)
        parents, committed = await work_filter.rewrite(*heads)
        if self.hookless and hooks.has("pre-commit", "commit-msg"):
            parents = await work_filter.roots(*parents)  # so they have seen all that is merged
        tree, mixed = await work_filter.without_edits(files, *heads)
        tree, _ = await work_filter.without_private(tree, *parents)
        pending = sorted(set(mixed) - await work_filter.committed_since(base))
        if question := await self._question(target, hooks, due, base, tree, pending):
            return question
        if tree != await plumbing.tree_of(worktree, base):
            fixed = await hooks.check(worktree, branch, "pre-commit", base, tree)
            if fixed != tree:
                tree, _ = await work_filter.without_edits(fixed, *heads)
                tree, _ = await work_filter.without_private(tree, *parents)
        head = parents[0]
        if len(parents) > 1 or tree != await plumbing.tree_of(worktree, head):
            message = await self.checked_message(hooks, self.message)
            head = await plumbing.commit(worktree, tree, parents, message)
        await committing.reset(worktree, head)
        with metadata.editing(worktree, branch) as meta:
            meta.checked = head
        left = await copying.outputs(worktree, meta, {*uncommitted, *committed})
        left_out = patches.named(sorted({*left, *meta.withheld}), worktree.prefix)
        return Work(head, base, left_out, await work_filter.with_edits(base), mixed, pending)

    async def checked_message(self, hooks: Hooks, default: str) -> str:
        """A commit's message as the hooks leave it. One that the user gave replaces `default`."""
        message = metadata.read(self.worktree, self.branch).message or default
        try:
            return await hooks.check_message(self.worktree, message)
        except ProblemError as error:
            with metadata.editing(self.worktree, self.branch) as meta:
                meta.message_refused_at = time.time()
            detail = error.problem.detail
            raise ProblemError("hook_refused_message", detail, message=message) from error

    def succeeded(self, target: str) -> None:
        with metadata.editing(self.worktree, self.branch) as meta:
            meta.target, meta.message, meta.message_refused_at = target or meta.target, "", 0

    async def likely_target(self) -> str:
        head = await self.worktree.resolve("HEAD")
        return await branches.likely_target(self.project, self.branch, head)

    async def offer_to_include(self, into: str) -> Confirmation | None:
        """The question whether to take files that may only look private, such as auth.json."""
        paths = patches.named(await self._includable(), self.worktree.prefix)
        return Confirmation(into=into, private=paths) if paths else None

    async def include(self, name: str) -> None:
        """The user has said that the offered files of this name hold no credentials."""
        paths = [p for p in await self._includable() if readable(PurePosixPath(p).name) == name]
        with metadata.editing(self.worktree, self.branch) as meta:
            meta.included += tuple(paths)

    async def _includable(self) -> list[str]:
        _, left = await copying.survey(self.worktree, self.branch)
        copied = metadata.read(self.worktree, self.branch).copied
        return [
            path
            for path in left
            if is_credential(path) and path not in copied
            if await self.worktree.resolve(f"HEAD:{path}")
            or not _is_surely_secret(self.worktree.root / path)
        ]

    async def _question(
        self, target: str, hooks: Hooks, due: Sequence[str], base: str, tree: str, edits: list[str]
    ) -> Confirmation | None:
        meta = metadata.read(self.worktree, self.branch)
        changed = hooks.changed(meta.hooks, await plumbing.differing(self.worktree, base, tree))
        unconfined = []
        if was_confined(self.project):
            unconfined = await asyncio.to_thread(hooks.running_work, due, self.worktree, base)
        if not (changed or edits or unconfined):
            return None
        contents = [await self.worktree.resolve(f"{tree}:{path}") for path in changed]
        facts = ascii(
            (changed, contents, hooks.digests(), edits, *unconfined, *[tree] * bool(unconfined))
        )
        fingerprint = hashlib.sha256(facts.encode()).hexdigest()[:32]
        if fingerprint in (self.confirms, meta.confirmed):
            with metadata.editing(self.worktree, self.branch) as meta:
                meta.confirmed = fingerprint
            return None
        return Confirmation(
            into=target,
            hooks=patches.named(changed, self.worktree.prefix),
            unconfined=tuple(unconfined),
            edits=patches.named(edits, self.worktree.prefix),
            fingerprint=fingerprint,
        )


def _is_surely_secret(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return bool(SURELY_SECRET.fullmatch(file.name)) or b"PRIVATE KEY" in opened.read(10_000)
    return True
