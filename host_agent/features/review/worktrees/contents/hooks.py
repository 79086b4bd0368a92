"""Runs the user's git hooks, as their own checkout has them, over the work in a worktree."""

import asyncio
import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout, plumbing, run
from host_agent.features.review.worktrees.contents import metadata
from host_agent.features.review.worktrees.contents.hook_reach import runs_project_code
from host_agent.sessions.scripts import SECONDS, run_program
from host_agent.system.sandbox.repositories import Git

ON_COMMIT = "pre-commit", "prepare-commit-msg", "commit-msg"
ON_MERGE, ON_PUSH = (*ON_COMMIT, "pre-merge-commit", "post-merge"), (*ON_COMMIT, "pre-push")
RUN = *ON_MERGE, "pre-push"
# What a hook manager reads from the work itself, to learn what to run.
SETTINGS = frozenset(
    {".husky", ".githooks", ".pre-commit-config.yaml", ".overcommit.yml", ".lefthook"}
    | {"lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook.toml", "lefthook-local.yml"}
    | {".lintstagedrc", ".lintstagedrc.json", ".lintstagedrc.js", "lint-staged.config.js"}
    | {"lint-staged.config.mjs", ".gitleaks.toml", ".gitleaksignore"}
)
SCRIPTS = ".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"


@dataclass(frozen=True)
class Hooks:
    """The hooks in `folder`."""

    project: Checkout
    folder: Path

    def has(self, *names: str) -> bool:
        return any(os.access(self.folder / name, os.X_OK) for name in names)

    def digests(self, older_than: float = float("inf")) -> dict[str, str]:
        """The digest of each that would run, by its path."""
        found = {}
        for file in self._files():
            with suppress(OSError):
                if file.stat().st_ctime <= older_than:
                    found[self._shown(file)] = hashlib.sha256(file.read_bytes()).hexdigest()
        return found

    def changed(self, before: dict[str, str], work: Iterable[str]) -> list[str]:
        """Those that differ from `before`, and the paths of the `work` that bear on any."""
        now = self.digests()
        differing = {name for name in before | now if before.get(name) != now.get(name)}
        own = PurePosixPath(self._shown(self.folder))
        words = " ".join(self._words()) + " " if now else ""
        for path in map(PurePosixPath, work):
            is_script = path.suffix in SCRIPTS or os.access(self.project.root / path, os.X_OK)
            is_called = is_script and f"/{path} " in words
            if own in path.parents or is_called or (now and SETTINGS.intersection(path.parts)):
                differing.add(str(path))
        return sorted(differing)

    def running_work(self, names: Iterable[str], worktree: Checkout, base: str) -> list[str]:
        """Those of these that would run the code in the worktree. Blocks."""
        git = Git(worktree.root, worktree.spawner.environment)
        # Husky's own scripts only call those in the folder above.
        folder = self.folder.parent if self.folder.name == "_" else self.folder
        present = [name for name in names if self.has(name) and (folder / name).exists()]
        return [name for name in present if runs_project_code(folder / name, git, base)]

    async def git(self, checkout: Checkout, *arguments: str) -> tuple[bool, str]:
        """Runs git with them. Returns whether it succeeded, and all that it printed."""
        command = "git", "-c", f"core.hooksPath={self.folder}", *arguments
        spawner = checkout.spawner.adding({"GIT_EDITOR": ":", "NO_COLOR": "1"})
        ran = await run_program(spawner, command, checkout.root)  # a hook may run every test
        if ran.code is None:
            raise ProblemError("git_too_slow", command="git", seconds=str(SECONDS))
        return ran.code == 0, ran.output.strip()

    async def require(self, checkout: Checkout, name: str, *arguments: str) -> None:
        if self.has(name):
            passed, output = await self.git(checkout, "hook", "run", name, "--", *arguments)
            if not passed:
                raise ProblemError("hook_failed", last_lines(output), hook=name)

    async def check(self, worktree: Checkout, branch: str, name: str, base: str, tree: str) -> str:
        """Has that hook see `tree` staged on top of `base`. Returns the tree that it leaves."""
        if not self.has(name):
            return tree
        async with plumbing.scratch_index(worktree, tree) as staged:
            head = await worktree.resolve("HEAD")
            with metadata.editing(worktree, branch) as meta:
                meta.real_head = head
            try:
                await worktree.git("update-ref", "HEAD", base)
                await staged.git("update-index", "-q", "--refresh", accept=(0, 1))
                await self.require(staged, name)
                return (await staged.git("write-tree")).text
            finally:
                await asyncio.shield(recover(worktree, branch))

    async def check_message(self, worktree: Checkout, message: str) -> str:
        """Has the hooks see a commit's message. Returns it as they leave it."""
        with tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch, "COMMIT_EDITMSG")).write_text(f"{message}\n", "utf-8")
            await self.require(worktree, "prepare-commit-msg", str(file), "message")
            await self.require(worktree, "commit-msg", str(file))
            return file.read_text("utf-8", errors="replace").strip() or message

    def _files(self) -> list[Path]:
        """Those that would run. Husky's only call the scripts in the folder above them."""
        folders = [self.folder, *[self.folder.parent] * (self.folder.name == "_")]
        return [folder / name for folder in folders for name in RUN if self.has(name)]

    def _words(self) -> Iterator[str]:
        """Each word of the hooks and their settings, after a slash: it may be a script's path."""
        for file in (*self._files(), *(self.project.root / name for name in SETTINGS)):
            with suppress(OSError):
                words = re.findall(r"[\w./-]+", file.read_text("latin-1"))
                yield from (f"/{word}" for word in words)

    def _shown(self, path: Path) -> str:
        """A name for the path that stays the same when the project moves."""
        git_folder = self.project.git_folder
        if path.is_relative_to(git_folder):
            return (".git" / path.relative_to(git_folder)).as_posix()
        with suppress(ValueError):
            return path.relative_to(self.project.root).as_posix()
        return str(path)


async def hooks_of(project: Checkout) -> Hooks:
    asked = "git", "rev-parse", "--git-path", "hooks"  # `Checkout.git` has them turned off
    folder = (await run(project.spawner, project.root, asked)).text
    return Hooks(project, (project.root / folder).resolve())


async def recover(worktree: Checkout, branch: str) -> None:
    """Puts back a head that was moved for a hook, also if the host died meanwhile."""
    if head := metadata.read(worktree, branch).real_head:
        await worktree.git("update-ref", "HEAD", head)
        with metadata.editing(worktree, branch) as meta:
            meta.real_head = ""


def last_lines(output: str) -> str:
    """The end of the output, in whole words: half a secret would escape redaction."""
    most = 1400
    return output if len(output) <= most else "…\n" + output[-most:].split(maxsplit=1)[-1]
