"""Brings a worktree's work home: by a merge, or by a pull request."""

import hashlib
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass

from host_agent.api.worktree import Doubt, Merged, Pushed
from host_agent.errors import ProblemError
from host_agent.features.review import (
    advancing,
    branch_notes,
    committing,
    copying,
    hooks,
    patches,
    plumbing,
    submodules,
    unfinished,
)
from host_agent.features.review.git import Checkout, locate, readable, run
from host_agent.features.review.hooks import Hooks
from host_agent.features.review.occupancy import Occupancy

# For each tool, a word in the addresses that it serves, what goes before the branch, and what
# goes before the base.
FORGES = {
    "gh": ("github", ("pr", "create", "--fill", "--head"), "--base"),
    "glab": ("gitlab", ("mr", "create", "--fill", "--yes", "--source-branch"), "--target-branch"),
}
INCLUDE = "include-"  # begins the fingerprint of private files that are to be included
URL = r"https?://[^\s/@]+/\S+"  # one with a password in it does not match


@dataclass(frozen=True)
class Work:
    """What is about to land."""

    head: str
    base: str  # the last commit that is no part of it
    left_out: tuple[str, ...]
    edits: str  # `base` with the user's unfinished edits
    mixed: list[str]  # files in which it builds on those
    pending: list[str]  # those of them whose edits the user has still not committed


