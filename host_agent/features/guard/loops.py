"""Tells a loop from work, by the tool calls of one turn and their results. Pure."""

import hashlib
import json
import re
from collections import Counter, deque
from dataclasses import dataclass
from typing import Literal

from host_agent.harnesses.protocol import ToolCall, ToolResult

IDENTICAL = 4  # calls in a row, with the same result
CYCLES = ((2, 12), (4, 16))  # so few different calls among so many, whatever their results
WINDOW = 128
FAMILIAR = 4  # times that a call and its result are in the window
FAMILIAR_SHARE = 0.9
BURST_SECONDS = 2
LONGEST_BURST = 16  # leaves the breaker its three steps before the 30th call
WAIT_SECONDS = 30  # between results; an agent this slow is waiting for something
LONGEST_WAIT_SECONDS = 3600  # for a result that never changes
MOST_UNANSWERED = 256

WAITING_TOOL = re.compile(r"(task|bash)_?output|wait(_agent)?|(clock)?sleep", re.IGNORECASE)
WAITING_COMMAND = re.compile(r"sleep +[1-9].*|tail [^;&|<>\n]*\.log", re.DOTALL)

Verdict = Literal["working", "waiting", "looping"]


@dataclass(frozen=True)
class _Step:
    call: bytes
    output: bytes


class ToolLoopGuard:
    def __init__(self, *, calls_in_bursts: bool = False) -> None:
        self._calls_in_bursts = calls_in_bursts
        self._unanswered: dict[str, tuple[bytes, bool]] = {}  # a fingerprint, and whether it waits
        self._window: deque[_Step] = deque(maxlen=WINDOW)
        self._last_at: float | None = None
        self._run = 0  # of the same call, bursts included
        self._just_slept = False
        self._while_waiting: deque[_Step] = deque(maxlen=IDENTICAL)
        self._unchanged_since = 0.0

    def called(self, call: ToolCall) -> None:
        self._unanswered[call.id] = _fingerprint(call), _waits(call)
        if len(self._unanswered) > MOST_UNANSWERED:
            del self._unanswered[next(iter(self._unanswered))]

    def finished(self, result: ToolResult, now: float) -> Verdict:
        """Says `looping` at every result for as long as the loop lasts."""
        if result.id not in self._unanswered:
            return "waiting"
        call, waits = self._unanswered.pop(result.id)
        step = _Step(call, _digest(result.output))
        gap = 0 if self._last_at is None else now - self._last_at
        checks, self._just_slept, self._last_at = self._just_slept, waits and result.ok, now
        if self._just_slept or checks or gap >= WAIT_SECONDS:
            return self._waited(step, now)
        self._while_waiting.clear()
        repeats = bool(self._window) and self._window[-1].call == call
        self._run = self._run + 1 if repeats else 1
        if self._run > LONGEST_BURST:
            return "looping"
        if repeats and self._calls_in_bursts and gap < BURST_SECONDS:
            return "waiting"
        self._window.append(step)
        return "looping" if _is_cyclic(list(self._window)) else "working"

    def _waited(self, step: _Step, now: float) -> Verdict:
        # A slow call that is new is work, such as an edit that took long to write.
        if all(step.call != earlier.call for earlier in self._window):
            self._window.append(step)
        if step not in self._while_waiting:
            self._while_waiting.append(step)
            self._unchanged_since = now
        return "looping" if now - self._unchanged_since >= LONGEST_WAIT_SECONDS else "waiting"


def _is_cyclic(steps: list[_Step]) -> bool:
    if steps[-IDENTICAL:] == [steps[-1]] * IDENTICAL:
        return True
    for few, many in CYCLES:
        if len(steps) >= many and len({step.call for step in steps[-many:]}) <= few:
            return True
    familiar = sum(times for times in Counter(steps).values() if times >= FAMILIAR)
    return len(steps) == WINDOW and familiar >= FAMILIAR_SHARE * WINDOW


def _waits(call: ToolCall) -> bool:
    command = str(call.arguments.get("command", "")).strip()
    return bool(WAITING_TOOL.fullmatch(call.tool) or WAITING_COMMAND.fullmatch(command))


def _fingerprint(call: ToolCall) -> bytes:
    arguments = dict(call.arguments)
    if "command" in arguments:  # a model words its caption for the same command anew each time
        arguments.pop("description", None)
    return _digest([call.tool, arguments])


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).digest()
