"""What an action comes to: the simple commands that it runs, and the paths that they touch."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import PurePath
from typing import Literal

from host_agent.api.values import Action
from host_agent.policy.places import Place, Workspace
from host_agent.policy.programs import Invocation, Use, invocation_of
from host_agent.policy.searches import IGNORE_FILES, Reach, Search, Searching
from host_agent.policy.shell import Simple, Word
from host_agent.policy.wrappers import SYSTEM_FOLDER, program_of, unwrap

MOST_FOLDERS = 16  # that a script may be in, after its `cd`s
MOST_PATHS = 5_000

INERT_VARIABLE = re.compile(r"LANG|LC_[A-Z]+|TZ|CI|NO_COLOR|FORCE_COLOR|COLUMNS")
STREAMS = ("/dev/null", "/dev/stdout", "/dev/stderr")
CHANGERS = frozenset({"rm", "rmdir", "mv", "cp", "ln", "chmod", "chown", "truncate", "sed", "dd"})
FOREIGN_SHELLS = ("powershell", "cmd")
TYPED = "terminal_send"  # the tool that types into a running program


@dataclass(frozen=True)
class Touch:
    use: Use | Literal["name"]  # `name`: an argument of a program that may do anything with it
    place: Place
    reach: Reach | None = None  # of a search
    sure: bool = True  # otherwise it is so only in one of the folders that the script may be in


@dataclass(frozen=True)
class Step:
    """A simple command, a redirection, or a tool's access to a file."""

    words: tuple[str | None, ...] = ()  # None where only running it would tell
    touches: tuple[Touch, ...] = ()
    harmless: bool = True  # it does nothing but touch those
    definite: bool = True  # none of its paths is unknown
    presumed: bool = False  # a reading of another step, which only restrictions need to see
    likely: bool = False  # of those readings, the one that is probably meant
    variables: frozenset[str] = frozenset()  # that are set for it, and could change what it does
    folders: tuple[PurePath, ...] = ()  # that it may run in
    unknown: tuple[str, ...] = ()  # as they are written, the words that it could not work out


@dataclass(frozen=True)
class Effects:
    steps: tuple[Step, ...] = ()
    complete: bool = True  # it has no other steps
    plain: bool = True  # and nothing but the steps decides what they do

    @property
    def actual(self) -> list[Step]:
        return [step for step in self.steps if not step.presumed]

    @property
    def likely(self) -> list[Step]:
        return [step for step in self.steps if step.likely or not step.presumed]

    @property
    def without_harmless(self) -> "Effects":
        return replace(self, steps=tuple(step for step in self.steps if not step.harmless))

    @property
    def touches(self) -> list[Touch]:
        return [touch for step in self.steps for touch in step.touches]


def effects_of(action: Action, workspace: Workspace) -> Effects:
    target = workspace.project / action.target
    match action.kind:
        case "command" if action.tool.lower() in FOREIGN_SHELLS:
            return Effects(complete=False, plain=False)
        case "command" if action.tool == TYPED:
            # It may be Bash, but its language, its folder and the lines before it are unknown.
            as_bash = _Tracer(workspace, target).trace(action.detail)
            return replace(as_bash, complete=False, plain=False)
        case "command":
            return _Tracer(workspace, target).trace(action.detail)
        case "read":
            place = workspace.locate(target)
            search = action.search if isinstance(action, Searching) else Search(ignored=True)
            touch = Touch("search", place, Reach(search, place.real, workspace.disk))
            return Effects((Step(touches=(touch,)),))
        case "network":
            return Effects()
        case "edit":
            return Effects((Step(touches=(Touch("edit", workspace.locate(target)),)),))
    return Effects((Step(harmless=False),))