@dataclass(frozen=True)
class Landing:
    occupancy: Occupancy
    project: Checkout
    worktree: Checkout
    branch: str
    message: str  # for the commit of what is uncommitted
    confirms: str = ""  # the fingerprint of a doubt
    hookless: bool = False  # the host made the branch's commits, so no hook has seen them

    async def merge(self, into: str) -> Merged:
        """The merge is worked out apart, so `into` only ever moves forward to a finished commit."""
        target = await self._target(into)
        if isinstance(target, Doubt):
            return Merged(unconfirmed=target)
        theirs, folder = (
            await hooks.of(self.project),
            await branch_notes.holder(self.project, target),
        )
        holder = folder and await locate(self.project.spawner, folder)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self.occupancy.vacant(self.worktree))
            if holder and holder.root == self.worktree.root:
                raise ProblemError("worktree_on_target", into=target)
            if holder:
                await stack.enter_async_context(self.occupancy.vacant(holder))
            work = await self._commit(target, theirs)
            if isinstance(work, Doubt):
                return Merged(unconfirmed=work)
            ours = await self.project.resolve(f"refs/heads/{target}")
            offer = await self._offer(target) if work.left_out else None
            if offer and await plumbing.contains(self.project, ours, work.head):
                return Merged(unconfirmed=offer)
            result = await self._merged(work, target, ours, theirs)
            now = await self.project.resolve(f"refs/heads/{target}")
            if now != ours or await branch_notes.holder(self.project, target) != folder:
                raise ProblemError("target_moved", into=target)  # a hook can take minutes
            afterwards = ""
            if holder:
                await advancing.advance(holder, result, work.edits, work.pending)
                try:
                    await theirs.require(holder, "post-merge", "0")
                except ProblemError as error:
                    afterwards = error.problem.detail or "post-merge"
            else:  # unlike `update-ref`, this refuses a branch that is being rebased
                await self.project.git("branch", "--force", "--", target, result)
        branch_notes.change(self.project, self.branch, target=target)
        changes = await patches.changes(self.project, ours, result)
        return Merged(
            into=target,
            changes=changes,
            left_out=work.left_out,
            hook_output=afterwards,
            offer=offer,
        )

    async def propose(self) -> Pushed:
        """Pushes, never by force, then opens a pull request if a tool for that is installed."""
        remote, theirs = await _remote(self.worktree), await hooks.of(self.project)
        target = await self._began_from()
        async with self.occupancy.vacant(self.worktree):
            work = await self._commit(target or await self._likely_target(), theirs)
            if isinstance(work, Doubt):
                return Pushed(unconfirmed=work)
            offer = await self._offer(target) if work.left_out else None
            inner = await self._push_submodules(work)
            said = await _push(theirs, self.worktree, remote, work.head, self.branch)
        offered = re.search(rf"(?m)^remote:\s+({URL})", said)
        url = offered[1] if offered else ""
        pushed = Pushed(
            remote=remote, url=url, left_out=work.left_out, submodules=inner, offer=offer
        )
        known = target and await self.worktree.resolve(f"refs/remotes/{remote}/{target}")
        return await _open_request(self.worktree, pushed, self.branch, target if known else "")

    async def _target(self, named: str) -> str | Doubt:
        """A button that names no branch is from when Merge went into whichever was checked out."""
        if named and (present := await branch_notes.present_name(self.project, named)):
            return present
        began = await self._began_from()
        if not named and began and began == await branch_notes.checked_out(self.project):
            return began
        if not (likely := began or await self._likely_target()):
            raise ProblemError("no_target")
        gone = "" if began else named or branch_notes.read(self.project, self.branch).target
        return Doubt(into=likely, gone=gone)

    async def _began_from(self) -> str:
        target = branch_notes.read(self.project, self.branch).target
        return await branch_notes.present_name(self.project, target)

    async def _likely_target(self) -> str:
        head = await self.worktree.resolve("HEAD")
        return await branch_notes.likely_target(self.project, self.branch, head)

    async def _commit(self, target: str, theirs: Hooks) -> Work | Doubt:
        """Leaves on the branch the agent's work alone, as the user's hooks have passed it."""
        worktree, branch = self.worktree, self.branch
        if self.confirms.startswith(INCLUDE):
            tracked, fingerprint = await self._tracked_private()
            if fingerprint == self.confirms:
                included = *branch_notes.read(worktree, branch).included, *tracked
                branch_notes.change(worktree, branch, included=included)
        apart = await unfinished.separator(worktree, branch, target)
        files, uncommitted = await committing.gather(worktree, branch, self.message)
        heads = await committing.heads(worktree)
        base = await apart.base(*heads)
        parents, committed = await apart.rewrite(*heads)
        if self.hookless and theirs.has("pre-commit", "commit-msg"):
            parents = await apart.roots(*parents)  # so what lands is just what they have seen
        tree, mixed = await apart.without_edits(files, *heads)
        tree, _ = await apart.without_private(tree, *parents)
        still = await plumbing.differing(
            worktree, apart.target, await apart.with_edits(apart.target)
        )
        pending = sorted(set(mixed).intersection(still))
        if doubt := await self._doubt(target, theirs, base, tree, pending):
            return doubt
        if tree != await plumbing.tree_of(worktree, base):
            fixed = await theirs.check(worktree, branch, "pre-commit", base, tree)
            if fixed != tree:
                tree, _ = await apart.without_edits(fixed, *heads)
                tree, _ = await apart.without_private(tree, *parents)
        head = parents[0]
        if len(parents) > 1 or tree != await plumbing.tree_of(worktree, head):
            message = await theirs.worded(worktree, self.message)
            head = await plumbing.commit(worktree, tree, parents, message)
        await committing.settle(worktree, head)
        branch_notes.change(worktree, branch, checked=head)
        left = await copying.outputs(worktree, apart.notes, {*uncommitted, *committed})
        left_out = _named(sorted({*left, *apart.notes.withheld}), worktree)
        return Work(head, base, left_out, await apart.with_edits(base), mixed, pending)

    async def _tracked_private(self) -> tuple[list[str], str]:
        """Left-out changes to files that the user keeps in git anyway, and their fingerprint.

        A translation called auth.json looks like a credential file, so they may want these.
        """
        _, left = await copying.survey(self.worktree, self.branch)
        copied = branch_notes.read(self.worktree, self.branch).copied
        paths = [p for p in left if p not in copied and await self.worktree.resolve(f"HEAD:{p}")]
        return paths, INCLUDE + hashlib.sha256(ascii(paths).encode()).hexdigest()[:32]

    async def _offer(self, into: str) -> Doubt | None:
        paths, fingerprint = await self._tracked_private()
        private = _named(paths, self.worktree)
        return Doubt(into=into, private=private, fingerprint=fingerprint) if paths else None

    async def _doubt(
        self, target: str, theirs: Hooks, base: str, tree: str, edits: list[str]
    ) -> Doubt | None:
        notes = branch_notes.read(self.worktree, self.branch)
        changed = theirs.changed(notes.hooks, await plumbing.differing(self.worktree, base, tree))
        if not (changed or edits):
            return None
        contents = [await self.worktree.resolve(f"{tree}:{path}") for path in changed]
        facts = ascii((changed, contents, theirs.digests(), edits))
        fingerprint = hashlib.sha256(facts.encode()).hexdigest()[:32]
        if fingerprint in (self.confirms, *notes.agreed):
            branch_notes.change(self.worktree, self.branch, agreed=(fingerprint,))
            return None
        return Doubt(
            into=target,
            hooks=_named(changed, self.worktree),
            edits=_named(edits, self.worktree),
            fingerprint=fingerprint,
        )

    async def _merged(self, work: Work, into: str, ours: str, theirs: Hooks) -> str:
        project = self.project
        if await plumbing.contains(project, ours, work.head):
            detail = "\n".join(work.left_out)
            code = "only_private" if detail else "nothing_to_merge"
            raise ProblemError(code, detail, branch=self.branch, into=into)
        if taken_up := set(work.mixed).difference(work.pending):
            base = await plumbing.patched(project, work.base, work.edits, taken_up)
            tree, conflicts = await plumbing.combined(project, base, ours, work.head)
        else:
            tree, conflicts = await plumbing.merged(project, ours, work.head)
        if conflicts:
            raise ProblemError("merge_conflict", patches.listing(conflicts), into=into)
        await theirs.check(self.worktree, self.branch, "pre-merge-commit", ours, tree)
        if await plumbing.contains(project, work.head, ours):
            return work.head
        message = await theirs.worded(self.worktree, f"Merge branch '{self.branch}'")
        return await plumbing.commit(project, tree, (ours, work.head), message)

    async def _push_submodules(self, work: Work) -> tuple[str, ...]:
        """Or the pull request would point at commits that nobody else can fetch."""
        changed, pushed = await plumbing.differing(self.worktree, work.base, work.head), []
        async for each in submodules.within(self.worktree):
            inner = each.checkout
            head = await inner.resolve("HEAD")
            in_work = any(f"{each.path}/".startswith(f"{path}/") for path in changed)
            if in_work and not await submodules.is_published(inner, head):
                theirs = Hooks(inner, each.home / "hooks")
                await _push(theirs, inner, await _remote(inner), head, self.branch)
                pushed.append(each.path)
        return _named(pushed, self.worktree)


