"""Reads which tests failed, where and why, from pytest's report. Pure."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from host_agent.features.review.checks.findings import Finding

PART = re.compile(r"=+ (.+) =+")
TITLE = re.compile(r"_+ (?:ERROR (?:at \w+ of|collecting) )?(?!_ )(.+?) _+")
CAPTURED = re.compile(r"-+ Captured .* -+")
FRAME = re.compile(r"(?!E |>)(\S.*?\.py):(\d{1,9}):(?: in \S+| \w+)?")
NATIVE_FRAME = re.compile(r'E? +File "(.+)", line (\d{1,9})(?:, in .+)?')
FOREIGN = re.compile(r"(?:site|dist)-packages|[/\\]lib[/\\]python3|\\Lib\\|^<")
RAISED = re.compile(r"[\w.]*(?:Error|Exception)\b")
VERDICT = re.compile(
    r"(?:FAILED|ERROR) (?P<id>(?P<file>[^:]+?\.py)(?:::(?P<test>[^\s\[]+)(?P<case>\[.*?\])?)?)"
    r"(?: - (?P<message>.*))?"
)
EXPLAINED = 4  # lines of an assertion's explanation


def failures(lines: Sequence[str]) -> Iterator[Finding]:
    """The summary has each test's full name, and the traceback above it has the rest."""
    traced: defaultdict[str, deque[Finding]] = defaultdict(deque)
    for title, body in _tracebacks(lines):
        traced[title].append(_traced(title, body))
    for found in filter(None, map(VERDICT.fullmatch, lines)):
        told = Finding(found["file"], None, found["id"], found["message"] or "")
        title = (found["test"] or "").replace("::", ".") + (found["case"] or "")
        if waiting := traced.get(title or told.file):
            trace = waiting.popleft()
            told = replace(told, message=trace.message or told.message)
            told = replace(told, file=trace.file, line=trace.line) if trace.file else told
        yield told
    for unlisted in traced.values():  # as with `-rN`
        yield from unlisted


def _tracebacks(lines: Sequence[str]) -> list[tuple[str, list[str]]]:
    sections: list[tuple[str, list[str]]] = []
    failing = False
    body: list[str] | None = None
    for line in lines:
        if part := PART.fullmatch(line):
            failing, body = part[1] in ("FAILURES", "ERRORS"), None
        elif failing and (title := TITLE.fullmatch(line)):
            body = []
            sections.append((title[1], body))
        elif CAPTURED.fullmatch(line):
            body = None
        elif body is not None:
            body.append(line)
    return sections


def _traced(title: str, body: Sequence[str]) -> Finding:
    """The place is the deepest that is in the project's own code."""
    frames = (FRAME.fullmatch(line) or NATIVE_FRAME.fullmatch(line) for line in body)
    own = [(frame[1], int(frame[2])) for frame in frames if frame and not FOREIGN.search(frame[1])]
    file, line = own[-1] if own else ("", None)
    return Finding(file, line, title, _why(body))


def _why(body: Sequence[str]) -> str:
    """Of chained exceptions, the last."""
    said: list[str] = []
    for before, line in zip(["", *body], body, strict=False):
        if line.startswith("E ") or line == "E":
            if not before.startswith("E"):
                said = []
            said.append(line[1:].strip())
    if not said or said[0].startswith('File "'):  # Python's own traceback, which ends on the cause
        return next((line for line in reversed(said or body) if RAISED.match(line)), "")
    return "\n".join([line for line in said if line][:EXPLAINED])
