"""One running Claude Code: reads it without pause, and matches what it says to turns."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from claude_agent_sdk import ClaudeSDKClient, CLIConnectionError
from pydantic import JsonValue

from host_agent.api.skills import Skill
from host_agent.api.values import Model, Problem
from host_agent.errors import ProblemError
from host_agent.harnesses.claude import frames
from host_agent.harnesses.claude.commands import SlashCommands, offered
from host_agent.harnesses.claude.frames import Frame
from host_agent.harnesses.claude.key_helper import KeyHelper
from host_agent.harnesses.claude.lasting import Checkpoint, Dialogue
from host_agent.harnesses.claude.loaded import Loaded
from host_agent.harnesses.claude.permissions import Permissions
from host_agent.harnesses.claude.pipes import Pipes
from host_agent.harnesses.claude.provider import ProviderReader
from host_agent.harnesses.claude.transcripts import TranscriptFile
from host_agent.harnesses.lifetime import DiedError, terminal_command, while_alive
from host_agent.harnesses.protocol import (
    AgentState,
    Commands,
    Conversation,
    ConversationLostError,
    Input,
    Launch,
    Result,
    Turn,
)
from host_agent.harnesses.reattaching import NotPromptedError
from host_agent.system.processes import Child
from host_agent.system.tasks import started

START_SECONDS = 55  # the SDK gives up, less clearly, at 60


@dataclass
class _Exchange:
    turn: Turn
    prompt_ids: set[str]  # of the prompt and its steers, until each is answered
    so_far: Result = field(default_factory=Result)
    result: asyncio.Future[Result] = field(default_factory=asyncio.Future)


class ClaudeAgent:
    def __init__(
        self,
        child: Child,
        program: str,
        launch: Launch,
        loaded: Loaded,
        wake: Callable[[], None],
        file: TranscriptFile,
        key_helper: KeyHelper | None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._child = child
        self._dialogue = Dialogue(child, checkpoint)
        self._program = program
        self._folder = launch.folder
        self._priced = launch.provider is None  # it prices any model as one of its own
        self._file = file
        self._loaded = loaded
        self._key_helper = key_helper
        self._conversation: Conversation | None = None  # as last reported
        self._commands = SlashCommands()  # as last reported
        self._usage = frames.UsageReader()
        self._text = frames.TextReader()
        self._provider = ProviderReader()
        self._wake = wake
        self._exchange: _Exchange | None = None
        self._wanted: asyncio.Event | None = None  # while something waits for a turn to open
        self._background_tasks = checkpoint.background_tasks if checkpoint else 0
        self._last_error: object = None
        pipes = Pipes(child, launch.folder if loaded.attested else None, self._dialogue)
        options = Permissions(self._turn, launch, loaded, pipes.questioned).options()
        self._client = ClaudeSDKClient(options, pipes)
        self._reader = asyncio.create_task(self._read(pipes))
        self._reader.add_done_callback(lambda _: wake())

    @property
    def state(self) -> AgentState:
        if self._reader.done():
            return "dead"
        if self._wanted:
            return "speaking"
        return "working" if self._background_tasks else "idle"

    @property
    def child(self) -> Child:
        return self._child

    def checkpoint(self) -> JsonValue:
        tasks, speaking = self._background_tasks, self.state == "speaking"
        return self._dialogue.checkpoint(tasks, self._loaded.items, speaking=speaking).model_dump()

    async def rejoin(self, turn: Turn) -> Result:
        prompt_ids = self._dialogue.resume()
        if not (prompt_ids or self._dialogue.was_speaking):  # only a subagent has been answered
            raise NotPromptedError
        exchange = self._exchange = _Exchange(turn, prompt_ids)
        return await while_alive(exchange.result, self._reader, self._child)

    def listen(self) -> None:
        self._dialogue.resume()

    async def connect(self) -> None:
        try:
            async with (
                asyncio.timeout(START_SECONDS),
                started(self._client.connect()) as connecting,
            ):
                await while_alive(connecting, self._reader, self._child)
        except (TimeoutError, DiedError) as error:
            said = self._child.last_words
            if "unknown option '--project-config-root" in said:
                raise self._outdated() from error
            raise ProblemError("cannot_start", said, command=self._program) from error
        except CLIConnectionError as error:  # it would run a tool whose hook went unanswered
            raise self._outdated() from error

    async def models(self) -> list[Model]:
        return [
            Model(
                id="" if model["value"] == "default" else model["value"],
                label=model.get("displayName", ""),
                efforts=model.get("supportedEffortLevels", ()),
            )
            for model in await self._declared("models")
        ]

    async def skills(self) -> list[Skill]:
        return offered(await self._declared("commands"))

    async def behind(self) -> bool:
        return await asyncio.to_thread(self._file.added_to)

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        if prompt is not None:
            await self._update_commands(turn)
            terminals = await asyncio.to_thread(self._file.terminals)
            prompt = await self._file.transcript.catch_up(prompt, turn, terminals)
        exchange = self._exchange = _Exchange(turn, set())
        if self._wanted:
            self._wanted.set()
            self._wanted = None
        if prompt is not None:
            await self._send(self._commands.rewrite(prompt), exchange)
        return await while_alive(exchange.result, self._reader, self._child)

    async def steer(self, text: str) -> bool:
        """It joins at the next tool call. If there is none, the exchange lasts until its answer."""
        if not (exchange := self._exchange):
            return False
        await self._send(Input(text), exchange)
        return True

    async def close(self) -> None:
        self._reader.cancel()
        await self._child.end()
        await self._client.disconnect()
        await asyncio.gather(self._reader, return_exceptions=True)
        if self._key_helper:
            await self._key_helper.close()

    async def _track_conversation(self, name: str, turn: Turn) -> None:
        self._file.named(name)
        resume = terminal_command(self._folder, self._program, "--resume", name)
        conversation = Conversation(name, resume, merged_to=self._file.transcript.merged_to)
        if conversation != self._conversation:
            self._conversation = conversation
            await turn.report(conversation)

    async def _declared(self, what: str) -> list[dict[str, Any]]:
        return list((await self._client.get_server_info() or {}).get(what, ()))

    async def _update_commands(self, turn: Turn) -> None:
        declared = await self._declared("commands")
        commands = await asyncio.to_thread(SlashCommands.of(declared).in_project, self._folder)
        if commands != self._commands:
            self._commands = commands
            await turn.report(Commands(commands.names))

    async def _send(self, prompt: Input, exchange: _Exchange) -> None:
        exchange.prompt_ids.add(prompt_id := str(uuid.uuid4()))
        skill = prompt.text.split()[0][1:] if prompt.slash else ""
        note = skill and await asyncio.to_thread(self._loaded.note_for, skill)
        await self._client.query(_message(prompt, prompt_id, note))

    async def _turn(self) -> Turn:
        return (await self._open_exchange()).turn

    async def _open_exchange(self) -> _Exchange:
        """The one under way, or else the one that the host opens on being woken."""
        while self._exchange is None:
            wanted = self._wanted = self._wanted or asyncio.Event()
            self._wake()
            await wanted.wait()
        return self._exchange

    async def _read(self, pipes: Pipes) -> None:
        async for frame in pipes.frames():
            if frame.startup_failure_reason == "resume_target_not_found":
                raise ConversationLostError
            if frame.startup_failure_reason:
                raise ProblemError("cannot_start", frame.complaint, command=self._program)
            if frame.subtype == "background_tasks_changed":
                self._background_tasks = len(frame.tasks)
                self._wake()
            elif self._exchange or frame.in_a_turn:
                await self._hear(frame, await self._open_exchange())
        await self._child.wait()

    async def _hear(self, frame: Frame, exchange: _Exchange) -> None:
        turn = exchange.turn
        if frame.subtype == "init":
            await self._track_conversation(frame.session_id, turn)
        elif frame.subtype == "api_retry" and (frame.attempt, frame.error_status) == (2, 401):
            raise self._logged_out("")  # one retry may renew a login, but ten take minutes
        elif frame.type == "result":
            await self._hear_result(frame, exchange)
        elif frame.type == "assistant":
            self._last_error = frame.error
        for read in (self._text.read, frames.reports_in, self._usage.read, self._provider.read):
            for report in read(frame):
                await turn.report(report)

    async def _hear_result(self, frame: Frame, exchange: _Exchange) -> None:
        result = Result(frame.result or "", usage=frames.usage_of(frame, priced=self._priced))
        if frame.is_error:
            cause = frames.cause_of(frame, self._last_error)
            if cause == "login_expired":  # only a new process is sure to see a new login
                raise self._logged_out(frame.complaint)
            if cause == "quota" and (reached := self._provider.reached()):
                await exchange.turn.report(reached)
            result = Result(problem=Problem(code=cause, detail=frame.complaint), usage=result.usage)
        answered = frame.answered(exchange.prompt_ids)
        if exchange.prompt_ids and not answered:  # a background task's report got in first
            result = replace(result, problem=None)
        exchange.prompt_ids -= answered
        exchange.so_far = exchange.so_far.then(result)
        if not exchange.prompt_ids:
            self._exchange = None
            exchange.result.set_result(exchange.so_far)

    def _outdated(self) -> ProblemError:
        return ProblemError("harness_outdated", command=f"{self._program} update")

    def _logged_out(self, detail: str) -> ProblemError:
        return ProblemError("login_expired", detail, command=f"{self._program} auth login")


async def _message(prompt: Input, prompt_id: str, note: str) -> AsyncIterator[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": i.media_type, "data": i.base64},
        }
        for i in prompt.images
    ]
    blocks += [{"type": "text", "text": note}] * bool(note)
    content = [*blocks, {"type": "text", "text": prompt.text}] if blocks else prompt.text
    yield {
        "type": "user",
        "uuid": prompt_id,
        "message": {"role": "user", "content": content},
        # Taken as written, or `@file` would read that file unasked. That also turns commands off.
        "client_composed": not prompt.slash,
    }
