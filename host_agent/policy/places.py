"""Where a path leads, and whether an agent has any business there."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Literal, Protocol

CREDENTIAL = re.compile(
    r"""(^|/)(
        \.(ssh|aws|azure|gnupg|kube|docker)(/.*)?
      | \.env(?!.*\.(example|sample|template|dist)$)([.*_-][^/]*|rc)? | [^/]*\.env
      | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars) | \.git/config
      | id_(rsa|dsa|ecdsa|ed25519)(_[^/.]*)?
      | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars)
      | \.?(credentials|secrets?|auth|service[-_]account[^/]*)\.(json|ya?ml|toml|ini)
      | \.?credentials
    )$""",
    re.VERBOSE | re.IGNORECASE,
)
# Git, a harness, an editor or a shell runs what these say, without anybody being asked.
# With a file called HEAD, any folder can pass for a repository that has settings of its own.
RUNS_LATER = frozenset(
    {".git", "head", ".gitmodules", ".gitconfig", ".githooks", ".husky", ".pre-commit-config.yaml"}
    | {"lefthook.yml", ".claude", ".claude.json", ".mcp.json", ".codex", ".agents", ".pi"}
    | {".opencode", "opencode.json", "opencode.jsonc", ".gemini", ".cursor", "orcalink.toml"}
    | {".vscode", ".idea", ".devcontainer", ".github", ".gitlab-ci.yml", ".venv"}
    | {".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"}
)
Entry = tuple[str, Literal["file", "folder", "link"]]


class Disk(Protocol):
    """The file system, as far as the policy looks at it. None means too many to look at."""

    def real(self, path: PurePath) -> PurePath:
        """With its symlinks resolved."""

    def matches(self, folder: PurePath, pattern: str) -> Sequence[str] | None:
        """What a shell's `*` and `?` find from that folder."""

    def beneath(self, path: PurePath) -> Sequence[PurePath] | None:
        """All that is under a real path, at any depth, with symlinks resolved but not entered."""

    def entries(self, folder: str) -> Sequence[Entry] | None:
        """What is directly in it."""

    def exists(self, path: PurePath) -> bool: ...

    def size(self, path: PurePath) -> int:
        """In bytes. Zero for what is no ordinary file."""

    def git(self, folder: PurePath, *arguments: str) -> str | None:
        """What git prints, for a subcommand that neither looks into files nor changes anything."""

    def text(self, path: PurePath) -> str | None:
        """None also for what is no ordinary file, or cannot be read."""

    def git_shows(
        self, folder: PurePath, command: Sequence[str], unstaged: bool
    ) -> Sequence[PurePath] | None:
        """The files whose lines git would print, and if `unstaged`, all that it could be given."""


@dataclass(frozen=True)
class Place:
    written: PurePath
    real: PurePath


def is_credential(path: str) -> bool:
    return CREDENTIAL.search(path) is not None


@dataclass(frozen=True)
class Workspace:
    """A session's surroundings. The paths have their symlinks resolved."""

    disk: Disk
    project: PurePath  # the session's folder, which may be a worktree
    home: PurePath
    private: Sequence[PurePath] = ()  # Orcalink's own files

    def locate(self, path: PurePath) -> Place:
        return Place(PurePath(os.path.normpath(path)), self.disk.real(path))

    def is_private(self, path: PurePath) -> bool:
        return any(
            path.is_relative_to(own)
            and not (own in self.project.parents and path.is_relative_to(self.project))
            for own in self.private
        )

    def is_inside(self, path: PurePath) -> bool:
        return path.is_relative_to(self.project) and not self.is_private(path)

    def shown(self, path: PurePath) -> str:
        """As a card names it."""
        inside = self.project in path.parents
        return str(path.relative_to(self.project) if inside else path)

    def is_guarded(self, path: str) -> bool:
        """Whether reading this real path asks. For many files in a row, so it works on text."""
        own = path.removeprefix(f"{self.project}{os.sep}")
        if own == path or is_credential(own.replace(os.sep, "/")):
            return True
        return path.startswith(self._private_inside) and self.is_private(PurePath(path))

    @cached_property
    def _private_inside(self) -> tuple[str, ...]:
        return tuple(str(own) for own in self.private if own.is_relative_to(self.project))

    def is_sensitive(self, place: Place, *, edit: bool) -> bool:
        """Whether it holds a credential, or editing it is as good as running a command."""
        for path in {place.written, place.real}:
            own = path.relative_to(self.project) if path.is_relative_to(self.project) else path
            runs_later = any(part.lower() in RUNS_LATER for part in own.parts)
            if is_credential(own.as_posix()) or (edit and runs_later):
                return True
        return False
