"""Sees through programs that run other programs, such as `env`, `timeout`, `sudo` and `sh -c`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import PurePosixPath

from host_agent.policy.shell import MOVES, Script, Simple, Word, parse

DEEPEST_WRAPPING = 5
MOST_COMMANDS = 200

SYSTEM_FOLDER = re.compile(r"^(/usr)?/bin/(?=[^/]+$)")
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "fish"})
# With just these options, which end in a space each, they change nothing about what they run.
TRANSPARENT = {
    "env": r"(\w+=\S* )*",
    "time": r"(-p )?",
    "timeout": r"[\d.]+[smh]? ",
    "nice": r"(-n \d+ )?",
    "command": r"",
}
# Any of their arguments may be where a command starts, or be a command line.
LAUNCHERS = (
    SHELLS
    | TRANSPARENT.keys()
    | {"sudo", "doas", "su", "pkexec", "runuser", "chroot", "exec", "builtin", "eval", "trap"}
    | {"xargs", "parallel", "watch", "nohup", "setsid", "stdbuf", "ionice", "flock", "busybox"}
    | {"strace", "script", "coproc", "noglob", "caffeinate", "npx", "uvx", "bunx", "alias"}
)
LAUNCHING_ARGUMENTS = {
    "find": {"-exec", "-execdir", "-ok", "-okdir"},
    **{name: {"run", "exec"} for name in ("uv", "poetry", "pipenv", "bundle", "pnpm", "conda")},
}
OPTION = re.compile(r"-.*|[\d.]+[smh]?|\w+=\S*|\{\}|pipefail")
UNKNOWN = Word("", known=False)


def program_of(word: Word) -> str:
    """The name that a word runs, wherever the program lies."""
    return PurePosixPath(word.text).name.lower()


def unwrap(source: str) -> Script:
    """The script with each wrapper followed by what it runs, or else by what it may run."""
    parts = list(islice(_script(source, DEEPEST_WRAPPING), MOST_COMMANDS + 1))
    complete = len(parts) <= MOST_COMMANDS and all(part.complete for part in parts)
    commands = tuple(command for part in parts for command in part.commands)
    return Script(commands, complete, complete and all(part.plain for part in parts))


def _script(source: str, depth: int) -> Iterator[Script]:
    script = parse(source)
    if not script.plain:
        yield replace(script, commands=())
    for command in script.commands:
        yield from _command(command, depth)


def _command(command: Simple, depth: int) -> Iterator[Script]:
    if not depth:
        yield Script()
        return
    words = command.words
    texts = [word.text for word in takewhile(lambda word: word.known and not word.glob, words)]
    name = SYSTEM_FOLDER.sub("", texts[0]) if texts else ""
    if name in SHELLS and len(texts) == len(words) == 3 and texts[1] in ("-c", "-lc"):
        yield _alone(replace(command, words=words[:2], presumed=True))
        yield from _script(texts[2], depth - 1)
    elif own := _own_arguments(name, texts[1:]):
        assigned = tuple(text.partition("=")[0] for text in texts[1:own] if "=" in text)
        yield _alone(Simple(words[:own], presumed=True))
        inner = replace(command, words=words[own:], assignments=command.assignments + assigned)
        yield from _command(inner, depth - 1)
    elif words and _launches(words):
        yield Script((command,), complete=not _runs_its_input(words), plain=True)
        for part, meant in _launched(command, depth - 1):
            presumed = tuple(
                replace(each, presumed=True, likely=meant and (each.likely or not each.presumed))
                for each in part.commands
            )
            yield Script(presumed, part.complete, plain=True)
    else:
        yield _alone(command)


def _alone(command: Simple) -> Script:
    return Script((command,), complete=True, plain=True)


def _own_arguments(name: str, arguments: Sequence[str]) -> int:
    """How many words a transparent wrapper takes up, with its name. Otherwise none."""
    if name not in TRANSPARENT:
        return 0
    line = "".join(argument.replace(" ", "_") + " " for argument in arguments)
    own = re.match(TRANSPARENT[name] + r"(?=[\w./][^ =]* )", line)
    return 1 + own[0].count(" ") if own else 0


def _launches(words: Sequence[Word]) -> bool:
    name = program_of(words[0])
    if [word.text for word in words[:2]] == ["command", "-v"]:
        return False
    signs = LAUNCHING_ARGUMENTS.get(name, ())
    return name in LAUNCHERS or any(word.text in signs for word in words[1:])


def _runs_its_input(words: Sequence[Word]) -> bool:
    """As `curl … | sudo sh` does: a shell that is given neither a script nor a command."""
    for index, word in enumerate(words):
        rest = [later.text for later in words[index + 1 :]]
        unnamed = all(text.startswith(("-", "/dev/")) for text in rest)
        if program_of(word) in SHELLS and (unnamed or "-s" in rest):
            return True
    return False


def _launched(command: Simple, depth: int) -> Iterator[tuple[Script, bool]]:
    """Each that it may run, and whether that is the likely one."""
    words = command.words
    meant = _likely_start(words)
    fed = any(program_of(word) in ("xargs", "parallel", "find") for word in words)
    for index, word in enumerate(words[1:], 1):
        if word.known and re.search(r"[\s;|&<>$`'\"\\]", word.text) and word.text != ";":
            parts = _script(re.sub(r"^[\w-]+=", "", word.text), depth)
            yield from ((part, index == meant) for part in parts)
        elif not word.text.startswith("-"):
            inner = Simple((*words[index:], *[UNKNOWN] * fed))
            moves = any(MOVES.search(each.text) for each in words)
            yield _alone(replace(inner, after_cd=command.after_cd and not moves)), index == meant


def _likely_start(words: Sequence[Word]) -> int:
    """The first word that is neither a launcher nor looks like one's option."""
    signs: Collection[str] = ()
    for index, word in enumerate(words):
        if signs:
            signs = () if word.text in signs else signs
        elif program_of(word) in LAUNCHING_ARGUMENTS and _launches(words[index:]):
            signs = LAUNCHING_ARGUMENTS[program_of(word)]
        elif program_of(word) not in LAUNCHERS and not OPTION.fullmatch(word.text):
            return index
    return 0
