"""How long a channel waits before it tries a platform again."""

import random
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Backoff:
    first: float = 0.5
    longest: float = 20

    def delays(self) -> Iterator[float]:
        """Seconds to wait after each failure in a row. Jitter keeps bots from retrying in step."""
        delay = self.first
        while True:
            yield delay * random.uniform(0.5, 1)
            delay = min(delay * 2, self.longest)
