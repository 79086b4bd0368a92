"""Notices that everything an agent tries is failing. Pure."""

STORM = 10  # failed tries in a row


class StormGauge:
    def __init__(self) -> None:
        self._failures = 0
        self._tried_anew = False

    def called(self) -> None:
        self._tried_anew = True

    def finished(self, *, ok: bool) -> bool:
        """Whether this try is part of a storm. Calls made side by side are one try."""
        tried, self._tried_anew = self._tried_anew, False
        self._failures = 0 if ok else self._failures + tried
        return tried and self._failures >= STORM