class _Tracer:
    """Follows one script. A `cd` may fail or be skipped, so each folder so far stays possible.

    That is, except for what `&&` makes depend on it.
    """

    def __init__(self, workspace: Workspace, folder: PurePath) -> None:
        self._workspace = workspace
        self._possible = [folder]
        self._entered = [folder]  # if the last `cd` has succeeded
        self._folders = [folder]  # of the command at hand
        self._paths_left = MOST_PATHS
        self._steps: list[Step] = []

    def trace(self, source: str) -> Effects:
        script = unwrap(source)
        steps = self._steps = [Step(touches=self._touch("list", ["."]))]
        for command in script.commands:
            self._folders = self._entered if command.after_cd else self._possible
            variables = frozenset(filterfalse(INERT_VARIABLE.fullmatch, command.assignments))
            step = replace(self._step(command), variables=variables, folders=tuple(self._folders))
            step = replace(step, harmless=step.harmless and not variables)
            steps.append(replace(step, presumed=command.presumed, likely=command.likely))
        complete = script.complete and self._paths_left >= 0
        words = [word for c in script.commands for word in (*c.words, *c.reads, *c.writes)]
        edits = any(touch.use == "edit" for step in steps for touch in step.touches)
        inert = not any(step.variables for step in steps if step.presumed or not step.words)
        # What a glob finds now says nothing about what it finds once the script has made files.
        shifting = edits and any(word.glob for word in words)
        return Effects(tuple(steps), complete, complete and script.plain and inert and not shifting)

    def _step(self, command: Simple) -> Step:
        if not command.words:
            reads, writes = self._expand(command.reads), self._expand(command.writes)
            touches = self._touch("read", reads) + self._touch("edit", writes)
            sockets = any(re.match("/dev/(tcp|udp)/", path or "") for path in reads)
            return Step((), touches, not sockets, definite=None not in reads + writes)
        words = self._expand(command.words)
        globbed = any(word.glob for word in command.words)
        words[0] = words[0] and SYSTEM_FOLDER.sub("", words[0])
        known = [word for word in words if word is not None]
        if words[0] in ("cd", "pushd"):
            return self._enter(words)
        invocation = invocation_of(known) if known == words else None
        # The order of a glob's matches depends on the locale, so each has to be a mere path.
        matched = set(words[1:]) - {word.text for word in command.words} if globbed else set()
        if invocation and matched <= set(invocation.paths):
            return Step(tuple(words), self._used(invocation))
        use: Use | Literal["name"] = "edit" if program_of(command.words[0]) in CHANGERS else "name"
        named = [path for word in known[1:] for path in _paths_in(word)]
        unknown = tuple(
            w.text for w in command.words if not w.known or (w.glob and self._paths_left < 0)
        )
        touches = self._touch(use, named)
        return Step(tuple(words), touches, False, definite=known == words, unknown=unknown)

    def _used(self, invocation: Invocation) -> tuple[Touch, ...]:
        touches = self._touch(invocation.use or "list", invocation.paths)
        disk = self._workspace.disk
        if (search := invocation.search) is None:
            return touches
        # It is looked into now, so allow for what the commands before it will have changed.
        if search.git:
            search = replace(search, unstaged=not all(step.harmless for step in self._steps))
            folders = (touch.place for touch in self._touch("list", ["."]))
            return touches + tuple(Touch("list", f, Reach(search, f.real, disk)) for f in folders)
        edited = (t.place.real.name for s in self._steps for t in s.touches if t.use == "edit")
        if any(name in IGNORE_FILES for name in edited):
            search = replace(search, hidden=True, ignored=True)
        return tuple(replace(t, reach=Reach(search, t.place.real, disk)) for t in touches)

    def _enter(self, words: Sequence[str | None]) -> Step:
        path = words[1] if len(words) == 2 else None
        if not path or path.startswith(("-", "+")) or len(self._possible) > MOST_FOLDERS:
            self._entered = self._possible
            return Step(tuple(words), harmless=False, definite=False)
        # A shell folds `..` before it follows symlinks, and tries the other way if that fails.
        folded = [PurePath(os.path.normpath(folder / path)) for folder in self._folders]
        touches = self._touch("list", [path, *map(str, folded)])
        entered = [*folded, *(touch.place.real for touch in touches)]
        self._entered = list(dict.fromkeys(entered))
        self._possible = list(dict.fromkeys(self._possible + entered))
        return Step(tuple(words), touches)

    def _expand(self, words: Iterable[Word]) -> list[str | None]:
        expanded: list[str | None] = []
        for word in words:
            text = f"{self._workspace.home}{word.text[1:]}" if word.from_home else word.text
            if not word.known:
                expanded.append(None)
            else:
                expanded += self._glob(text) if word.glob else [text]
        return expanded

    def _glob(self, pattern: str) -> Sequence[str | None]:
        found: list[str] = []
        disk = self._workspace.disk
        for folder in self._folders:
            matches = disk.matches(folder, pattern) if self._paths_left > 0 else None
            if matches is None:
                self._paths_left = -1
                return [None]
            self._paths_left -= 1 + len(matches)
            found += matches
        # A match could pass for an option, and would move the others to different positions.
        if any(match.startswith("-") for match in found):
            return [None]
        return list(dict.fromkeys(found)) or [pattern]

    def _touch(self, use: Use | Literal["name"], paths: Iterable[str | None]) -> tuple[Touch, ...]:
        files = [path for path in paths if path is not None and path not in STREAMS]
        self._paths_left -= len(files) * len(self._folders)
        if self._paths_left < 0:
            return ()
        alone = len(self._folders) == 1
        whole = {
            folder / file: alone or PurePath(file).is_absolute()
            for folder in self._folders
            for file in files
        }
        locate = self._workspace.locate
        return tuple(Touch(use, locate(path), sure=sure) for path, sure in whole.items())


def _paths_in(argument: str) -> set[str]:
    """It may be a path, or end in one, as `--file=PATH`, `@PATH` and `-fPATH` do."""
    paths = {re.split("[=@:]", argument)[-1], argument[2:] if argument[:1] == "-" else argument}
    return paths - {""}
