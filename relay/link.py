"""An open, encrypted link to one device: invokes, their results, and pushes."""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

from relay.errors import ErrorCode, LinkError
from relay.identity import Peer
from relay.stream import MAX_BODY, Lane, Message, Stream, Verb

log = logging.getLogger(__name__)

Handler = Callable[["Link", bytes], Awaitable[bytes]]
OnLink = Callable[["Link"], Awaitable[None]]

LANE_BUDGET = 64 * 1024 * 1024
_LEAST_COST = LANE_BUDGET // 256
_PUSH_TIMEOUT = 30


def cost(body: bytes) -> int:
    """What an unanswered request takes from a budget, which so bounds both count and bytes."""
    return max(len(body), _LEAST_COST)


def check_size(body: bytes) -> bytes:
    if len(body) > MAX_BODY:
        raise LinkError(ErrorCode.TOO_LARGE, "A message is over 16 MiB. Send it as a file.")
    return body


class _Pending(NamedTuple):
    lane: Lane
    cost: int
    answer: asyncio.Future[Message] | None


class _Budget:
    """Makes requests wait, in order, while too many before them are unanswered."""

    def __init__(self) -> None:
        self._left = LANE_BUDGET
        self._order = asyncio.Lock()
        self._freed = asyncio.Event()

    async def take(self, amount: int) -> None:
        async with self._order:
            while self._left < amount:
                self._freed.clear()
                await self._freed.wait()
            self._left -= amount

    def give(self, amount: int) -> None:
        self._left += amount
        self._freed.set()


class Link:
    """A link to one device. Once it has closed, the dialling side opens a new one."""

    def __init__(
        self,
        peer: Peer,
        stream: Stream,
        write: Callable[[bytes], None],
        hang_up: Callable[[], None],
    ) -> None:
        self.peer = peer
        self.closed = False
        self._stream = stream
        self._write = write
        self._on_close: list[Callable[[], object]] = [hang_up]
        self._numbers = itertools.count(1)
        self._pending: dict[int, _Pending] = {}
        self._budgets = {lane: _Budget() for lane in Lane}

    async def invoke(
        self, name: str, body: bytes, *, timeout: float = 30, bulk: bool = False
    ) -> bytes:
        """Run the peer's handler. After TIMEOUT or CLOSED it may or may not have run."""
        answer: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        async with _deadline(name, timeout):
            await self._request(Lane.BULK if bulk else Lane.CONTROL, name, body, answer)
            result = await answer
        if result.verb is Verb.FAILURE:
            raise LinkError(ErrorCode(result.name), result.body.decode(errors="replace"))
        return result.body

    async def push(self, name: str, body: bytes = b"") -> None:
        """Send without waiting for the outcome. Waits only while the peer is far behind."""
        async with _deadline(name, _PUSH_TIMEOUT):
            await self._request(Lane.CONTROL, name, body, None)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        for callback in self._on_close:
            callback()
        error = _closed()
        text = str(error).encode()
        for number, pending in list(self._pending.items()):
            self._settle(Message(pending.lane, Verb.FAILURE, number, error.code, text))

    def on_close(self, callback: Callable[[], object]) -> None:
        self._on_close.append(callback)

    def receive(self, plaintext: bytes) -> list[Message]:
        """Take the peer's bytes; return the requests among them, each of which needs `answer`."""
        requests = []
        for message in self._stream.receive(plaintext):
            if message.verb in (Verb.INVOKE, Verb.PUSH):
                requests.append(message)
            else:
                self._settle(message)
        self._flush()
        return requests

    def answer(self, request: Message, outcome: bytes | LinkError) -> None:
        if isinstance(outcome, LinkError):
            text = str(outcome).encode(errors="replace")[:MAX_BODY]
            self._send(request._replace(verb=Verb.FAILURE, name=outcome.code, body=text))
        else:
            self._send(request._replace(verb=Verb.RESULT, name="", body=outcome))

    async def _request(
        self, lane: Lane, name: str, body: bytes, answer: asyncio.Future[Message] | None
    ) -> None:
        amount = cost(check_size(body))
        await self._budgets[lane].take(amount)
        if self.closed:
            self._budgets[lane].give(amount)
            raise _closed()
        number = next(self._numbers)
        self._pending[number] = _Pending(lane, amount, answer)
        self._send(Message(lane, Verb.PUSH if answer is None else Verb.INVOKE, number, name, body))

    def _settle(self, result: Message) -> None:
        pending = self._pending.pop(result.id, None)
        if pending is None:
            return
        self._budgets[pending.lane].give(pending.cost)
        if pending.answer is None:
            if result.verb is Verb.FAILURE and not self.closed:
                log.warning("A push to %s failed: %s", self.peer.id, ErrorCode(result.name))
        elif not pending.answer.done():
            pending.answer.set_result(result)

    def _send(self, message: Message) -> None:
        if not self.closed:
            self._stream.send(message)
            self._flush()

    def _flush(self) -> None:
        for piece in self._stream.output():
            self._write(piece)


def _closed() -> LinkError:
    return LinkError(ErrorCode.CLOSED, "The link closed. Try again once the device is back.")


@asynccontextmanager
async def _deadline(name: str, seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        text = f"The other device did not answer {name} within {seconds:g} s. Try again."
        raise LinkError(ErrorCode.TIMEOUT, text) from None
