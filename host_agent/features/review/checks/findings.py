"""Reads what tsc, ESLint and ruff found, and where. Pure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

RULE = r"(?P<name>[A-Z]{1,5}\d{3,4}|[a-z]+(?:-[a-z]+)+|unformatted)"
ONE_LINE = [
    re.compile(r"(?P<file>\S.*?)\((?P<line>\d{1,9}),\d+\): error (?P<name>TS\d+): (?P<message>.*)"),
    re.compile(r"(?P<file>\S.*?):(?P<line>\d{1,9}):\d+ - error (?P<name>TS\d+): (?P<message>.*)"),
    re.compile(rf"(?P<file>\S.*?):(?P<line>\d{{1,9}}):\d+: {RULE}:? (?:\[\*\] )?(?P<message>.*)"),
]
RUFF = re.compile(rf"(?:error\[)?{RULE}\]?(?:\[\*\])?:? (?:\[\*\] )?(?P<message>.*)")
RUFF_PLACE = re.compile(r" *--> (?P<file>.+?):(?:cell \d+:)?(?P<line>\d{1,9}):\d+")
ESLINT = re.compile(r" +(?P<line>\d{1,9}):\d+ +(?P<level>error|warning) +(?P<said>\S.*)")
TOO_MANY_WARNINGS = "ESLint found too many warnings"


@dataclass(frozen=True)
class Finding:
    file: str  # as the tool printed it
    line: int | None
    name: str  # of a test or a rule; empty if there is neither
    message: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def diagnostics(lines: Sequence[str]) -> Iterator[Finding]:
    for line, following in pairwise([*lines, ""]):
        if (place := RUFF_PLACE.fullmatch(following)) and (said := RUFF.fullmatch(line)):
            yield Finding(place["file"], int(place["line"]), said["name"], said["message"])
        elif found := next(filter(None, (each.fullmatch(line) for each in ONE_LINE)), None):
            yield Finding(found["file"], int(found["line"]), found["name"], found["message"])
    yield from _eslint(lines)


def _eslint(lines: Sequence[str]) -> Iterator[Finding]:
    """A file's name stands alone above its problems. Warnings count once they fail the run."""
    strict = any(line.startswith(TOO_MANY_WARNINGS) for line in lines)
    file = ""
    for line in lines:
        if (found := ESLINT.fullmatch(line)) is None:
            file = file if line.startswith(" ") else line
        elif file and (strict or found["level"] == "error"):
            message, gap, rule = found["said"].rpartition("  ")
            message, rule = (message.rstrip(), rule) if gap else (rule, "")
            yield Finding(file, int(found["line"]), rule, message)
