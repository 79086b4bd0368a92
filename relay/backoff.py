"""How long to wait before trying again."""

import random
import time

_FIRST = 0.1
_LONGEST = 2.5
_FORGET_AFTER = 5.0


class Backoff:
    """A delay that doubles with each failure, with jitter so that devices return apart."""

    def __init__(self) -> None:
        self._ceiling = _FIRST
        self._retried_at = time.monotonic()

    def delay(self) -> float:
        now = time.monotonic()
        if now - self._retried_at > _FORGET_AFTER:
            self._ceiling = _FIRST
        seconds = self._ceiling * random.uniform(0.5, 1)
        self._ceiling = min(2 * self._ceiling, _LONGEST)
        self._retried_at = now + seconds
        return seconds
