"""Makes the two layouts of a confined session: its agent's, and its commands'."""

import os
import threading
from pathlib import Path

from host_agent.policy.places import is_credential
from host_agent.system.sandbox import git_settings, stand_ins, toolchains
from host_agent.system.sandbox.guards import Guards, Periods
from host_agent.system.sandbox.layout import Kind, Layout, Mounts, inode, resolved
from host_agent.system.sandbox.records import Records, short_name
from host_agent.system.sandbox.repositories import alternates_of
from host_agent.system.sandbox.restricted import restricted_in
from host_agent.system.sandbox.scope import Scope, Surroundings, is_within
from host_agent.system.sandbox.search import SETTINGS, credentials_in, search
from host_agent.system.sandbox.user_settings import (
    MadeFiles,
    mirror_variables,
    text_of,
    withheld_variables,
    without_secrets,
)
from host_agent.system.sandbox.watch import SetAside, changed_at

__all__ = ["Scope", "SetAside", "Views", "withheld_variables"]


class Views:
    """All of it blocks. `survey` and a thorough `sweep` belong in a thread."""

    def __init__(self, data: Path, session: str) -> None:
        self._data = data.resolve()
        self._folder = self._data / "sandbox" / "sessions" / short_name(session)
        self.temp = self._folder / "tmp"  # what both see as /tmp
        self._made = MadeFiles(self._folder / "files")
        self._running = Periods()
        self._lock = threading.RLock()
        self._surveyed: Path | None = None  # the session's folder then

    def survey(self, scope: Scope) -> None:
        """Comes first, and again at each turn's start and after a grant."""
        with self._lock:
            name = short_name(resolved(scope.project))
            self._caches = self._data / "sandbox" / "caches" / name
            for folder in (self._folder, self.temp, self._caches):
                folder.mkdir(parents=True, exist_ok=True)
                os.utime(folder)  # it is in use
            records = Records(self._data, resolved(scope.project))
            records.begin()
            if self._surveyed != scope.folder:
                self._guards = Guards(records, self._data / "set-aside", self._folder / "unswept")
                repository = scope.repository
                self._borrowed = list(alternates_of(repository.common)) if repository else []
            around = self._around = Surroundings(scope, self.temp, self._made, self._borrowed)
            self._credentials = stand_ins.Credentials(records, around.top, scope.environment)
            found = search(around.searched, around.skipped)
            self._guards.survey(around, found)
            self._restricted = restricted_in(around, records)
            self._seen = {
                *found.credentials,
                *filter(around.mounts.shows, self._credentials.known()),
            }
            self._stamp: object = None
            self._surveyed = scope.folder
            self._refresh()

    def agent(self) -> Layout:
        with self._lock:
            self._refresh()
            scope, (mounts, variables) = self._around.scope, self._guarded("agent")
            for path in scope.readable:  # which only commands may not write
                if is_within(path, scope.own_paths):
                    mounts.drop(resolved(path))
            for path in scope.own_paths:
                if not path.suffix and not inode(path):
                    path.mkdir(parents=True, exist_ok=True)
                mounts.show(path, "write")
            for path in scope.own_settings:
                mounts.freeze(path)
            for path in map(resolved, scope.own_hidden):
                if path.is_dir():
                    mounts.put(path, "empty")
            return mounts.layout(variables, frozenset())

    def commands(self) -> Layout:
        """For a command that is about to run. Quick, unless something in it has changed."""
        with self._lock:
            self._running.begin()
            self._guards.expect_command()
            self._refresh()
            return self._commands

    @property
    def home(self) -> Path:
        return self._around.scope.home

    def kind_at(self, path: Path) -> Kind:
        """For commands."""
        return self._commands.kind_at(path)

    def guards(self, path: Path) -> bool:
        """Whether it stays read-only even with a grant, since it is run later."""
        guarded = self._guards.frozen | self._guards.reserved
        by_name = path.name in (*SETTINGS, ".git") or path in self._around.obeyed
        return by_name or not guarded.isdisjoint((path, *path.parents))

    def accept(self, *paths: Path) -> None:
        """These are the user's doing, or soon will be. With none named, all that is there is."""
        with self._lock:
            if self._surveyed is None:
                return
            for path in map(resolved, paths):
                self._guards.approve(path)
                self._credentials.expect(path)
            if not paths:
                self._running.cancel()
                self._guards.accept()
                if self._around.repository != self._around.scope.repository:  # as by `git init`
                    self.survey(self._around.scope)

    def sweep(self, *, thorough: bool = False) -> list[SetAside]:
        """Takes away what has appeared since `accept`, and would later run outside."""
        with self._lock:
            if self._surveyed is None or not self._surveyed.is_dir():
                return []
            self._running.end()
            found = search(self._around.roots, self._around.skipped) if thorough else None
            for file in found.credentials if found else credentials_in(resolved(self._surveyed)):
                if self._running.saw_change(file):
                    self._credentials.note_agents(file)
            return self._guards.sweep(found)

    def _refresh(self) -> None:
        around, guards = self._around, self._guards
        self._seen.update(credentials_in(resolved(around.scope.folder)))
        stamp = (
            {path: inode(path) for path in (*guards.frozen, *around.opened, *self._restricted)},
            {file: changed_at(resolved(file)) for file in self._seen},
            guards.reserved,
        )
        if stamp == self._stamp:
            return
        around.mount_opened()
        real = {resolved(file) for file in self._seen if not self._credentials.is_agents(file)}
        real = {file for file in real if file in self._seen or is_credential(file.as_posix())}
        secret = self._credentials.withheld(sorted(real))
        self._withheld = [file for file in secret if file not in around.opened]
        unseen: dict[Path, list[Path]] = {}
        for path in (*secret, *guards.untracked, *self._restricted):
            if around.mounts.shows(path) and (top := stand_ins.top_of(path)):
                unseen.setdefault(top, []).append(path)
        git_settings.write_overrides(around.settings, unseen, around.scope.home, self._made)
        mounts, variables = self._guarded("commands")
        note = self._made.write("restricted", stand_ins.NOTE)
        for path in self._restricted:  # the agent's own tools ask, so only commands lose these
            mounts.drop_within(path)
            mounts.hide(path, note)
        variables |= mirror_variables(around.scope.environment)
        self._commands, self._stamp = mounts.layout(variables, guards.reserved), stamp

    def _guarded(self, view: str) -> tuple[Mounts, dict[str, str]]:
        """Each view has its own caches, or the agent would run what its commands put there."""
        scope, mounts = self._around.scope, Mounts(self._around.mounts)
        caches = toolchains.mount_caches(mounts, scope.home, scope.environment, self._caches / view)
        for path in self._guards.frozen:
            mounts.freeze(path)
            text = text_of(path) if path.name == "config" and mounts.shows(path) else None
            if text and (public := without_secrets(text)) != text:
                mounts.put(path, "copy", self._made.write(path, public))
        for path in set(scope.grants("read")).difference(scope.grants("write")):
            if path.is_file():
                mounts.freeze(path)
        for file in self._withheld:
            mounts.put(file, "stand-in", self._made.write(file, stand_ins.stand_in_for(file)))
        return mounts, self._around.variables | caches