def _named(paths: list[str], checkout: Checkout) -> tuple[str, ...]:
    names = [readable(path.removeprefix(checkout.prefix)) for path in paths[: patches.NAMED]]
    return (*names, *["…"] * (len(paths) > patches.NAMED))


async def _remote(checkout: Checkout) -> str:
    if not (remotes := (await checkout.git("remote")).text.split()):
        raise ProblemError("no_remote")
    return "origin" if "origin" in remotes else remotes[0]


async def _push(theirs: Hooks, checkout: Checkout, remote: str, head: str, branch: str) -> str:
    refspec = f"{head}:refs/heads/{branch}"
    sent, said = await theirs.git(
        checkout, "push", "--no-recurse-submodules", "--", remote, refspec
    )
    if not sent:
        code = "push_failed_hook" if theirs.has("pre-push") else "git_failed"
        raise ProblemError(code, hooks.ending(said), command="push")
    return said


async def _open_request(worktree: Checkout, pushed: Pushed, branch: str, base: str) -> Pushed:
    address = (await worktree.git("remote", "get-url", "--", pushed.remote)).text
    tools = [tool for tool, (word, *_) in FORGES.items() if word in address.lower()] or FORGES
    for tool in filter(worktree.spawner.find, tools):
        _, create, onto = FORGES[tool]
        command = [tool, *create, branch, *((onto, base) if base else ())]
        try:
            ran = await run(worktree.spawner, worktree.root, command)
        except ProblemError as error:
            pushed = pushed.model_copy(update={"detail": f"{tool}: {error.problem.code}"})
            continue
        if ran.code == 0 or "already exists" in ran.errors:
            urls = re.findall(URL, f"{ran.errors}\n{ran.output.decode(errors='replace')}")
            url = urls[-1] if urls else pushed.url
            return pushed.model_copy(update={"opened": True, "url": url, "detail": ""})
        pushed = pushed.model_copy(update={"detail": ran.errors})
    return pushed
