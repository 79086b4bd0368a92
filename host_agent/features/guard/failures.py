"""Notices that everything an agent tries is failing. Pure."""

MOST_FAILURES = 10  # failed tries in a row


class FailureStreak:
    def __init__(self) -> None:
        self._failures = 0
        self._tried_anew = False

    def called(self) -> None:
        self._tried_anew = True

    def finished(self, *, ok: bool) -> bool:
        """Whether the streak is now too long. Calls made side by side are one try."""
        tried, self._tried_anew = self._tried_anew, False
        self._failures = 0 if ok else self._failures + tried
        return tried and self._failures >= MOST_FAILURES
