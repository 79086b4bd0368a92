"""One running ACP agent: greets it, prompts it, and names what goes wrong."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import acp
from acp import RequestError, schema
from acp.client import ClientSideConnection
from pydantic import JsonValue, ValidationError

from host_agent.api.events import Noticed
from host_agent.api.skills import Skill
from host_agent.api.values import Model, Problem, Usage
from host_agent.errors import ProblemError
from host_agent.harnesses.acp.checkpoint import Checkpoint
from host_agent.harnesses.acp.client import Client
from host_agent.harnesses.acp.exchange import Exchange
from host_agent.harnesses.acp.login import Login
from host_agent.harnesses.acp.pipes import Pipes
from host_agent.harnesses.acp.sessions import AUTH_REQUIRED, AcpSession
from host_agent.harnesses.causes import cause_of
from host_agent.harnesses.lenient import MOST
from host_agent.harnesses.lifetime import DiedError, terminal_command
from host_agent.harnesses.protocol import (
    AgentState,
    Conversation,
    Input,
    Launch,
    PastConversation,
    Result,
    Spent,
    Turn,
)
from host_agent.harnesses.provider_status import LimitReached
from host_agent.harnesses.reattaching import NotPromptedError, sent_lines
from host_agent.harnesses.server_names import renamed
from host_agent.system.processes import Child

START_SECONDS = 90
CANCEL_SECONDS = 2
LIST_SECONDS = 3  # an agent without commands never says so
OPENCODE = "OpenCode"  # as it names itself


class AcpAgent:
    _session: AcpSession  # once greeted
    _login: Login  # likewise

    def __init__(
        self,
        child: Child,
        program: str,
        launch: Launch,
        wake: Callable[[], None],
        left: Checkpoint | None = None,
    ) -> None:
        """With what an earlier host has `left`, it is ready to `rejoin`. Else `greet` is next."""
        self.child = child
        self._program = program
        self._launch = renamed(launch, left.server) if left else launch
        self._client = Client()
        last_number = left.last_number if left else -1
        self._pipes = Pipes(child, self._client.hear, wake, sent_lines(child), last_number)
        self._connection = ClientSideConnection(
            cast(acp.Client, self._client), self._pipes, use_unstable_protocol=True
        )
        self._name = ""
        self._unsent_instructions = ""  # they have to go with a prompt
        if left:
            self._restore(left)
        elif launch.conversation is None:
            self._client.session_cost = 0

    @property
    def state(self) -> AgentState:
        return "idle" if self.child.exit_code is None else "dead"

    @property
    def has_plugin(self) -> bool:
        return self._client.has_plugin

    async def greet(self, environment: Mapping[str, str]) -> None:
        session = schema.ClientSessionCapabilities(compaction=schema.CompactionCapabilities())
        forms = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
        async with self._starting():
            hello = await self._connection.initialize(
                acp.PROTOCOL_VERSION, schema.ClientCapabilities(elicitation=forms, session=session)
            )
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise ProblemError("acp_version", version=str(hello.protocol_version))
        declared = hello.agent_capabilities or schema.AgentCapabilities()
        self._session = AcpSession(self._connection, declared, self._launch)
        self._login = Login(self._connection, hello.auth_methods or (), environment)
        self._name = hello.agent_info.name if hello.agent_info else ""
        self._unsent_instructions = (
            "" if self._session.takes_instructions else self._launch.instructions
        )

    async def open(self, model: str) -> str:
        async with self._starting():
            await self._login.around(lambda: self._session.open(model))
        return self._session.id

    async def models(self) -> Sequence[Model]:
        async with self._starting():
            return await self._session.models()

    async def past(self) -> Sequence[PastConversation]:
        async with self._starting():
            return await self._login.around(self._session.past)

    async def skills(self) -> Sequence[Skill]:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._client.has_listed.wait(), LIST_SECONDS)
        return self._client.skills

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        assert prompt, "it never speaks unprompted"
        return await self._take_turn(await self._blocks(prompt, turn), turn)

    def checkpoint(self) -> JsonValue:
        client, server = self._client, self._launch.tools
        return Checkpoint(
            session=self._session.id,
            name=self._name,
            server=server.name if server else "",
            skills=list(client.skills),
            has_plugin=client.has_plugin,
            session_cost=client.session_cost,
            last_number=self._pipes.last_number,
        ).model_dump(mode="json")

    async def rejoin(self, turn: Turn) -> Result:
        if not self._pipes.sent_prompts:
            raise NotPromptedError
        return await self._take_turn([], turn)

    async def steer(self, text: str) -> bool:
        return False  # ACP takes one prompt at a time

    async def close(self) -> None:
        await self._connection.close()
        await self.child.end()

    def _restore(self, left: Checkpoint) -> None:
        self._session = AcpSession(self._connection, schema.AgentCapabilities(), self._launch)
        self._session.id, self._name = left.session, left.name
        client = self._client
        client.skills, client.has_plugin = left.skills, left.has_plugin
        client.session_cost = left.session_cost

    async def _take_turn(self, blocks: list[Any], turn: Turn) -> Result:
        exchange = self._client.exchange = Exchange(turn, self._launch)
        resume, folder = self._terminal_command(), self._launch.folder
        await turn.report(Conversation(self._session.id, resume, folder=folder))
        await turn.report(self._client.commands)
        try:
            problem = await self._prompt(blocks, exchange)
            while not problem and ((why := exchange.explanation()) or self._pipes.sent_prompts):
                problem = await self._prompt([_text(why)], exchange)
        except ConnectionError as error:
            raise DiedError(self.child) from error
        finally:
            self._client.exchange = None
        if problem and problem.code == "quota" and exchange.lifts_at:
            await turn.report(LimitReached(exchange.lifts_at))
        return Result(exchange.answer, problem, exchange.usage)

    @asynccontextmanager
    async def _starting(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(START_SECONDS):
                yield
        except (TimeoutError, ConnectionError, ValidationError) as error:
            said = self.child.last_words
            raise ProblemError("cannot_start", said, command=self._program) from error
        except RequestError as error:
            if error.code == AUTH_REQUIRED:
                raise ProblemError("login_expired", str(error), command=self._program) from error
            raise ProblemError("cannot_start", _complaint(error), command=self._program) from error

    def _terminal_command(self) -> str:
        if self._name != OPENCODE:
            return ""
        return terminal_command(self._launch.folder, self._program, "--session", self._session.id)

    async def _blocks(self, prompt: Input, turn: Turn) -> list[Any]:
        text = prompt.text
        if not prompt.slash:
            if text.lstrip().startswith("/"):
                text = f"The user wrote: {text}"  # or the agent would run it
            if self._unsent_instructions:
                text = f"<instructions>\n{self._unsent_instructions}\n</instructions>\n\n{text}"
                self._unsent_instructions = ""
        if prompt.images and not self._session.takes_images:
            await turn.report(Noticed(problem=Problem(code="acp_no_images")))
            return [_text(text)]
        images = (
            schema.ImageContentBlock(type="image", mime_type=image.media_type, data=image.base64)
            for image in prompt.images
        )
        return [_text(text), *images]

    async def _prompt(self, blocks: list[Any], exchange: Exchange) -> Problem | None:
        prompting = asyncio.create_task(self._stop_reason(blocks, exchange))
        either: list[asyncio.Future[Any]] = [prompting, exchange.stalled]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await self._cancel(prompting, exchange)
        if exchange.stalled.done():
            return exchange.stalled.result()
        try:
            reason = prompting.result()
        except RequestError as error:
            complaint = _complaint(error)
            cause = "login_expired" if error.code == AUTH_REQUIRED else cause_of(complaint)
            if cause == "login_expired":  # only a new process is sure to see a new login
                raise ProblemError("login_expired", complaint, command=self._program) from error
            return Problem(code=cause, detail=complaint)
        return None if reason == "end_turn" else Problem(code="acp_cut_short", detail=reason)

    async def _stop_reason(self, blocks: list[Any], exchange: Exchange) -> str:
        mode, self._client.mode = self._client.mode, ""
        await self._session.keep_asking(mode)
        response = await self._connection.prompt(self._session.id, blocks)
        if response.usage and not self.has_plugin:
            await exchange.report(Spent(_usage(response.usage)))
        return response.stop_reason

    async def _cancel(self, prompting: asyncio.Task[str], exchange: Exchange) -> None:
        """Gives a prompt that is under way a moment to save its work, and to say what it used."""
        if prompting.done():
            return
        exchange.stop()
        with suppress(ConnectionError, RequestError, TimeoutError):
            try:
                async with asyncio.timeout(CANCEL_SECONDS):
                    await self._connection.cancel(self._session.id)
                    await prompting
            finally:
                prompting.cancel()


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


def _complaint(error: RequestError) -> str:
    return f"{error} {error.data or ''}".strip()


def _usage(tokens: schema.Usage) -> Usage:
    read = _total(tokens.input_tokens, tokens.cached_read_tokens, tokens.cached_write_tokens)
    written = _total(tokens.output_tokens, tokens.thought_tokens)
    return Usage(input_tokens=read, output_tokens=written)


def _total(*counts: int | None) -> int:
    return sum(count for count in counts if count and 0 < count <= MOST)
