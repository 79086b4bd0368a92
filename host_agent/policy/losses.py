"""What a command would destroy that neither a snapshot nor git could bring back.

A snapshot holds the tracked and untracked files of a git project. It does not hold what is ignored,
very large or in another repository, nor git's own data.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePath

from host_agent.api.values import Problem
from host_agent.policy.commands import UNKNOWN, Command, commands_in
from host_agent.policy.effects import Effects
from host_agent.policy.places import Workspace

LARGEST_RECORDED = 10_000_000  # bytes
MOST_NAMED = 3
RESTORERS = ("git reset", "git restore", "git switch", "git checkout")
REMOVERS = ("rm", "unlink", "shred", "rimraf")
# What a build, an installer or a test run makes again.
REBUILDABLE = re.compile(
    r"""(^|/)(
        node_modules | bower_components | vendor | Pods | deps | \.?venv[\w.-]* | \.?eggs
      | _?build([-_.][\w.-]+)? | cmake-build-[\w-]+ | dist([-_][\w-]+)? | out | target | bin | obj
      | _site | generated | DerivedData | storybook-static | CMakeFiles | CMakeCache\.txt
      | __pycache__ | [^/]*\.(egg-info|dist-info) | \.?([\w-]*[_-])?cache | \.eslintcache
      | \.(tox|nox|next|nuxt|output|svelte-kit|astro|angular|turbo|vite|expo|gradle|dart_tool|build)
      | \.(hypothesis|nyc_output|docusaurus|terraform|ipynb_checkpoints|DS_Store)
      | \.?coverage([.-][\w.-]+)? | htmlcov | test-results | playwright-report | \.?te?mp | logs?
      | [^/]*\.(py[co]|o|a|so|dylib|dll|exe|class|jar|whl|map|tsbuildinfo|log|out|tmp|pid|lock|orig)
      | (package-lock\.json|pnpm-lock\.yaml)
    )(/|$)""",
    re.VERBOSE,
)
# People keep their own files under these names too. Only git's ignoring them says otherwise.
AMBIGUOUS = re.compile(r"(^|/)(bin|out|vendor|deps|generated|logs?)(?=/|$)")
SUBMODULE = re.compile(r"^\s*path\s*=\s*(.*\S)", re.MULTILINE)
ERASES_HISTORY = re.compile(
    r"""git\ (stash\ (drop|clear)|reflog\ (expire|delete|drop)|filter-branch|filter-repo)\b
      | git\ (update-ref\ -d|gc\ .*--prune=(now|all))\b | git\ prune(?!.*\ (-n|--dry-run))(\ |$)
      | git\ (worktree\ remove|submodule\ deinit)\ (.*\ )?(-f|--force)\b""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Losses:
    workspace: Workspace
    made: Collection[PurePath] = ()  # by the agent, in this turn
    snapshot_failed: bool = False

    def of(self, effects: Effects) -> Iterator[Problem]:
        lost: list[PurePath] = []
        for command in commands_in(effects):
            if ERASES_HISTORY.match(str(command)) or self._drops_commits(command):
                yield Problem(code="asks_erases", values={"what": str(command)[:80]})
            elif command.program == "git clean" and _cleans_ignored(command):
                yield Problem(code="asks_cleans")
            elif command.program == "git clean":
                lost += self._cleaned(command)
            elif command.program in RESTORERS:
                lost += self._discarded(command)
            elif command.program in REMOVERS:
                named = [*command.operands, *(p for w in command.unknown for p in _bounds(w))]
                lost += self._unrecorded(self._existing(command, named))
            elif command.program == "find":
                lost += self._found(command)
        if names := [self.workspace.shown(path) for path in dict.fromkeys(lost)]:
            what = ", ".join(names[:MOST_NAMED] + ["…"] * (len(names) > MOST_NAMED))
            yield Problem(code="asks_deletes", values={"what": what})

    def _drops_commits(self, command: Command) -> bool:
        """Whether it deletes the only branch that leads to some."""
        forced = command.has("-d", "--delete") and command.has("-f", "--force")
        if command.program != "git branch" or not (forced or command.has("-D")):
            return False
        if UNKNOWN in (names := command.operands):
            return True
        others = (*(f"--exclude={name}" for name in names), "--branches", "--remotes", "--tags")
        tips = (f"refs/heads/{name}" for name in names)
        asked = ("rev-list", "-1", "--ignore-missing", *tips, "--not", *others)
        return self.workspace.disk.git(command.folders[-1], *asked) != ""

    def _cleaned(self, command: Command) -> list[PurePath]:
        disk = self.workspace.disk
        folder = disk.real(command.folders[-1])
        if command.has("-n", "--dry-run") or self._is_temporary(folder):
            return []
        spared = command.values("-e", "--exclude")
        named = [word for word in command.operands if word not in spared]
        options = [f"--exclude={each}" for each in spared if UNKNOWN not in each]
        options += ["--directory"] * (not (named or command.has("-d")))
        asked = ("ls-files", "-z", "--others", "--exclude-standard", *options, "--")
        if (listing := disk.git(folder, *asked, *named * (UNKNOWN not in named))) is None:
            return [folder]
        files = [folder / name for name in listing.split("\0") if name[-1:] not in ("", "/")]
        if self._is_recorded(folder):
            files = [file for file in files if disk.size(file) > LARGEST_RECORDED]
        return list(filter(self._matters, files))

    def _discarded(self, command: Command) -> list[PurePath]:
        """The files with uncommitted changes that it would put back."""
        disk = self.workspace.disk
        folder = disk.real(command.folders[-1])
        named = [folder / word for word in command.operands if UNKNOWN not in word]
        named = [disk.real(path) for path in named if disk.exists(path)]
        if self._is_temporary(folder) or not _discards_changes(command, names_files=bool(named)):
            return []
        if not self._is_recorded(folder):
            within = [folder]
        elif command.has("--recurse-submodules"):
            within = self._submodules()
        else:
            return []
        changed: list[PurePath] = []
        for each in within:
            shown = disk.git_shows(each, ("diff", "HEAD"), False)
            changed += [each] if shown is None else shown
        return [p for p in changed if not named or any(map(p.is_relative_to, named))]

    def _is_recorded(self, folder: PurePath) -> bool:
        """Whether a snapshot holds what is uncommitted there."""
        is_own = folder == self.workspace.project or not self._is_beyond_snapshots(folder)
        return is_own and self._has_snapshot

    @cached_property
    def _has_snapshot(self) -> bool:
        project, disk = self.workspace.project, self.workspace.disk
        in_git = any(disk.exists(folder / ".git") for folder in (project, *project.parents))
        return in_git and not self.snapshot_failed

    def _submodules(self) -> list[PurePath]:
        project, disk = self.workspace.project, self.workspace.disk
        names = SUBMODULE.findall(disk.text(project / ".gitmodules") or "")
        return [project / name for name in names if disk.exists(project / name / ".git")]

    def _existing(self, command: Command, words: Sequence[str]) -> list[PurePath]:
        """Except in the session's own `/tmp`. Removing a symlink loses nothing."""
        workspace, found = self.workspace, []
        for word in filter(None, words):
            for folder in command.folders:
                place = workspace.locate(folder / word)
                itself = workspace.disk.real(place.written.parent) / place.written.name
                is_link = itself != place.real
                if (is_link and not word.endswith("/")) or not workspace.disk.exists(place.real):
                    continue
                if workspace.project.is_relative_to(place.real):
                    found.append(workspace.project)
                elif not self._is_temporary(place.real):
                    found.append(place.real)
        return found

    def _is_temporary(self, path: PurePath) -> bool:
        lasting = self.workspace.project, self.workspace.home
        return path.is_relative_to("/tmp") and not any(map(path.is_relative_to, lasting))

    def _found(self, command: Command) -> list[PurePath]:
        runs = command.values("-exec", "-execdir")
        if "-delete" not in command.arguments and not set(runs) & set(REMOVERS):
            return []
        first = next(n for n, word in enumerate(command.arguments) if word[:1] in ("-", "!", "("))
        tops = self._existing(command, command.arguments[:first] or ["."])
        names = [name.lower() for name in command.values("-name", "-iname")]
        if "-empty" in command.arguments:
            return []
        if not names:
            return self._unrecorded(tops)
        if all(REBUILDABLE.search(name.replace("*", "x")) for name in names):
            return []
        beneath = (path for top in tops for path in self.workspace.disk.beneath(top) or ())
        matched = (p for p in beneath if any(fnmatchcase(p.name.lower(), each) for each in names))
        return self._unrecorded(list(matched))

    def _unrecorded(self, paths: Sequence[PurePath]) -> list[PurePath]:
        """What no snapshot holds of these, or of all that is under them."""
        disk = self.workspace.disk
        paths = [path for path in paths if self._matters(path)]
        if not (paths and self._has_snapshot):
            return paths
        if beyond := [path for path in paths if self._is_beyond_snapshots(path)]:
            return beyond
        ignored = self._listed(paths, "--ignored", "--directory", "--no-empty-directory")
        untracked = self._listed(paths)
        if ignored is None or untracked is None:
            return paths
        # Git names a repository within this one, and does not look into it.
        large = (p for p in untracked if disk.size(p) > LARGEST_RECORDED or disk.exists(p / ".git"))
        return [path for path in (*ignored, *large) if self._holds_work(path)]

    def _listed(self, paths: Sequence[PurePath], *options: str) -> list[PurePath] | None:
        project = self.workspace.project
        # Asked about a path deep in an ignored folder, git would not find it.
        tops = {f":(literal){path.relative_to(project).parts[0]}" for path in paths}
        asked = ("ls-files", "-z", "--others", "--exclude-standard", *options, "--", *tops)
        if (listing := self.workspace.disk.git(project, *asked)) is None:
            return None
        listed, wanted = {project / name for name in listing.split("\0") if name}, set(paths)
        under = (each for each in listed if not wanted.isdisjoint(each.parents))
        within = (each for each in paths if not listed.isdisjoint((each, *each.parents)))
        return sorted({*under, *within})

    def _is_beyond_snapshots(self, path: PurePath) -> bool:
        """Outside the project, in git's data, or a folder of another repository's."""
        project, disk = self.workspace.project, self.workspace.disk
        if project not in path.parents or ".git" in path.relative_to(project).parts:
            return True
        between = (each for each in (path, *path.parents) if project in each.parents)
        beneath = (each for each in self._submodules() if path in each.parents)
        is_folder = bool(disk.entries(str(path)))
        return is_folder and any(disk.exists(each / ".git") for each in (*between, *beneath))

    def _holds_work(self, path: PurePath) -> bool:
        """Git names a folder as ignored if all in it is, such as one with just `__pycache__`."""
        if not self._matters(path):
            return False
        entries = self.workspace.disk.entries(str(path))
        if not entries:
            return entries is None or self.workspace.disk.size(path) > 0
        return any(kind != "link" and self._holds_work(path / name) for name, kind in entries)

    def _matters(self, path: PurePath) -> bool:
        base = self.workspace.project if path.is_relative_to(self.workspace.project) else None
        own = path.relative_to(base or path.parent)
        is_new = any(map(path.is_relative_to, self.made))
        in_git = ".git" in own.parts and path.suffix != ".lock"
        name = own.as_posix() if self._has_snapshot else AMBIGUOUS.sub(r"\1_", own.as_posix())
        return not is_new and (in_git or not REBUILDABLE.search(name))


