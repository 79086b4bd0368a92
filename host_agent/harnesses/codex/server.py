"""The JSON-RPC connection to one `codex app-server`. Reading never waits for a person."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, TypeVar

from pydantic import ValidationError

from host_agent.errors import ProblemError
from host_agent.harnesses.codex.messages import Message, Notification, Reply, Request
from host_agent.harnesses.lifetime import while_alive
from host_agent.harnesses.lines import read_lines, write_line
from host_agent.harnesses.reattaching import sent_lines
from host_agent.system.processes import Child

log = logging.getLogger(__name__)

T = TypeVar("T")
M = TypeVar("M", bound=Message)
Hear = Callable[[str, Notification], Awaitable[None]]
Answer = Callable[[str, Request], Awaitable[object]]  # with None, to a method that it does not know

REPLY_SECONDS = 90  # opening a thread waits for its MCP servers
UNSUPPORTED = {"code": -32601, "message": "Orcalink cannot answer this request."}


class RefusedError(ProblemError):
    """Codex answered a request with an error."""

    def __init__(self, message: str) -> None:
        super().__init__("harness_failed", message)


async def _ignore(method: str, message: Message) -> None:
    """For a server that takes no turn."""


class AppServer:
    def __init__(
        self, child: Child, hear: Hear = _ignore, answer: Answer = _ignore, *, paused: bool = False
    ) -> None:
        sent = sent_lines(child)  # by earlier hosts
        self._child = child
        self._hear = hear
        self._answer = answer
        self._numbers = itertools.count(
            max((m.get("id", 0) for m in sent if "method" in m), default=0) + 1
        )
        self._answered = {message["id"] for message in sent if "method" not in message}
        self._resumed = asyncio.Event()
        if not paused:
            self.resume()
        self._replies: dict[object, asyncio.Future[dict[str, Any]]] = {}
        self._answering: dict[object, asyncio.Task[None]] = {}
        self.reading = asyncio.create_task(self._read())

    async def greet(self, program: str) -> None:
        client = {"name": "orcalink", "version": version("orcalink")}
        wishes = {"experimentalApi": True}
        try:
            await self.call("initialize", Message, clientInfo=client, capabilities=wishes)
        except ProblemError as error:
            raise ProblemError("cannot_start", error.problem.detail, command=program) from error
        await write_line(self._child, {"method": "initialized"})

    async def call(self, method: str, reply: type[M], /, **params: object) -> M:
        number = next(self._numbers)
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                replied = self.expect(number)
                await write_line(self._child, {"id": number, "method": method, "params": params})
                return await self.reply(replied, reply)
        except TimeoutError as error:
            raise ProblemError("codex_silent", method) from error
        finally:
            self._replies.pop(number, None)

    def expect(self, number: int) -> asyncio.Future[dict[str, Any]]:
        return self._replies.setdefault(number, asyncio.Future())

    async def reply(self, expected: asyncio.Future[dict[str, Any]], reply: type[M]) -> M:
        message = await self.wait_for(expected)
        if "error" in message:
            raise RefusedError(Reply.model_validate(message).error.message)
        try:
            return reply.model_validate(message.get("result"))
        except ValidationError:
            raise ProblemError(
                "harness_failed", f"Cannot read the reply as {reply.__name__}."
            ) from None

    async def wait_for(self, awaited: asyncio.Future[T]) -> T:
        return await while_alive(awaited, self.reading, self._child)

    def resume(self) -> None:
        self._resumed.set()

    async def close(self) -> None:
        tasks = [self.reading, *self._answering.values()]
        for task in tasks:
            task.cancel()
        await self._child.end()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self) -> None:
        await self._resumed.wait()
        async for message in read_lines(self._child):
            match message:
                case {"method": str(), "id": int() | str() as number} if number in self._answered:
                    pass
                case {"method": str(method), "id": int() | str() as number}:
                    responding = self._respond(number, method, message.get("params"))
                    self._answering[number] = asyncio.create_task(responding)
                case {
                    "method": "serverRequest/resolved",
                    "params": {"requestId": int() | str() as number},
                }:
                    if withdrawn := self._answering.pop(number, None):
                        withdrawn.cancel()
                        await asyncio.wait([withdrawn])
                case {"method": str(method), "params": params}:
                    await self._notify(method, params)
                case {"id": int(number)} if (
                    reply := self._replies.get(number)
                ) and not reply.done():
                    reply.set_result(message)
        await self._child.wait()

    async def _notify(self, method: str, params: object) -> None:
        try:
            notification = Notification.model_validate(params)
        except ValidationError:
            log.debug("Skipped a notification of Codex: %s", method)
        else:
            await self._hear(method, notification)

    async def _respond(self, number: object, method: str, params: object) -> None:
        try:
            result = await self._answer(method, Request.model_validate(params or {}))
        except Exception:  # Codex would wait for ever
            log.exception("Could not answer %s of Codex", method)
            result = None
        outcome = {"error": UNSUPPORTED} if result is None else {"result": result}
        await write_line(self._child, {"id": number, **outcome})
        self._answering.pop(number, None)
