"""One running Codex, with one thread: takes turns, and knows what goes on between them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from host_agent.api.events import Noticed
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.harnesses.codex.exchange import Exchange
from host_agent.harnesses.codex.hook import Hook
from host_agent.harnesses.codex.messages import (
    Extensions,
    Message,
    Notification,
    Page,
    Skill,
    Tokens,
)
from host_agent.harnesses.codex.permissions import Permissions
from host_agent.harnesses.codex.routing import flags_for
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.codex.threads import FLAGS, open_thread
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
from host_agent.system.processes import Child

COMPACT = "compact"
# Only one process can have a thread open, so between turns it is left free for a terminal.
UNLOAD_AT_ONCE = "--config=thread_unload_delay_secs=0"
HOLD_SECONDS = 0.3  # for a turn that is queued
UNLOAD_SECONDS = 5


class CodexAgent:
    _server: AppServer

    def __init__(self, program: str, launch: Launch, home: Path, wake: Callable[[], None]) -> None:
        self._program = program
        self._launch = launch
        self._wake = wake
        self._thread = ""
        self._skills: dict[str, Skill] = {}
        self._unreported: list[Report] = []
        self._exchange: Exchange | None = None
        self._steering = asyncio.Lock()
        self._running: set[str] = set()  # turns and commands; a subagent's can outlast ours
        self._totals: dict[str, Tokens] = {}  # by thread
        self._unloading: asyncio.Task[None] | None = None
        self._held = True
        self._unloaded = asyncio.Event()
        self._permissions = Permissions(lambda: self._exchange, launch.tools, home)
        self._hook = Hook(self._permissions.judge)

    @property
    def state(self) -> AgentState:
        if self._server.reading.done():
            return "dead"
        return "working" if self._running else "idle"

    async def start(self, spawn: Callable[[list[str], dict[str, str]], Awaitable[Child]]) -> None:
        routing = flags_for(self._launch.provider) if self._launch.provider else ()
        arguments = [*routing, *FLAGS, UNLOAD_AT_ONCE, "app-server"]
        async with on_failure(self._hook.close):
            child = await spawn(arguments, await self._hook.listen())
        self._server = AppServer(child, self._hear, self._permissions.answer)
        self._server.reading.add_done_callback(lambda _: self._wake())
        async with on_failure(self.close):
            await self._server.greet(self._program)
            await self._open()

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
        result, missed = await self._take(prompt, turn)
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

    async def steer(self, text: str) -> bool:
        exchange = self._exchange
        if not exchange or not exchange.id or exchange.result.done():
            return False
        where = {"threadId": self._thread, "expectedTurnId": exchange.id}
        async with self._steering:
            exchange.steers.append(text)
            try:
                await self._server.call("turn/steer", Message, input=[_text(text)], **where)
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

    async def _take(self, prompt: Input, turn: Turn) -> tuple[Result, list[str]]:
        """One turn of Codex's. Also returns the steers that the model never saw."""
        exchange = self._exchange = Exchange(turn, self._thread)
        try:
            await self._begin(prompt)
            result = await self._server.wait_for(exchange.result)
            async with self._steering:  # one under way may yet be refused
                return result, exchange.steers
        finally:
            self._exchange = None

    def _unload_if_idle(self) -> None:
        if self._held and not (self._running or self._exchange or self._unloading):
            self._unloading = asyncio.create_task(self._unload())

    async def _unload(self) -> None:
        await asyncio.sleep(HOLD_SECONDS)
        if self._exchange or self._running:
            self._unloading = None
            return
        self._held = False
        self._unloaded.clear()
        with suppress(ProblemError, TimeoutError):
            async with asyncio.timeout(UNLOAD_SECONDS):
                await self._server.call("thread/unsubscribe", Message, threadId=self._thread)
                await self._unloaded.wait()

    async def _open(self, *, again: bool = False) -> None:
        folder, launch = str(self._launch.folder), self._launch
        if again:
            launch = replace(launch, conversation=Conversation(self._thread))
        self._thread, busy = await open_thread(self._server, launch, instructed=again)
        self._held = True
        listed = await self._server.call("skills/list", Page[Extensions], cwds=[folder])
        self._skills = {
            skill.name.lower(): skill
            for extensions in listed.data
            for skill in extensions.skills
            if skill.enabled
        }
        # The thread remembers that it ran without Codex's sandbox, and a terminal has no host.
        resume = self._program, "resume", "--sandbox=workspace-write", self._thread
        self._unreported = [
            Conversation(self._thread, terminal_command(self._launch.folder, *resume)),
            Commands((COMPACT, *self._skills)),
        ]
        if busy:
            self._unreported.append(Noticed(problem=Problem(code="codex_forked")))

    async def _begin(self, prompt: Input) -> None:
        word, *rest = prompt.text.split(maxsplit=1) or [""]
        command = word[1:].lower() if prompt.slash else ""
        if command == COMPACT:
            await self._server.call("thread/compact/start", Message, threadId=self._thread)
            return
        parts = [_text(prompt.text)]
        if skill := self._skills.get(command):
            mention = " ".join([f"${skill.name}", *rest])
            parts = [_text(mention), {"type": "skill", "name": skill.name, "path": skill.path}]
        for image in prompt.images:
            parts.append({"type": "image", "url": f"data:{image.media_type};base64,{image.base64}"})
        await self._server.call("turn/start", Message, threadId=self._thread, input=parts)

    async def _hear(self, method: str, notification: Notification) -> None:
        match method, notification.item.type:
            case ("turn/started", _) | ("item/started", "commandExecution"):
                self._running.add(notification.turn.id or notification.item.id)
            case ("turn/completed", _) | ("item/completed", "commandExecution"):
                self._running.discard(notification.turn.id or notification.item.id)
                if not self._exchange:
                    self._unload_if_idle()
                    self._wake()
            case "thread/closed", _ if notification.thread_id == self._thread:
                self._unloaded.set()
            case "thread/tokenUsage/updated", _:
                await self._count(notification)
        if self._exchange:
            await self._exchange.hear(method, notification)

    async def _count(self, notification: Notification) -> None:
        """Codex repeats its last figures on a resume, and when a call fails."""
        total, before = notification.all_tokens, self._totals.get(notification.thread_id)
        self._totals[notification.thread_id] = total
        if self._exchange and notification.turn_id in self._running and total != before:
            await self._exchange.spent(notification.last_tokens)


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
