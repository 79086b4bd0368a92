"""What a check showed, short enough for an agent to act on. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from host_agent.api.values import Tally
from host_agent.features.review.checks.findings import Finding, diagnostics
from host_agent.features.review.checks.printed import cut, lines_of
from host_agent.features.review.checks.pytest_report import failures
from host_agent.features.review.checks.tallies import tally

KEPT = 100  # findings
LISTED = 10
LONGEST = 300  # characters of a name, a message or a line of output
HEAD = 800  # characters
TAIL = 2000
NAMED = 3  # failed tests, on a card
LONGEST_NAME = 80


@dataclass(frozen=True)
class Observation:
    exit_code: int
    text: str
    tally: Tally | None = None
    findings: tuple[Finding, ...] = ()


def observe(exit_code: int, output: str) -> Observation:
    lines = lines_of(output)
    failed = list(failures(lines))
    found = list(dict.fromkeys(chain(failed, diagnostics(lines))))
    counts = _named(tally(lines), failed)
    written = [cut(line, LONGEST) for line in lines if line]
    text = [f"Exit code {exit_code}."]
    if counts:
        text.append(f"Tests: {counts.passed} passed, {counts.failed} failed.")
    if found:  # with the last line, in case a later command failed for another reason
        text += [listing(found), f"Last line: {written[-1]}"]
    else:
        text += _ends(written) or ["No output."]
    return Observation(exit_code, "\n".join(text), counts, tuple(map(_short, found[:KEPT])))


def read_tests(output: str) -> Tally | None:
    """An observation's tally alone, for the result card."""
    lines = lines_of(output)
    return _named(tally(lines), list(failures(lines)))


def listing(findings: Sequence[Finding]) -> str:
    rows = []
    for each in map(_short, findings[:LISTED]):
        message = each.message.replace("\n", "\n    ")
        is_named_by_file = each.line is None and each.name.startswith(each.file)
        heading = each.name if is_named_by_file else f"{each.place} {each.name}".strip()
        rows.append(f"- {heading}: {message}" if message else f"- {heading}")
    more = len(findings) - LISTED
    return "\n".join([*rows, f"… and {more} more."] if more > 0 else rows)


def _short(finding: Finding) -> Finding:
    file, name, message = (cut(t, LONGEST) for t in (finding.file, finding.name, finding.message))
    return replace(finding, file=file, name=name, message=message)


def _named(counts: Tally | None, failed: Sequence[Finding]) -> Tally | None:
    if counts is None or not counts.failed:
        return counts
    # Without a case's parameters: half a secret there would escape redaction.
    tests = (each.name.partition("[")[0].split("::", 1)[-1] for each in failed)
    names = dict.fromkeys(cut(test, LONGEST_NAME) for test in tests)
    return Tally(passed=counts.passed, failed=counts.failed, failing=tuple(names)[:NAMED])


def _ends(lines: list[str]) -> list[str]:
    head = _fitting(lines, HEAD)
    tail = _fitting(reversed(lines[head:]), TAIL)
    between = len(lines) - head - tail
    return [*lines[:head], "… (output left out) …", *lines[-tail:]] if between else lines


def _fitting(lines: Iterable[str], room: int) -> int:
    count = 0
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        count += 1
    return count