def _bounds(word: str) -> list[str]:
    """Paths that hold whatever a word with braces, a variable or too many matches stands for."""
    word = re.sub(r"^(\$PWD|\$\{PWD\}|\$\(pwd\))(?=/|$)", ".", re.sub("['\"]", "", word))
    if braces := re.fullmatch(r"([^{}$]*)\{([^{}$]*,[^{}$]*)\}([^{}$]*)", word):
        return [braces[1] + each + braces[3] for each in braces[2].split(",")]
    fixed = re.split(r"[$`*?\[{]", word)[0]
    if fixed == word:
        return [word]
    everything = re.fullmatch(r"(\./)?(\*|\.\*|\.\[[!^]\.\]\*)", word)
    folder = fixed.rpartition("/")[0]
    return ["."] if everything else [folder] * (folder not in (".", "..", "~", "/tmp"))


def _discards_changes(command: Command, *, names_files: bool) -> bool:
    match command.program:
        case "git reset":
            return command.has("--hard")
        case "git restore":
            return command.has("-W", "--worktree") or not command.has("-S", "--staged")
        case "git switch":
            return command.has("-f", "--force", "--discard-changes")
        case "git checkout":
            return names_files or command.has("-f", "--force") or "--" in command.arguments
    return False


def _cleans_ignored(command: Command) -> bool:
    """Or other repositories, which takes a second `-f`."""
    forces = sum(word.count("f") for word in command.arguments if re.fullmatch(r"-\w+", word))
    rebuildable = command.operands and all(map(REBUILDABLE.search, command.operands))
    if command.has("-n", "--dry-run") or (rebuildable and not command.has("-e", "--exclude")):
        return False
    return command.has("-x", "-X") or forces > 1
