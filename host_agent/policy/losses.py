"""What a command would destroy that neither a snapshot nor git could bring back.

A snapshot holds the tracked and untracked files of a git project. It does not hold what is ignored,
very large or in another repository, nor git's own data.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePath

from host_agent.api.values import Problem
from host_agent.policy.commands import UNKNOWN, Command, commands_in
from host_agent.policy.effects import Effects
from host_agent.policy.places import Workspace

LARGEST_RECORDED = 10_000_000  # bytes
MOST_NAMED = 3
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

    def of(self, effects: Effects) -> Iterator[Problem]:
        lost: list[PurePath] = []
        for command in commands_in(effects):
            if ERASES_HISTORY.match(str(command)) or self._drops_commits(command):
                yield Problem(code="asks_erases", values={"what": str(command)[:80]})
            elif command.program == "git clean" and _cleans_ignored(command):
                yield Problem(code="asks_cleans")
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
        project, disk = self.workspace.project, self.workspace.disk
        paths = [path for path in paths if self._matters(path)]
        if not paths:
            return []
        if not any(disk.exists(folder / ".git") for folder in (project, *project.parents)):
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
        modules = SUBMODULE.findall(disk.text(project / ".gitmodules") or "")
        beneath = (project / each for each in modules if path in (project / each).parents)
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
        return not is_new and (in_git or not REBUILDABLE.search(own.as_posix()))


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


def _cleans_ignored(command: Command) -> bool:
    """Or other repositories, which takes a second `-f`."""
    forces = sum(word.count("f") for word in command.arguments if re.fullmatch(r"-\w+", word))
    rebuildable = command.operands and all(map(REBUILDABLE.search, command.operands))
    if command.has("-n", "--dry-run") or (rebuildable and not command.has("-e", "--exclude")):
        return False
    return command.has("-x", "-X") or forces > 1
