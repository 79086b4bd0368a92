"""One running ACP agent: greets it, prompts it, and names what goes wrong."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import reduce
from operator import add
from typing import Any, cast

import acp
from acp import RequestError, schema
from acp.client import ClientSideConnection
from pydantic import ValidationError

from host_agent.api.events import Noticed
from host_agent.api.values import Model, Problem, Usage
from host_agent.errors import ProblemError
from host_agent.harnesses.acp.client import Client
from host_agent.harnesses.acp.exchange import Exchange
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
from host_agent.system.processes import Child

START_SECONDS = 90
OPENCODE = "OpenCode"  # as it names itself; two things that ACP has no word for are known of it


class AcpAgent:
    _session: AcpSession  # once greeted

    def __init__(
        self, child: Child, program: str, launch: Launch, wake: Callable[[], None]
    ) -> None:
        self._child = child
        self._program = program
        self._launch = launch
        self._client = Client()
        pipes = Pipes(child, self._client.hear, wake)
        self._connection = ClientSideConnection(
            cast(acp.Client, self._client), pipes, use_unstable_protocol=True
        )
        self._name = ""
        self._unsent_instructions = ""  # they have to go with a prompt
        if launch.conversation is None:
            self._client.session_cost = 0

    @property
    def state(self) -> AgentState:
        return "idle" if self._child.exit_code is None else "dead"

    async def greet(self) -> None:
        forms = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
        async with self._starting():
            hello = await self._connection.initialize(
                acp.PROTOCOL_VERSION, schema.ClientCapabilities(elicitation=forms)
            )
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise ProblemError("acp_version", version=str(hello.protocol_version))
        declared = hello.agent_capabilities or schema.AgentCapabilities()
        self._session = AcpSession(self._connection, declared, self._launch)
        self._name = hello.agent_info.name if hello.agent_info else ""
        self._unsent_instructions = (
            "" if self._session.takes_instructions else self._launch.instructions
        )

    async def open(self, model: str) -> str:
        async with self._starting():
            await self._session.open(model)
            if self._name == OPENCODE and self._client.session_cost is None:
                # It tells the cost so far only after a prompt, and an unknown command does nothing.
                await self._connection.prompt(self._session.id, [_text("/orcalink-cost")])
        return self._session.id

    async def models(self) -> Sequence[Model]:
        async with self._starting():
            return await self._session.models()

    async def past(self) -> Sequence[PastConversation]:
        async with self._starting():
            return await self._session.past()

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        assert prompt, "it never speaks unprompted"
        exchange = self._client.exchange = Exchange(turn, self._launch)
        resume, folder = self._terminal_command(), self._launch.folder
        await turn.report(Conversation(self._session.id, resume, folder=folder))
        await turn.report(self._client.commands)
        spent: list[Usage] = []
        try:
            problem = await self._prompt(await self._blocks(prompt, turn), turn, spent)
            while not problem and (explanation := exchange.explanation()):
                problem = await self._prompt([_text(explanation)], turn, spent)
        except ConnectionError as error:
            raise DiedError(self._child) from error
        finally:
            self._client.exchange = None
        return Result(exchange.answer, problem, reduce(add, spent) if spent else None)

    async def steer(self, text: str) -> bool:
        return False  # ACP takes one prompt at a time

    async def close(self) -> None:
        await self._connection.close()
        await self._child.end()

    @asynccontextmanager
    async def _starting(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(START_SECONDS):
                yield
        except (TimeoutError, ConnectionError, ValidationError) as error:
            said = self._child.last_words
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

    async def _prompt(self, blocks: list[Any], turn: Turn, spent: list[Usage]) -> Problem | None:
        before = self._client.session_cost
        try:
            response = await self._connection.prompt(self._session.id, blocks)
        except RequestError as error:
            complaint = _complaint(error)
            cause = "login_expired" if error.code == AUTH_REQUIRED else cause_of(complaint)
            if cause == "login_expired":  # only a new process is sure to see a new login
                raise ProblemError("login_expired", complaint, command=self._program) from error
            return Problem(code=cause, detail=complaint)
        if usage := _usage(response.usage, before, self._client.session_cost):
            spent.append(usage)
            await turn.report(Spent(usage))
        if response.stop_reason == "end_turn":
            return None
        return Problem(code="acp_cut_short", detail=response.stop_reason)


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


def _complaint(error: RequestError) -> str:
    return f"{error} {error.data or ''}".strip()


def _usage(tokens: schema.Usage | None, before: float | None, after: float | None) -> Usage | None:
    cost = None if before is None or after is None or after <= before else after - before
    if tokens is None:
        return Usage(cost_usd=cost) if cost else None
    read = _total(tokens.input_tokens, tokens.cached_read_tokens, tokens.cached_write_tokens)
    written = _total(tokens.output_tokens, tokens.thought_tokens)
    return Usage(input_tokens=read, output_tokens=written, cost_usd=cost)


def _total(*counts: int | None) -> int:
    return sum(count for count in counts if count and 0 < count <= MOST)
