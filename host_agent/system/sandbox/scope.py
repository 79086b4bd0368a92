"""What a confined session is to see, and the mounts of it that no command can change."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from host_agent.policy.rules import Rule
from host_agent.system.sandbox import git_settings, toolchains, user_settings
from host_agent.system.sandbox.layout import TEMP, Mounts, inode, links_to, resolved
from host_agent.system.sandbox.repositories import Git, Repository, repository_of
from host_agent.system.sandbox.search import HOOK_SETTINGS
from host_agent.system.sandbox.user_settings import MadeFiles

GRANT = re.compile(r"sandbox (read|write) (.+)")
START_UP = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".zshrc", ".zshenv", ".zprofile", ".zlogin", ".xprofile", ".xinitrc", ".xsessionrc"),
    *(
        ".pam_environment",
        ".gitconfig",
        ".npmrc",
        ".yarnrc",
        ".yarnrc.yml",
        ".vimrc",
        ".vim",
        ".emacs",
        ".emacs.d",
    ),
    *(".tmux.conf", ".inputrc", ".ssh", ".config", ".local", ".claude.json", "bin"),
)
APPLICATIONS = "snap", "Library"  # beside the hidden folders, where a home folder has logins


@dataclass(frozen=True)
class Scope:
    """Every path is absolute."""

    folder: Path  # the session's, which may be a worktree
    project: Path
    environment: Mapping[str, str]  # that its programs start from
    private: Sequence[Path]  # Orcalink's own files, the host's folder first
    readable: Sequence[Path] = ()  # by the settings, or for the harness
    writable: Sequence[Path] = ()  # by the settings
    own_paths: Sequence[Path] = ()  # the harness's, which only the agent sees
    own_settings: Sequence[Path] = ()  # among those, what it must not change
    own_hidden: Sequence[Path] = ()  # folders that the agent finds empty
    granted: Sequence[str] = ()  # the rules that people have granted, of any kind
    read_rules: Sequence[Rule] = ()  # the project's that deny reading, or ask about it

    @property
    def home(self) -> Path:
        return Path(self.environment.get("HOME") or Path.home())

    @property
    def repository(self) -> Repository | None:
        """One that holds the whole home folder is for its start-up files, and not the project's."""
        folder = resolved(self.folder)
        found = repository_of(folder)
        is_homes = found and found.top != folder and resolved(self.home).is_relative_to(found.top)
        return None if is_homes else found

    def named(self, paths: Sequence[Path]) -> list[Path]:
        """Those of the settings. One in the project means the same place in a worktree.

        A command could have made a link in a writable folder, so none of those is followed.
        """
        folder, project = resolved(self.folder), Path(os.path.normpath(self.project))
        found = [
            folder / path.relative_to(project)
            if project in path.parents and ".." not in path.parts
            else path
            for path in paths
        ]
        open_ = {folder, resolved(project), *map(resolved, self.writable), *self.grants("write")}
        return [p for p in found if all(open_.isdisjoint(link.parents) for link in links_to(p))]

    def grants(self, way: str) -> list[Path]:
        """For `read` or `write`. Each is of a real path, and a link in its place gets nothing."""
        grants = filter(None, map(GRANT.fullmatch, self.granted))
        granted = [resolved(self.folder) / grant[2] for grant in grants if grant[1] == way]
        return [path for path in granted if resolved(path) == path]


