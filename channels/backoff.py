"""How long a channel waits before it tries a platform again."""

import asyncio
import random
from dataclasses import dataclass

from channels.protocol import ThrottledError


@dataclass(frozen=True)
class Backoff:
    """The shortest and the longest wait between tries, in seconds."""

    first: float = 0.5
    longest: float = 20


class Retries:
    """The waits between failures in a row. Jitter keeps bots from retrying in step."""

    def __init__(self, backoff: Backoff) -> None:
        self._backoff = backoff
        self._delay = backoff.first

    def succeeded(self) -> None:
        self._delay = self._backoff.first

    def delay_after(self, failure: BaseException | None) -> float:
        """The wait before the next try. It is never less than the platform asked for."""
        delay, self._delay = self._delay, min(self._delay * 2, self._backoff.longest)
        asked = failure.seconds if isinstance(failure, ThrottledError) else 0
        return max(asked, delay * random.uniform(0.5, 1))

    async def wait_after(self, failure: BaseException | None) -> None:
        await asyncio.sleep(self.delay_after(failure))
