"""Runs a device's own code for its links: the allow-list of handlers, and `on_link`."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Coroutine, Mapping
from typing import Self

from relay.errors import ErrorCode, LinkError
from relay.link import LANE_BUDGET, Handler, Link, OnLink, check_size, cost
from relay.stream import Message, Verb

log = logging.getLogger(__name__)

# Both lanes of a link, and what an earlier link may have left running.
PEER_BUDGET = 3 * LANE_BUDGET


class Responder:
    """The owner of handlers' tasks, which outlive links. Close the links before leaving it."""

    def __init__(self, handlers: Mapping[str, Handler], on_link: OnLink | None = None) -> None:
        self._handlers = handlers
        self._on_link = on_link
        self._handler_tasks: set[asyncio.Task[None]] = set()
        self._on_link_tasks: set[asyncio.Task[None]] = set()
        self._load: Counter[str] = Counter()
        self._one_at_a_time: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        # Closing a link has cancelled its on_link; a second cancel would cut its clean-up short.
        for task in self._handler_tasks:
            task.cancel()
        await asyncio.gather(*self._handler_tasks, *self._on_link_tasks, return_exceptions=True)

    def opened(self, link: Link) -> None:
        if self._on_link is not None:
            _start(self._run_on_link(link, self._on_link), self._on_link_tasks)

    def serve(self, link: Link, request: Message) -> None:
        if request.name not in self._handlers:
            text = f"The other device does not offer {request.name!r}. It may need an upgrade."
            link.answer(request, LinkError(ErrorCode.NOT_ALLOWED, text))
        elif self._load[link.peer.id] + cost(request.body) > PEER_BUDGET:
            text = "The other device has too much to do. Try again shortly."
            link.answer(request, LinkError(ErrorCode.BUSY, text))
        else:
            self._load[link.peer.id] += cost(request.body)
            _start(self._handle(link, request), self._handler_tasks)

    async def _handle(self, link: Link, request: Message) -> None:
        text = f"{request.name} failed on the other device. Its log has the details."
        outcome: bytes | LinkError = LinkError(ErrorCode.INTERNAL, text)
        try:
            result = await self._handlers[request.name](link, request.body)
            outcome = check_size(result) if request.verb is Verb.INVOKE else b""
        except LinkError as error:
            outcome = error
        except Exception:
            log.exception("The handler of %s failed", request.name)
        finally:
            self._load[link.peer.id] -= cost(request.body)
            if not self._load[link.peer.id]:
                del self._load[link.peer.id]
            link.answer(request, outcome)

    async def _run_on_link(self, link: Link, on_link: OnLink) -> None:
        async with self._one_at_a_time[link.peer.id]:
            if link.closed:
                return
            work = asyncio.ensure_future(on_link(link))
            link.on_close(work.cancel)
            try:
                await work
            except Exception:
                log.exception("Closing the link to %s after a failure", link.peer.id)
                link.close()


def _start(work: Coroutine[None, None, None], owner: set[asyncio.Task[None]]) -> None:
    task = asyncio.create_task(work)
    owner.add(task)
    task.add_done_callback(owner.discard)
