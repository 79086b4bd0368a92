"""Decides which of a turn's commands ran tests, and what the last of them came to. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import PurePosixPath

from host_agent.api.values import Tally
from host_agent.features.review.checks.observation import read_tests
from host_agent.features.review.checks.printed import lines_of
from host_agent.policy.shell import Simple
from host_agent.policy.wrappers import unwrap

# These match a simple command, without its program's folder.
RUNNER = re.compile(
    r"""(?: (?:python|pypy|coverage)[\d.]*\ (?:\S+\ )*?-m\ ?(?:pytest|unittest|tox|nox)
          | py\.?test(?:-[\d.]+)? | tox | nox | jest | vitest
          | (?:npm|pnpm|yarn|bun|make|just|task|hatch|pdm|rye|pixi)\ (?:\S+\ )*?
            (?:t|tests?(?:[:_-]\S+)?|pytest|jest|vitest)
          | go\ test | cargo\ (?:\+\S+\ )?(?:t|test|nextest)
          | (?:(?:python[\d.]*|node|(?:ba|z)?sh)\ (?:-[A-Zu]\ )*(?:\S*/)?)?
            (?:(?:run[_-]?)?tests?(?:\.\w+)?|test_\w+\.py|jest\.js|vitest\.mjs|manage\.py\ test)
        )(?:\ .*)?""",
    re.VERBOSE | re.DOTALL,
)
# A script or a task that may run tests: it did, if it printed a runner's counts.
TASK = re.compile(
    r"""(?: (?:npm|pnpm|yarn|bun|make|just|task|hatch|pdm|rye|pixi|turbo|nx|gotestsum)
          | (?:docker|podman)(?:[ -]compose)?\ (?:run|exec)
          | (?:python[\d.]*|node|(?:ba|z)?sh)\ (?:-[A-Zum]\ )*[^-\s]\S*
        )(?:\ .*)?""",
    re.VERBOSE | re.DOTALL,
)
RUNS_NONE = frozenset(
    {"--version", "--help", "-h", "--collect-only", "--co", "--fixtures", "--markers", "--no-run"}
    | {"--listTests", "--list", "-list", "install", "add"}
)
PRINTERS = frozenset({"cat", "tail", "head", "less", "more"})
FILTERS = PRINTERS | {"tee", "grep", "rg", "echo", "printf", "true", "wc", "sort", "cut", "ls"}
NO_TESTS = re.compile(
    r"""^(?: =*\ ?no\ tests\ ran\ in\b | Ran\ 0\ tests | No\ tests\ found | No\ test\ files\ found
           | =*\ ?(?:\d+\ (?:skipped|deselected|warnings?),?\ )+in\ [\d.]+s )""",
    re.VERBOSE,
)
# Go and cargo say this of each package or target, so it counts only if no other had tests.
NONE_HERE = re.compile(r"\[no (?:test files|tests to run)\]|^running 0 tests")
BROKEN = re.compile(
    r"""^(?: .*Fatal\ Python\ error | INTERNALERROR | ImportError\ while\ loading\ conftest
           | !+\ .*(?:Interrupt|Exit) | KeyboardInterrupt | ERROR:\ (?:usage|file\ or|not\ found)
           | \S+:\ No\ module\ named | (?:FAIL|ERROR:)\ (?:Required\ test\ c|C)overage
           | Test\ Suites:\ +\d+\ failed | \ *Test\ Files\ +\d+\ failed | \ *Errors\ +\d+\ error
           | Jest:\ .*threshold | FATAL\ ERROR: | npm\ (?:error|ERR!) | make(?:\[\d+\])?:\ \*\*\*
           | error:\ (?:could\ not\ compile|(?:doc)?test\ failed) | panic:\  | signal:\ \w
           | (?:\S*sh:\ .*)?(?:Segmentation\ fault|Killed|Terminated|Aborted|Bus\ error)(?:$|[ :])
           | \S*sh:\ .*not\ found$ | Command\ timed\ out )""",
    re.VERBOSE,
)
BEGINS = re.compile(r"=+ test session starts =+|[.sxXFE]+ +\[ *\d+%\]")
MARKS = re.compile(r"[.sxXFE]+")  # they begin a run only as the last line: `ls -a` prints dots too
ENDS = re.compile(r".*(?:\bin [\d.]+s\b.*|\[100%\])|OK\b.*|FAILED\b.*")


@dataclass(frozen=True)
class Run:
    """What a command line says about the tests in it."""

    certain: bool  # it names a runner, and not just a script
    ends_it: bool  # the exit code is the runner's
    prints_log: bool  # it also prints a file that this run did not write
    goes_on: bool  # to something that may change files


def run_in(command: str) -> Run | None:
    steps = unwrap(command).commands
    lines = [_line(step) for step in steps]
    possible = [at for at, step in enumerate(steps) if RUNS_NONE.isdisjoint(_texts(step))]
    runners = [at for at in possible if _is_runner(steps[at], lines[at])]
    tasks = [at for at in possible if TASK.fullmatch(lines[at]) or _is_script(steps[at])]
    if not (found := runners or tasks):
        return None
    later = list(dropwhile(lambda step: not step.words, steps[found[-1] + 1 :]))
    later = [step for step in later if not step.presumed]
    written = {word.text for step in steps for word in step.writes}
    written.update(text for step in steps if _name(step) == "tee" for text in _texts(step))
    printed = (text for step in steps if _name(step) in PRINTERS for text in _texts(step)[1:])
    return Run(
        certain=bool(runners),
        ends_it=not later,
        prints_log=any(not re.match(r"[-+\d]", text) and text not in written for text in printed),
        goes_on=any(step.writes or (step.words and _name(step) not in FILTERS) for step in later),
    )


def verdict(run: Run, output: str, *, ok: bool) -> Tally | None:
    """The run's tally. It has a `trouble` or failures unless the run is seen to have passed."""
    counts, lines = read_tests(output), lines_of(output)
    if counts is None and not run.certain:
        return None
    if counts and counts.failed:
        return counts
    empty = [NO_TESTS] if counts else [NO_TESTS, NONE_HERE]
    if any(map(BROKEN.match, lines)) and not any(map(NO_TESTS.match, lines)):
        trouble = "broken"
    elif any(each.search(line) for each in empty for line in lines):
        trouble = "no_tests"
    elif _stops_short(lines) or (not ok and (run.ends_it or counts is None)):
        trouble = "broken"
    elif counts is None or run.prints_log:
        trouble = "unknown"
    else:
        return counts if ok else counts.model_copy(update={"trouble": "command_failed"})
    return Tally(passed=0, failed=0, trouble=trouble)


