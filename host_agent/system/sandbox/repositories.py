"""Where a repository keeps what git would run, and which of its settings can run nothing."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from host_agent.system.git_probe import ENVIRONMENT, INERT, SECONDS
from host_agent.system.sandbox.layout import resolved
from host_agent.system.sandbox.user_settings import text_of

MOST_BRANCHES = 30
OBEYED = "config", "config.worktree", "hooks", "commondir", "gitdir", "objects/info/alternates"
# What `git init`, `git clone` and a first commit need.
HARMLESS = re.compile(
    r"""(?ix) core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks
                    |precomposeunicode|autocrlf|eol|quotepath|sparsecheckout\w*)
      | remote\.(url|pushurl|fetch|tagopt|mirror|promisor|partialclonefilter) | user\.(name|email)
      | branch\.(remote|merge|rebase|vscode-merge-base) | submodule\.(url|active) | pull\.\w+
      | extensions\.(objectformat|refstorage|worktreeconfig) | init\.defaultbranch | gc\.auto
      | (commit|tag)\.gpgsign | lfs\.repositoryformatversion | (advice|color|index|push)\.\w+"""
)
SECTION = re.compile(r'\s*\[([\w-]+)(?: "[^"\\\0]*")?\]\s*')
SETTING = re.compile(r"\s*([\w-]+)\s*(?:=[^\\\0]*)?")


@dataclass(frozen=True)
class Repository:
    top: Path
    own: Path  # the git folder of this working tree
    common: Path  # the one that all of its worktrees share


def repository_of(folder: Path) -> Repository | None:
    """An agent could have written a `.git` file, so the folder that it names has to point back."""
    top = next((up for up in (folder, *folder.parents) if os.path.lexists(up / ".git")), None)
    if top is None or (top / ".git").is_symlink():
        return None
    if (own := git_folder_of(top)) == top / ".git":
        return Repository(top, own, own)
    if own.parent.name == "worktrees" and _named_in(own / "gitdir") == top / ".git":
        return Repository(top, own, own.parents[1])
    back = re.search(r"(?m)^\s*worktree = (.+)$", text_of(own / "config") or "")
    return Repository(top, own, own) if back and resolved(own / back[1]) == top else None


def git_folder_of(top: Path) -> Path:
    return _named_in(top / ".git") or resolved(top / ".git")


def modules_of(git_folder: Path) -> Iterator[Path]:
    """The git folders of its submodules, at any depth."""
    for parent, folders, files in os.walk(git_folder / "modules"):
        if "HEAD" in files or "config" in files:
            folders[:] = {"modules"}.intersection(folders)
            yield resolved(Path(parent))


def alternates_of(git_folder: Path, depth: int = 5) -> Iterator[Path]:
    """The other repositories' object folders that it borrows from."""
    for line in (text_of(git_folder / "objects/info/alternates") or "").splitlines():
        objects = git_folder / "objects" / line
        if depth and resolved(objects).name == "objects" and (objects / "info").is_dir():
            yield objects
            yield from alternates_of(resolved(objects).parent, depth - 1)


def harmless_part(config: str) -> str:
    """The lines that can run nothing. One that is written in an unusual way does not count."""
    kept, section = [], ""
    for line in re.findall(r"[^\n]+\n?|\n", config):
        if heading := SECTION.fullmatch(line):
            section = heading[1]
            kept.append(line)
        elif setting := SETTING.fullmatch(line):
            kept += [line] * bool(HARMLESS.fullmatch(f"{section}.{setting[1]}"))
        elif line.lstrip()[:1] in ("", "#", ";"):
            kept.append(line)
        else:
            section = ""
    return "".join(kept)