class Surroundings:
    """The mounts that both views start from."""

    def __init__(self, scope: Scope, temp: Path, made: MadeFiles, borrowed: Sequence[Path]) -> None:
        self.scope, self.repository = scope, scope.repository
        self._made, self._blank = made, made.write("blank", "")
        self._folder, self._home = resolved(scope.folder), resolved(scope.home)
        self.top = self.repository.top if self.repository else self._folder
        self.settings = Git(self.top, scope.environment).settings()
        self._readable = [*scope.named(scope.readable), *scope.grants("read")]
        self._writable = [*(named := scope.named(scope.writable)), *scope.grants("write")]
        # What lies in the project, and the settings name as writable all the same.
        self.exempt = [each for each in map(resolved, named) if self._folder in each.parents]
        self.opened = [resolved(each) for each in (*self._readable, *self._writable)]
        self.mounts = mounts = Mounts()
        mounts.put(TEMP, "own", temp)
        toolchains.show_system(mounts, self._blank)
        mounts.hide(scope.home, self._blank)
        self._mount_project(borrowed)
        self._hidden = {*map(resolved, (*scope.private, *scope.own_paths, *self._logins()))}
        for path in self._hidden:
            mounts.hide(path, self._blank)
        self._mount_programs()
        self.variables = {"TMPDIR": str(TEMP)} | self._mount_settings()
        self.mount_opened()

    @property
    def roots(self) -> list[Path]:
        """The writable folders, the session's own first."""
        others = [each for each in self._folders() if self.mounts.kind_at(each) == "write"]
        return list(dict.fromkeys([self._folder, *others]))

    @property
    def searched(self) -> list[Path]:
        """Whoever opens a hidden folder in the home folder means its logins too."""
        plain = [each for each in self._folders() if not str(each).startswith(f"{self._home}/.")]
        return [self._folder, self.top, *plain]

    @property
    def skipped(self) -> set[Path]:
        return {*self._hidden, *toolchains.in_home(self._home)}

    @property
    def obeyed(self) -> list[Path]:
        """The home folder's start-up files, and what git's settings name."""
        named = [self._home / name for name in START_UP]
        if self.repository:
            common = self.repository.common
            named += git_settings.obeyed_files(self.settings, self.top, common, self._home)
            if git_settings.value_of(self.settings, "core.hookspath"):
                named += [self.top / name for name in HOOK_SETTINGS]
        return named

    def mount_opened(self) -> None:
        """Those that have been made since, or would be shown only as a copy."""
        for path in (*self._writable, *self._readable):
            if not self.mounts.shows(resolved(path)) and resolved(path) not in self._hidden:
                self.mounts.show(path, "write" if path in self._writable else "read")

    def _mount_project(self, borrowed: Sequence[Path]) -> None:
        mounts, repository = self.mounts, self.repository
        for path in (self.top, *borrowed):
            mounts.show(path)
        for path in self.scope.named(self.scope.writable):
            if not inode(path) and not path.suffix:
                path.mkdir(parents=True, exist_ok=True)  # nothing inside could make it
        for path in (self.scope.folder, *self._writable):
            mounts.show(path, "write")
        if repository:
            mounts.show(repository.common, "write")
            with suppress(OSError):
                for name in ("hooks", "worktrees"):
                    (repository.common / name).mkdir(exist_ok=True)
            # The other worktrees are out of sight, so `git gc` would take them for deleted.
            mounts.freeze(repository.common / "worktrees")
            mounts.show(repository.own, "write")
        for path in self._readable:
            mounts.show(path)

    def _logins(self) -> list[Path]:
        """What to hide of a home folder that is in sight, as when it is the project."""
        if not self.mounts.shows(self._home):
            return []
        kept = {*self.opened, *(self._home / name for name in (".git", ".gitignore", ".orcalink"))}
        found = [p for p in self._home.iterdir() if p.name[0] == "." or p.name in APPLICATIONS]
        return [each for each in found if resolved(each) not in kept]

    def _mount_programs(self) -> None:
        mounts, scope = self.mounts, self.scope
        installed = toolchains.toolchains(mounts, scope.home, scope.environment)
        installed = [each for each in installed if resolved(each) not in self._hidden]
        # In any other project they are its own, as is an active virtual environment.
        users = installed if mounts.kind_at(self._home) == "write" else []
        ours = toolchains.orcalink()
        for path in (*installed, *ours):
            mounts.show(path)
        for path in (*users, *ours):
            if not is_within(path, scope.writable):
                mounts.freeze(path)
        for path in map(resolved, toolchains.listening_sockets()):
            if mounts.shows(path) and not is_within(path, self.opened):
                mounts.hide(path, self._blank)

    def _mount_settings(self) -> dict[str, str]:
        """Returns the variables that they need."""
        mounts, made, home = self.mounts, self._made, self.scope.home
        mounts.show(made.folder)
        user_settings.show_settings(mounts, home, self.scope.environment, made)
        # A login shell would else be left with the system's PATH.
        path = shlex.quote(self.scope.environment.get("PATH", os.defpath))
        mounts.substitute(home / ".profile", "copy", made.write("profile", f"PATH={path}\n"))
        git_folder = self.repository.common if self.repository else None
        return git_settings.show_git_settings(mounts, self.settings, git_folder, home, made)

    def _folders(self) -> list[Path]:
        return [each for each in self.opened if each.is_dir() and not is_within(each, self._hidden)]


def is_within(path: Path, others: Iterable[Path]) -> bool:
    return any(resolved(path).is_relative_to(resolved(other)) for other in others)
