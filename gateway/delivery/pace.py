"""Keeps one bot inside its platform's rates. No I/O."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from channels.protocol import Capabilities, Rate

MARGIN = 1.05  # calls do not reach the platform as evenly as they leave
LONGEST_PAUSE = 30.0


@dataclass
class _History:
    calls: deque[float] = field(default_factory=deque)
    paused_until: float = 0
    failures: int = 0

    def wait(self, rates: Sequence[Rate], now: float, *, spare: bool) -> float:
        until = self.paused_until
        for rate in rates:
            count = max(1, rate.count * 2 // 3) if spare else rate.count
            if len(self.calls) >= count:
                until = max(until, self.calls[-count] + rate.seconds * MARGIN)
        return max(0, until - now)


class Pace:
    def __init__(self, can: Capabilities) -> None:
        self._can = can
        self._bot = _History()
        self._chats: dict[str, _History] = {}
        rates = (*can.chat_rates, *can.group_rates, *can.bot_rates)
        self._memory = max((rate.seconds for rate in rates), default=0) * MARGIN

    def wait(self, chat: str, now: float, *, direct: bool, spare: bool) -> float:
        """Seconds until the next call. A `spare` one leaves room for an answer to follow."""
        rates = self._can.chat_rates + (() if direct else self._can.group_rates)
        return max(
            self._chats.get(chat, _History()).wait(rates, now, spare=spare),
            self._bot.wait(self._can.bot_rates, now, spare=spare),
        )

    def calling(self, chat: str, now: float) -> None:
        for history in (self._bot, self._chats.setdefault(chat, _History())):
            while history.calls and history.calls[0] < now - self._memory:
                history.calls.popleft()
            history.calls.append(now)

    def succeeded(self, chat: str) -> None:
        self._chats[chat].failures = 0

    def failed(self, chat: str, now: float, retry_after: float | None = None) -> None:
        history = self._chats[chat]
        history.paused_until = now + (retry_after or min(LONGEST_PAUSE, 0.5 * 2**history.failures))
        history.failures = min(history.failures + 1, 10)