class Runs:
    """One turn's test runs. `changes` is a count that grows whenever files have changed."""

    def __init__(self, *, asks_first: bool) -> None:
        self._asks_first = asks_first
        self._commands: dict[str, str] = {}  # by call
        self._started: dict[str, int] = {}  # `changes`, by each command that is running
        self._known: set[str] = set()  # commands that have printed counts
        self._recalled: set[str] = set()  # calls
        self._last: Tally | None = None
        self._changes = 0  # when it ended

    def called(self, call: str, command: str, changes: int) -> None:
        self._commands[call] = command
        if not self._asks_first:
            self.allowed(command, changes)

    def recalled(self, call: str, command: str) -> None:
        """From before a restart. Whether it was allowed, or has changed files, is not known."""
        self._commands[call] = command
        self._recalled.add(call)
        self.edited()

    def allowed(self, command: str, changes: int) -> None:
        self._started[command] = changes

    def finished(self, call: str, output: str, changes: int, *, ok: bool) -> None:
        command = self._commands.pop(call, "")
        if call in self._recalled and read_tests(output):
            self._started.setdefault(command, -1)
        if (at_start := self._started.get(command)) is None:  # it was denied
            return
        if command not in self._commands.values():
            del self._started[command]
        if (run := self._run_in(command)) and (tally := verdict(run, output, ok=ok)):
            self._known.add(command)
            self._last, self._changes = tally, at_start if run.goes_on else changes

    def edited(self) -> None:
        self._changes = -1

    def last(self, changes: int) -> Tally | None:
        """The last run's tally. One that has not ended by now was cut off."""
        running = (self._run_in(each) for each in self._commands.values() if each in self._started)
        if any(run and run.certain for run in running):
            return Tally(passed=0, failed=0, trouble="broken")
        return self._last and self._last.model_copy(update={"stale": changes != self._changes})

    def _run_in(self, command: str) -> Run | None:
        run = run_in(command)
        return replace(run, certain=True) if run and command in self._known else run


def _texts(step: Simple) -> list[str]:
    return [word.text for word in step.words]


def _name(step: Simple) -> str:
    return PurePosixPath(step.words[0].text).name.removesuffix(".exe") if step.words else ""


def _line(step: Simple) -> str:
    return " ".join([_name(step), *_texts(step)[1:]])


def _is_runner(step: Simple, line: str) -> bool:
    """The shell's own `test` is none, but a script by that name is."""
    if _name(step) in ("test", "tests") and not _is_script(step):
        return False
    return bool(RUNNER.fullmatch(line))


def _is_script(step: Simple) -> bool:
    return bool(step.words and re.match(r"(?!(/usr)?/bin/).*/", step.words[0].text))


def _stops_short(lines: Sequence[str]) -> bool:
    """Whether a run of pytest or unittest began after the last one that ended."""
    marks = (line for line in reversed(lines) if BEGINS.fullmatch(line) or ENDS.fullmatch(line))
    last = next(filter(None, reversed(lines)), "")
    return bool(MARKS.fullmatch(last)) or not ENDS.fullmatch(next(marks, "OK"))
