"""Reads how many tests passed and failed from what their runner printed. Pure."""

import re
from collections.abc import Iterator, Sequence

from host_agent.api.values import Tally

COUNT = re.compile(r"(\d{1,9}) (passed|failed|error)")
# Summaries that spell out their counts. Lines that count files or suites do not match.
SUMMARY = re.compile(
    r"""^(?:
        (?:=+\ )?(?:\d+\ [a-z ]+,\ )*\d+\ [a-z ]+\ in\ [\d.]+s\b.*  # pytest
        | Tests:\ +\d.*\ total  # jest
        | \ *Tests\ +\d.*\(\d+\)  # vitest
        | test\ result:\ (?:ok|FAILED)\..*  # cargo, once for each target
    )$""",
    re.MULTILINE | re.VERBOSE,
)
UNITTEST = re.compile(r"(?m)^Ran (\d{1,9}) tests? in \S+\n+(?:OK|FAILED)(?: \((.*)\))?$")
GO_TEST = re.compile(r"(?m)^--- (PASS|FAIL): ")
GO_PACKAGE = re.compile(
    r"(?m)^(ok|FAIL) *\t\S+(?:\t[\d.]+s|\t\(cached\)| \[\w+ failed\])"
    r"(?!.*no tests to run)"
)
PYTEST_PROGRESS = re.compile(r"(?m)^([.sxXFE]+) *\[ *(\d+)%\]$")
PYTEST_VERDICT = re.compile(r"(?m)^(?:FAILED|ERROR) \S+\.py\b")


def tally(lines: Sequence[str]) -> Tally | None:
    """The sum of every run in one command's output."""
    text = "\n".join(lines)
    runs = [*_summaries(text), *_unittest(text), _go(text), _quiet_pytest(text)]
    passed, failed = map(sum, zip(*runs, strict=True))
    return Tally(passed=passed, failed=failed) if passed or failed else None


def _summaries(text: str) -> Iterator[tuple[int, int]]:
    for line in SUMMARY.findall(text):
        for count, word in COUNT.findall(line):
            yield (int(count), 0) if word == "passed" else (0, int(count))


def _quiet_pytest(text: str) -> tuple[int, int]:
    """With `-qq`, it prints a mark for each test and no counts."""
    ends = [found.end() for found in SUMMARY.finditer(text)]
    rest = text[ends[-1] :] if ends else text
    rows = PYTEST_PROGRESS.findall(rest)
    marks = "".join(row for row, _ in rows)
    failed = max(marks.count("F") + marks.count("E"), len(PYTEST_VERDICT.findall(rest)))
    whole = bool(rows) and rows[-1][1] == "100"
    return marks.count(".") if whole or failed else 0, failed


def _unittest(text: str) -> Iterator[tuple[int, int]]:
    for ran, details in UNITTEST.findall(text):
        counts = {name: int(n) for name, n in re.findall(r"(\w[a-z ]*)=(\d{1,9})", details)}
        failed = sum(counts.get(name, 0) for name in ("failures", "errors", "unexpected successes"))
        neither = counts.get("skipped", 0) + counts.get("expected failures", 0)
        yield max(0, int(ran) - failed - neither), failed  # each failed subtest counts


def _go(text: str) -> tuple[int, int]:
    """Without `-v`, go names only the tests that fail. A package that passes then counts as one."""
    tests, packages = GO_TEST.findall(text), GO_PACKAGE.findall(text)
    passed = tests.count("PASS") or packages.count("ok")
    return passed, max(tests.count("FAIL"), packages.count("FAIL"))
