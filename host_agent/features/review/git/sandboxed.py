"""Runs the host's own git so that it obeys nothing that a confined agent wrote.

Git runs what a repository's settings name, such as filters. A confined agent cannot change the
project's own settings, but it can make a nested repository, or point git at other settings.
With `sandbox = true`, git runs in that sandbox too.
"""

import asyncio
import re
import tempfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from host_agent.features.review.git import Checkout, link_of, untrusted
from host_agent.system.processes import Child, Spawner
from host_agent.system.sandbox import write_limits
from host_agent.system.sandbox.records import Records
from host_agent.workstation.offer import Offer
from host_agent.workstation.settings import ProjectSettings


class GitSpawner(Spawner):
    """Starts git, its hooks and the forges' tools in the sandbox of their folder's project."""

    def __init__(self, plain: Spawner, offer: Offer, data: Path) -> None:
        vars(self).update(vars(plain))
        self._offer = offer
        self._data = data.resolve()

    async def spawn(
        self, command: Sequence[str], folder: Path, *, talks: bool, within: Sequence[str] = ()
    ) -> Child:
        spawner: Spawner = self
        if (self._data / "sandbox").is_dir():
            spawner = self.adding(await asyncio.to_thread(self._defusing, command, folder))
        if not within and any(each.sandbox for each in self._offer.settings.projects.values()):
            within = await asyncio.to_thread(self._confinement, command, folder.resolve())
            if within and _only_packs(command):
                spawner, within = spawner.adding({"GIT_ALLOW_PROTOCOL": "none"}), ()
        return await Spawner.spawn(spawner, command, folder, talks=talks, within=within)

    def records_of(self, folder: Path) -> Records | None:
        """Those of the folder's project, if a confined session has ever worked in that."""
        projects = [each.path.resolve() for each in self._offer.settings.projects.values()]
        own = [project for project in projects if _repository(project, folder.resolve())]
        # A worktree that leads to no project was made while a command had redirected git.
        is_stray = not own and folder.resolve().is_relative_to(self._data / "worktrees")
        known = (Records(self._data, project) for project in (projects if is_stray else own))
        return next((records for records in known if records.exist), None)

    def _defusing(self, command: Sequence[str], folder: Path) -> dict[str, str]:
        words = _arguments(command)
        sources = [Path(w) for w in words if words[0] in ("fetch", "clone") and w[:1] == "/"]
        folders = [folder.resolve(), *sources]
        records = next(filter(None, map(self.records_of, folders)), None)
        verb = words[0] if words else ""
        return untrusted.defusing(records, verb, folders, self.environment) if records else {}

    def _confinement(self, command: Sequence[str], folder: Path) -> Sequence[str]:
        for project in self._offer.settings.projects.values():
            if project.sandbox and (root := _repository(project.path.resolve(), folder)):
                paths = self._paths(project, root, command)
                return write_limits.command_line(self, paths, folder, Path(tempfile.gettempdir()))
        return ()

    def _paths(
        self, project: ProjectSettings, root: Path, command: Sequence[str]
    ) -> write_limits.SandboxPaths:
        """Of the host's data, it gets the worktrees and the folders that it is told to use."""
        told = [*command, *(v for k, v in self.environment.items() if k.startswith("GIT_"))]
        named = re.findall(rf'{re.escape(str(self._data))}/([^/"\s]+)', " ".join(told))
        worktrees = self._data / "worktrees"
        kept = [self._data / name for name in named if name != ".."]
        git = write_limits.git_folders(root)
        others = [each for each in worktrees.glob("*") if _is_anothers(each, git)]
        extra = [Path(tempfile.gettempdir()), *(project.path / each for each in project.writable)]
        own = [root, *git, worktrees, *filter(Path.is_dir, kept)]
        return write_limits.paths_for(own, extra, self._offer.private, frozen=others)


def was_confined(checkout: Checkout) -> bool:
    """Whether a confined session has ever worked in its project."""
    spawner = checkout.spawner
    return isinstance(spawner, GitSpawner) and spawner.records_of(checkout.root) is not None


def _only_packs(command: Sequence[str]) -> bool:
    """That renames a file from one mount to another, and runs no program unless it fetches."""
    return command[0] == "git" and _arguments(command)[:1] == ["pack-objects"]


def _arguments(command: Sequence[str]) -> list[str]:
    return [word for before, word in pairwise(command) if "-c" not in (before, word)]


def _repository(project: Path, folder: Path) -> Path | None:
    """The top of the project's repository, if the folder is in that or in one of its worktrees."""
    tops = [each for each in (project, *project.parents) if (each / ".git").exists()]
    links = [link for each in (folder, *folder.parents) if (link := link_of(each))]
    for top in tops:
        git = [top / ".git", *write_limits.git_folders(top)]
        if folder == top or any(link.is_relative_to(each) for link in links for each in git):
            return top
    top = tops[0] if tops else project
    return top if folder.is_relative_to(top) else None


def _is_anothers(worktree: Path, git: Sequence[Path]) -> bool:
    link = link_of(worktree)
    return link is not None and link.exists() and not any(map(link.is_relative_to, git))
