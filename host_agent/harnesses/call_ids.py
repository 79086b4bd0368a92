"""Tells tool calls apart, though some servers of open models give each the same id."""

from collections import Counter


class CallIds:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def new(self, given: str) -> str:
        self._counts[given] += 1
        return given if self._counts[given] == 1 else f"{given}#{self._counts[given]}"