def runnable_in(git_folder: Path) -> list[Path]:
    """Its hooks, and its files of settings that may name a program or other settings."""
    hooks = git_folder / "hooks"
    found = [hooks] if hooks.is_symlink() else sorted(hooks.glob("*"))
    found = [each for each in found if each.suffix != ".sample"]
    for file in filter(os.path.lexists, (git_folder / "config", git_folder / "config.worktree")):
        text = None if file.is_symlink() else text_of(file)
        found += [file] * (text is None or harmless_part(text) != text)
    if (common := _named_in(git_folder / "commondir")) and common != git_folder.parent.parent:
        found.append(git_folder / "commondir")
    return found


class Git:
    """Asks git about a repository, without letting it run anything. A failure gives nothing."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder = folder
        self._environment = {**environment, **ENVIRONMENT, "GIT_LITERAL_PATHSPECS": "1"}

    def settings(self) -> list[tuple[str, str, str]]:
        """Each with its scope and its value, in the order in which they apply."""
        fields = self._run("config", "--list", "--show-scope", "-z", inert=False).split("\0")
        pairs = zip(fields[0::2], (each.partition("\n") for each in fields[1::2]), strict=False)
        return [(scope, key, value if has else "true") for scope, (key, has, value) in pairs]

    def head(self) -> list[str]:
        """Its commit, if it has one."""
        return self._run("rev-parse", "--quiet", "--verify", "HEAD").split()

    def tips(self) -> list[str]:
        """The commits that a checkout or a rebase is likely to go to."""
        recent = "--sort=-committerdate", f"--count={MOST_BRANCHES}", "--format=%(objectname)"
        return self._run("for-each-ref", *recent, "refs/heads", "refs/remotes").split()

    def tracked(self, paths: Iterable[Path]) -> dict[Path, str]:
        """The files at or under these paths that are in the index, with their objects."""
        if not (names := list(map(str, paths))):
            return {}
        entries = self._run("ls-files", "--stage", "-z", "--", *names).split("\0")[:-1]
        return {self.folder / each.partition("\t")[2]: each.split()[1] for each in entries}

    def submodules(self) -> list[Path]:
        listed = self._run("ls-files", "--stage", "-z")
        return [self.folder / name for name in re.findall(r"(?:^|\0)160000 .*?\t([^\0]+)", listed)]

    def versions(self, paths: Sequence[Path], tips: Sequence[str]) -> dict[Path, set[str]]:
        """The objects that each path has in those commits. An empty one means that it is absent."""
        asked = [(path, tip) for path in paths for tip in tips if "\n" not in str(path)]
        lines = "".join(f"{tip}:./{path.relative_to(self.folder)}\n" for path, tip in asked)
        check = "cat-file", "--batch-check=%(objectname)"
        answers = self._run(*check, feed=lines).splitlines() if lines else []
        found: dict[Path, set[str]] = {path: set() for path in paths}
        for (path, _), answer in zip(asked, answers, strict=False):
            found[path].add("" if " " in answer else answer)
        return found

    def _run(self, *arguments: str, feed: str = "", inert: bool = True) -> str:
        settings = [word for pair in INERT.items() for word in ("-c", "=".join(pair))]
        try:
            ran = subprocess.run(
                ["git", *settings * inert, *arguments],
                cwd=self.folder,
                env=self._environment,
                input=os.fsencode(feed),
                capture_output=True,
                timeout=SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ""
        return os.fsdecode(ran.stdout)


def object_names(file: Path) -> set[str]:
    """What git would call its content, in either kind of repository."""
    text = os.readlink(file) if file.is_symlink() else text_of(file)  # noqa: PTH115
    if text is None:
        return set()
    contents = {os.fsencode(text), os.fsencode(text.replace("\r\n", "\n"))}
    blobs = [b"blob %d\0%b" % (len(each), each) for each in contents]
    return {hashlib.new(kind, blob).hexdigest() for kind in ("sha1", "sha256") for blob in blobs}


def _named_in(file: Path) -> Path | None:
    text = (text_of(file) or "").partition("\0")[0].strip().removeprefix("gitdir: ")
    return resolved(file.parent / text) if text else None
