"""One running Codex, with one thread: takes turns, and knows what goes on between them."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, JsonValue

from host_agent.api.events import Noticed
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.harnesses.codex.commands import STARTS, Catalogue, catalogue_of, text_part
from host_agent.harnesses.codex.config import UserConfig
from host_agent.harnesses.codex.exchange import Exchange
from host_agent.harnesses.codex.hook import Hook
from host_agent.harnesses.codex.messages import Message, Notification, Tokens
from host_agent.harnesses.codex.permissions import Permissions, Servers
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.codex.settings import flags_for, settings_for
from host_agent.harnesses.codex.threads import open_thread
from host_agent.harnesses.lifetime import on_failure, terminal_command
from host_agent.harnesses.protocol import (
    AgentState,
    Commands,
    Conversation,
    ConversationLostError,
    Input,
    Launch,
    Report,
    Result,
    Turn,
)
from host_agent.harnesses.reattaching import NotPromptedError, sent_lines
from host_agent.system.processes import Child

HOLD_SECONDS = 0.3  # for a turn that is queued
UNLOAD_SECONDS = 5
STEER, UNLOAD = "turn/steer", "thread/unsubscribe"


class Known(BaseModel):
    """What the host has learned of the process, which the next host has to be told."""

    thread: str = ""
    catalogue: Catalogue = Catalogue()
    servers: Servers = Servers()
    running: set[str] = set()  # turns and commands; a subagent's can outlast ours
    totals: dict[str, Tokens] = {}  # by thread
    models: dict[str, str] = {}  # likewise
    warned: set[str] = set()
    hook: tuple[int, str] = (0, "")  # its port and secret


class CodexAgent:
    child: Child
    _server: AppServer

    def __init__(
        self, program: str, launch: Launch, user: UserConfig, home: Path, wake: Callable[[], None]
    ) -> None:
        self._program = program
        self._launch = launch
        self._user = user
        self._wake = wake
        self._known = Known()
        self._unreported: list[Report] = []
        self._exchange: Exchange | None = None
        self._replayed: deque[Exchange] = deque()  # those that follow it, after a restart
        self._steering = asyncio.Lock()
        self._unloading: asyncio.Task[None] | None = None
        self._held = True
        self._unloaded = asyncio.Event()
        self._permissions = Permissions(lambda: self._exchange, launch.sandbox, program, home)
        self._hook = Hook(self._permissions.judge)

    @property
    def state(self) -> AgentState:
        if self._server.reading.done():
            return "dead"
        return "working" if self._known.running else "idle"

    async def start(self, spawn: Callable[[list[str], dict[str, str]], Awaitable[Child]]) -> None:
        flags = await asyncio.to_thread(flags_for, self._launch, self._user)
        async with on_failure(self._hook.close):
            environment = await self._hook.listen()
            self._known.hook = self._hook.port, self._hook.secret
            await self._admit_hook()
            self._connect(await spawn([*flags, "app-server"], environment))
        async with on_failure(self.close):
            await self._server.greet(self._program)
            await self._open()

    def checkpoint(self) -> JsonValue:
        return self._known.model_dump(mode="json")

    def reattach(self, child: Child, state: JsonValue) -> None:
        self._known = Known.model_validate(state)
        self._permissions.servers = self._known.servers
        self._hook.port, self._hook.secret = self._known.hook
        self._connect(child, paused=True)

    async def behind(self) -> bool:
        """Takes its thread back, with whatever a terminal has added. True if that fails."""
        if unloading := self._unloading:
            if self._held:
                unloading.cancel()
            await asyncio.wait([unloading])
            self._unloading = None
        if self._held:
            return False
        if not self._unloaded.is_set():
            return True
        try:
            await self._open(again=True)
        except ConversationLostError:
            return True
        return False

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        assert prompt, "Codex never speaks unprompted"
        while self._unreported:
            await turn.report(self._unreported.pop(0))
        return await self._finish(*await self._take(prompt, turn), turn)

    async def rejoin(self, turn: Turn) -> Result:
        exchanges: list[Exchange] = []
        starts, steers = [], []
        for sent in sent_lines(self.child):
            if (method := sent.get("method")) in STARTS:
                exchanges.append(Exchange(turn, self._known.thread, replayed=True))
                starts.append(self._server.expect(sent["id"]))
            elif method == STEER and exchanges:
                exchanges[-1].steers.append(text := sent["params"]["input"][0]["text"])
                steers.append((text, self._server.expect(sent["id"])))
            elif method == UNLOAD:
                self._held = not exchanges
        if not exchanges:
            raise NotPromptedError
        self._replayed.extend(exchanges[1:])
        with self._during(exchanges[0]):
            await self._hook.listen()
            await self._admit_hook()
            self._server.resume()
            result = Result()
            for exchange, started in zip(exchanges, starts, strict=True):
                await self._server.reply(started, Message)
                result = result.then(await self._server.wait_for(exchange.result))
            missed = exchanges[-1].steers
            for text, steered in steers:
                if "error" in await self._server.wait_for(steered) and text in missed:
                    missed.remove(text)
        return await self._finish(result, missed, turn)

    async def steer(self, text: str) -> bool:
        exchange = self._exchange
        if not exchange or not exchange.id or exchange.result.done():
            return False
        where = {"threadId": self._known.thread, "expectedTurnId": exchange.id}
        async with self._steering:
            exchange.steers.append(text)
            try:
                await self._server.call(STEER, Message, input=[text_part(text)], **where)
            except ProblemError:  # it refused, or it died or was stopped meanwhile
                del exchange.steers[-1:]
                return False
        return True

    async def close(self) -> None:
        if self._unloading:
            self._unloading.cancel()
            await asyncio.wait([self._unloading])
        await self._server.close()
        await self._hook.close()

    def _connect(self, child: Child, *, paused: bool = False) -> None:
        self.child = child
        self._server = AppServer(child, self._hear, self._permissions.answer, paused=paused)
        self._server.reading.add_done_callback(lambda _: self._wake())

    async def _admit_hook(self) -> None:
        if self._launch.sandbox:
            await self._launch.sandbox.allow(f"http://127.0.0.1:{self._hook.port}")

    @contextmanager
    def _during(self, exchange: Exchange) -> Iterator[None]:
        self._exchange = exchange
        try:
            yield
        finally:
            self._exchange = None

    async def _take(self, prompt: Input, turn: Turn) -> tuple[Result, list[str]]:
        """One turn of Codex's. Also returns the steers that the model never saw."""
        method, params = self._known.catalogue.request_for(prompt)
        with self._during(exchange := Exchange(turn, self._known.thread)):
            await self._server.call(method, Message, threadId=self._known.thread, **params)
            result = await self._server.wait_for(exchange.result)
            async with self._steering:  # one under way may yet be refused
                return result, exchange.steers

    async def _finish(self, result: Result, missed: list[str], turn: Turn) -> Result:
        # Codex accepts a steer in a turn's last moment, and then ends without acting on it.
        while missed and not result.problem:
            more, missed = await self._take(Input("\n\n".join(missed)), turn)
            result = result.then(more)
        if result.problem and result.problem.code == "login_expired":
            # Raised, since only a new process is sure to see a new login.
            login = f"{self._program} login"
            raise ProblemError("login_expired", result.problem.detail, command=login)
        self._unload_if_idle()
        return result

    def _unload_if_idle(self) -> None:
        if self._held and not (self._known.running or self._exchange or self._unloading):
            self._unloading = asyncio.create_task(self._unload())

    async def _unload(self) -> None:
        await asyncio.sleep(HOLD_SECONDS)
        if self._exchange or self._known.running:
            self._unloading = None
            return
        self._held = False
        self._unloaded.clear()
        with suppress(ProblemError, TimeoutError):
            async with asyncio.timeout(UNLOAD_SECONDS):
                await self._server.call(UNLOAD, Message, threadId=self._known.thread)
                await self._unloaded.wait()

    async def _open(self, *, again: bool = False) -> None:
        known, launch = self._known, self._launch
        if again:
            launch = replace(launch, conversation=Conversation(known.thread))
        settings = await settings_for(self._server, launch, self._user)
        known.servers = self._permissions.servers = Servers(settings.ours, settings.contained)
        opened, busy = await open_thread(self._server, launch, settings, instructed=again)
        known.thread, self._held = opened.thread.id, True
        known.models = {known.thread: opened.model}
        known.catalogue = await catalogue_of(self._server, launch.folder)
        # The thread remembers that it ran without Codex's sandbox, and a terminal has no host.
        resume = self._program, "resume", "--sandbox=workspace-write", known.thread
        self._unreported[:0] = [
            Conversation(known.thread, terminal_command(launch.folder, *resume)),
            Commands(tuple(each.name for each in known.catalogue.listed)),
        ]
        if busy:
            self._unreported.append(Noticed(problem=Problem(code="codex_forked")))

    async def _hear(self, method: str, notification: Notification) -> None:
        known, item = self._known, notification.item
        match method, item.type:
            case ("turn/started", _) | ("item/started", "commandExecution"):
                known.running.add(notification.turn.id or item.id)
            case ("turn/completed", _) | ("item/completed", "commandExecution"):
                known.running.discard(notification.turn.id or item.id)
                if not self._exchange:
                    self._unload_if_idle()
                    self._wake()
            case "item/completed", "collabAgentToolCall" if item.model:
                known.models |= dict.fromkeys(item.receiver_thread_ids, item.model)
            case "thread/closed", _ if notification.thread_id == known.thread:
                self._unloaded.set()
            case "thread/tokenUsage/updated", _:
                await self._count(notification)
            case "warning", _:
                await self._warn(notification.message)
        if self._exchange:
            await self._exchange.hear(method, notification)
            if self._replayed and self._exchange.result.done():
                self._exchange = self._replayed.popleft()

    async def _count(self, notification: Notification) -> None:
        """Codex repeats its last figures on a resume, and when a call fails."""
        known, thread = self._known, notification.thread_id
        total, before = notification.all_tokens, known.totals.get(thread)
        known.totals[thread] = total
        if self._exchange and notification.turn_id in known.running and total != before:
            model = known.models.get(thread) or known.models[known.thread]
            await self._exchange.spent(notification.last_tokens, thread, model)

    async def _warn(self, message: str) -> None:
        """Once, though Codex repeats some at each turn."""
        if message and message not in self._known.warned:
            self._known.warned.add(message)
            notice = Noticed(problem=Problem(code="codex_warning", detail=message))
            if self._exchange:
                await self._exchange.turn.report(notice)
            else:
                self._unreported.append(notice)
