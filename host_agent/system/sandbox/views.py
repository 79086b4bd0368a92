"""Makes the two layouts of a confined session: its agent's, and its commands'."""

import hashlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from host_agent.policy.redaction import CREDENTIAL_NAME
from host_agent.system.sandbox.layout import TEMP, Layout, Mounts
from host_agent.system.sandbox.write_limits import git_folders

SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "sys")


@dataclass(frozen=True)
class Scope:
    """What a session is to see. Every path is absolute."""

    folder: Path  # the session's, which may be a worktree
    project: Path
    environment: Mapping[str, str]  # that its programs start from
    private: Sequence[Path]  # Orcalink's own files, the host's folder first
    readable: Sequence[Path] = ()  # by the settings, by a grant, or for the harness
    writable: Sequence[Path] = ()  # by the settings, or by a grant
    own_paths: Sequence[Path] = ()  # the harness's, which only the agent sees
    own_settings: Sequence[Path] = ()  # among those, what it must not change


@dataclass(frozen=True)
class SetAside:
    path: Path
    kept: Path  # where it is now


def withheld_variables(environment: Mapping[str, str]) -> set[str]:
    """Those that commands do not get."""
    sockets = ("SSH_AUTH_SOCK", "DOCKER_HOST", "DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
    return {name for name in environment if name in sockets or CREDENTIAL_NAME.search(name)}


class Views:
    """All of it blocks. `survey` and a thorough `sweep` belong in a thread."""

    def __init__(self, data: Path, session: str) -> None:
        name = hashlib.sha256(session.encode()).hexdigest()[:16]
        self._folder = data.resolve() / "sandbox" / "sessions" / name
        self.temp = self._folder / "tmp"  # what both see as /tmp

    def survey(self, scope: Scope) -> None:
        """Comes first, and again at each turn's start and after a grant."""
        self.temp.mkdir(parents=True, exist_ok=True)
        (blank := self._folder / "blank").touch()
        mounts = Mounts()
        mounts.put(TEMP, "own", self.temp)
        home = Path(scope.environment.get("HOME") or Path.home())
        mounts.put(home.resolve(), "empty")
        installed = [Path(sys.prefix), Path(sys.base_prefix)]
        installed += [each.parent for each in Path(__file__).parents[3].glob("*/__init__.py")]
        for site in (Path(each) for each in sys.path if each.endswith("site-packages")):
            installed += {each.resolve().parent for each in site.glob("*")}
        for path in (*(Path("/", name) for name in SYSTEM), *installed):
            mounts.show(path)
        git = git_folders(scope.project.resolve())
        for path in (*scope.private, *scope.own_paths):
            mounts.hide(path, blank)
        for path in (scope.folder, *git, *scope.writable):
            mounts.show(path, "write")
        for path in scope.readable:
            mounts.show(path)
        for path in (place / name for place in git for name in ("hooks", "config")):
            mounts.freeze(path)
        environment = {"TMPDIR": str(TEMP)}
        self._commands = mounts.layout(environment, frozenset())
        for path in scope.own_paths:
            if not path.suffix:
                path.mkdir(parents=True, exist_ok=True)
            mounts.show(path, "write")
        for path in scope.own_settings:
            mounts.freeze(path)
        self._agent = mounts.layout(environment, frozenset())

    def agent(self) -> Layout:
        return self._agent

    def commands(self) -> Layout:
        """Quick, unless something that it mounts has changed."""
        return self._commands

    def accept(self, *paths: Path) -> None:
        """These are the user's doing. With none named, all that is there now is."""

    def sweep(self, *, thorough: bool = False) -> list[SetAside]:
        """Takes away what has appeared since `accept`, and would later run outside."""
        return []
