"""Reads a simple command's words loosely, to tell what it is likely to do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath, PurePosixPath

from host_agent.policy.effects import Effects, Step

UNKNOWN = "\0"  # in place of a word that only running it would tell
GIT_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")


@dataclass(frozen=True)
class Command:
    program: str  # for git, with its subcommand
    arguments: tuple[str, ...]
    folders: tuple[PurePath, ...]  # that it may run in; the last is the most likely
    unknown: tuple[str, ...]  # as they are written

    def __str__(self) -> str:
        return " ".join((self.program, *self.arguments)).replace(UNKNOWN, "…")

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def has(self, *options: str) -> bool:
        """A letter may be one of several after a dash, and a long option may have a value."""
        for word in self.arguments:
            if word.startswith("--"):
                if word.partition("=")[0] in options:
                    return True
            elif word[:1] == "-" and word[1:].isalpha() and {f"-{c}" for c in word} & {*options}:
                return True
        return False

    def values(self, *options: str) -> list[str]:
        pairs = zip(self.arguments, self.arguments[1:], strict=False)
        return [value for option, value in pairs if option in options]


def commands_in(effects: Effects) -> list[Command]:
    return [_command(step) for step in effects.likely if step.words and step.words[0]]


def _command(step: Step) -> Command:
    words: Sequence[str] = [UNKNOWN if word is None else word for word in step.words]
    if PurePosixPath(words[0]).name.startswith("python") and words[1:2] == ["-m"] and words[2:]:
        words = words[2:]
    program = PurePosixPath(words[0]).name.lower()
    command = Command(program, tuple(words[1:]), step.folders, step.unknown)
    return _of_git(command) if command.program == "git" else command


def _of_git(command: Command) -> Command:
    words = iter(command.arguments)
    for word in words:
        if not word.startswith("-"):
            return replace(command, program=f"git {word}", arguments=tuple(words))
        value = next(words, "") if word in GIT_VALUED else ""
        if word == "-C":
            command = replace(command, folders=tuple(each / value for each in command.folders))
    return command
