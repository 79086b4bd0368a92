"""Keeps one bot inside its platform's rates. No I/O."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from channels.protocol import Capabilities, Rate

MARGIN = 1.05  # calls do not reach the platform as evenly as they leave
LONGEST_PAUSE = 30.0
AGE_TO_REST = 30  # a progress card that is five minutes old rests for ten seconds


def progress_rest(can: Capabilities, age: float) -> float:
    """Seconds until a progress card's next state. The older it is, the less anyone watches."""
    return max(can.progress_seconds, min(can.slowest_progress_seconds, age / AGE_TO_REST))


def _spare(rate: Rate) -> int:
    return max(1, rate.count * 2 // 3)


@dataclass
class _History:
    calls: deque[float] = field(default_factory=deque)
    paused_until: float = 0
    failures: int = 0
    booked: float = 0  # when its turn comes, while it is in line for a spare call

    def wait(self, rates: Sequence[Rate], now: float, *, spare: bool) -> float:
        until = self.paused_until
        for rate in rates:
            count = _spare(rate) if spare else rate.count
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
        self._spacing = max((r.seconds / _spare(r) for r in can.bot_rates), default=0) * MARGIN
        self._line_ends = 0.0

    def wait(self, chat: str, now: float, *, direct: bool, spare: bool) -> float:
        """Seconds until the next call. A `spare` one leaves room for an answer to follow."""
        rates = self._can.chat_rates + (() if direct else self._can.group_rates)
        history = self._chats.setdefault(chat, _History())
        own = history.wait(rates, now, spare=spare)
        if self._bot.paused_until > now:  # it may be lifted, so no place in line is booked
            return self._bot.paused_until - now
        shared = self._bot.wait(self._can.bot_rates, now, spare=spare)
        return self._line_up(history, now, shared) if spare and not own else max(own, shared)

    def calling(self, chat: str, now: float) -> None:
        for history in (self._bot, self._chats.setdefault(chat, _History())):
            while history.calls and history.calls[0] < now - self._memory:
                history.calls.popleft()
            history.calls.append(now)
            history.booked = 0

    def succeeded(self, chat: str) -> None:
        self._chats[chat].failures = 0

    def failed(self, chat: str, now: float, retry_after: float | None = None) -> None:
        history = self._chats[chat]
        history.paused_until = now + (retry_after or min(LONGEST_PAUSE, 0.5 * 2**history.failures))
        history.failures = min(history.failures + 1, 10)

    def pause_all(self, until: float) -> None:
        self._bot.paused_until = until

    def _line_up(self, history: _History, now: float, room_in: float) -> float:
        """Each waiting chat gets a time of its own, or all would wake for every call that frees."""
        if history.booked <= now and (room_in or (self._line_ends > now and not history.booked)):
            history.booked = self._line_ends = max(now + room_in, self._line_ends + self._spacing)
        return max(0, history.booked - now)
