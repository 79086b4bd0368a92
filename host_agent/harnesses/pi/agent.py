"""One running Pi. A turn reads its frames; between turns, a background task does."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel, JsonValue

from host_agent.api.skills import Skill
from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.causes import cause_of
from host_agent.harnesses.lifetime import DiedError, terminal_command
from host_agent.harnesses.lines import write_line
from host_agent.harnesses.pi.dialogs import Dialogs
from host_agent.harnesses.pi.exchange import Exchange
from host_agent.harnesses.pi.frames import Data, Frame, Message, frames_of
from host_agent.harnesses.pi.transcripts import entry_in, terminals_in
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
from host_agent.harnesses.reattaching import NotPromptedError, sent_lines
from host_agent.harnesses.transcript import Transcript
from host_agent.system.processes import Child

START_SECONDS = 60
COMPACT = Skill(name="compact")  # built in, and so not among those that it lists
GATE = "orcalink"  # the command by which the extension shows that it has loaded


class Checkpoint(BaseModel):
    """What the next host needs to finish a turn."""

    server: str  # the name that the host's MCP server goes by
    skills: list[Skill]
    session_file: Path | None
    merged_to: int | None
    speaking: bool


class PiAgent:
    def __init__(
        self, child: Child, program: str, launch: Launch, home: Path, wake: Callable[[], None]
    ) -> None:
        self.models: Sequence[Model] = ()
        self.skills: Sequence[Skill] = ()
        self.session_file: Path | None = None
        self.child = child
        self._program = program
        self._launch = launch
        self._wake = wake
        self._dialogs = Dialogs(child, home, launch.tools)
        self._conversation = Conversation("")  # as last reported
        self._transcript = Transcript(entry_in)
        self._prompts = 0  # that it has added to its file since that was last read
        self._exchange: Exchange | None = None
        # What earlier hosts have done in this turn, and is not done again as it is read again.
        self._states_asked = 0
        self._dialogs_answered: set[str] = set()
        self._was_speaking = False
        self._watch: asyncio.Task[AgentState] | None = None

    @property
    def state(self) -> AgentState:
        if self.child.exit_code is not None:
            return "dead"
        return self._watch.result() if self._watch and self._watch.done() else "idle"

    async def connect(self) -> None:
        try:
            async with asyncio.timeout(START_SECONDS):
                state = await self._query("get_state")
                commands = (await self._query("get_commands")).commands
                offered = (await self._query("get_available_models")).models
        except (TimeoutError, EOFError) as error:
            raise self._why_not_started() from error
        if all(command.name != GATE for command in commands):
            raise ProblemError("harness_outdated", command=f"{self._program} update")
        if self._launch.conversation and not state.message_count:  # Pi makes what it cannot find
            raise ConversationLostError
        if sandbox := self._launch.sandbox:
            await sandbox.allow(*{each.base_url for each in offered if each.base_url})
        listed = (Skill(name=each.name, description=each.description) for each in commands)
        self.skills = (COMPACT, *(skill for skill in listed if skill.name != GATE))
        self.models = [each.model() for each in offered]
        self.session_file = state.session_file
        resumed = self._launch.conversation
        merged_to = resumed.merged_to if resumed and not resumed.fork else None
        await asyncio.to_thread(self._transcript.resume, self.session_file, merged_to)

    def checkpoint(self) -> JsonValue:
        return Checkpoint(
            server=self._launch.tools.name if self._launch.tools else "",
            skills=list(self.skills),
            session_file=self.session_file,
            merged_to=self._transcript.merged_to,
            speaking=self.state == "speaking",
        ).model_dump(mode="json")

    async def restore(self, left: Checkpoint) -> None:
        """In place of `connect`."""
        self.skills, self.session_file = left.skills, left.session_file
        self._was_speaking = left.speaking
        await asyncio.to_thread(self._transcript.resume, self.session_file, left.merged_to)

    async def behind(self) -> bool:
        written = await asyncio.to_thread(self._transcript.new_prompts, self.session_file)
        own, self._prompts = self._prompts, 0
        return len(written) > own

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        if self._watch is None:
            await self._report_commands(turn)
        if prompt is not None:
            begun = self._conversation.id or self._launch.conversation
            terminals = (
                await asyncio.to_thread(terminals_in, self._launch.folder) if begun else set()
            )
            prompt = await self._transcript.catch_up(prompt, turn, terminals)
        speaking = self.state == "speaking"
        await self._end_watch()
        exchange = self._exchange = Exchange(self._program, running=speaking)
        if prompt is not None:
            await self._send(exchange, self._command_for(prompt))
        return await self._finish(exchange, turn)

    async def rejoin(self, turn: Turn) -> Result:
        sent = sent_lines(self.child)
        counts = Counter(line["type"] for line in sent)
        exchange = Exchange(self._program, running=self._was_speaking)
        exchange.unanswered = counts["prompt"] + counts["compact"]
        if not (exchange.unanswered or exchange.running):
            raise NotPromptedError
        self._exchange, self._states_asked = exchange, counts["get_state"]
        self._dialogs_answered = {line["id"] for line in sent if "id" in line}
        await self._report_commands(turn)
        return await self._finish(exchange, turn)

    async def steer(self, text: str) -> bool:
        if not (self._exchange and self._exchange.running):
            return False
        # Not `steer`, which would lie in Pi's queue if the run has just ended.
        command = self._command_for(Input(text)) | {"streamingBehavior": "steer"}
        await self._send(self._exchange, command)
        return True

    async def close(self) -> None:
        await self._end_watch()
        await self.child.end()

    async def _query(self, command: str) -> Data:
        await write_line(self.child, {"type": command})
        async for frame in frames_of(self.child):
            if frame.command == command:
                return frame.data
            if frame.is_dialog:
                await self._dialogs.answer(frame, None)
        await self.child.wait()
        raise EOFError

    def _why_not_started(self) -> Exception:
        said = self.child.last_words
        if "No session found" in said:
            return ConversationLostError()
        if cause_of(said) == "unknown_model":
            return ProblemError("unknown_model", said)
        return ProblemError("cannot_start", said, command=self._program)

    def _command_for(self, prompt: Input) -> dict[str, object]:
        text = prompt.text
        if prompt.slash:
            name, *rest = text.split(maxsplit=1)
            if name == "/compact":
                return {"type": "compact", "customInstructions": "".join(rest)}
            text = " ".join([name, *rest])  # only a space ends a command's name
        elif text.startswith("/"):
            text = f" {text}"  # or Pi would run it
        images = [
            {"type": "image", "mimeType": image.media_type, "data": image.base64}
            for image in prompt.images
        ]
        return {
            "type": "prompt",
            "message": text,
            "images": images,
            "streamingBehavior": "followUp",
        }

    async def _send(self, exchange: Exchange, command: dict[str, object]) -> None:
        exchange.unanswered += 1
        await write_line(self.child, command)

    async def _ask_state(self, exchange: Exchange) -> None:
        if self._states_asked:
            self._states_asked -= 1
            exchange.unanswered += 1
        else:
            await self._send(exchange, {"type": "get_state"})

    async def _report_commands(self, turn: Turn) -> None:
        await turn.report(Commands(tuple(skill.name for skill in self.skills)))

    async def _finish(self, exchange: Exchange, turn: Turn) -> Result:
        await self._ask_state(exchange)
        try:
            await self._follow(exchange, turn)
        except asyncio.CancelledError:
            for spent in exchange.cut_short():
                await turn.report(spent)
            raise
        self._exchange = None
        if not exchange.over:
            await self.child.wait()
            raise DiedError(self.child)
        self._watch = asyncio.create_task(self._await_speech())
        self._watch.add_done_callback(lambda watch: watch.cancelled() or self._wake())
        return exchange.result()

    async def _follow(self, exchange: Exchange, turn: Turn) -> None:
        """Until the turn is over, or the process."""
        async with asyncio.TaskGroup() as tasks:
            dialogs: set[asyncio.Task[None]] = set()
            async for frame in frames_of(self.child):
                if frame.is_dialog and frame.id not in self._dialogs_answered:
                    dialogs.add(dialog := tasks.create_task(self._dialogs.answer(frame, turn)))
                    dialog.add_done_callback(dialogs.discard)
                await self._track_conversation(frame, exchange, turn)
                for report in exchange.hear(frame):
                    await turn.report(report)
                if exchange.over:
                    break
            for dialog in dialogs:
                dialog.cancel()

    async def _track_conversation(self, frame: Frame, exchange: Exchange, turn: Turn) -> None:
        """Pi saves none before its first message, and an extension can switch to another."""
        match frame:
            case Frame(type="message_end", message=Message(role="user")):
                self._prompts += 1
                await self._ask_state(exchange)
            case Frame(data=state) if state.message_count:
                if state.session_file != self.session_file:
                    self.session_file, self._prompts = state.session_file, 0
                    await asyncio.to_thread(self._transcript.resume, self.session_file, None)
                resume = self._program, "--session", state.session_id
                command = terminal_command(self._launch.folder, *resume)
                merged_to = self._transcript.merged_to
                conversation = Conversation(state.session_id, command, merged_to=merged_to)
                if conversation != self._conversation:
                    self._conversation = conversation
                    await turn.report(conversation)

    async def _await_speech(self) -> AgentState:
        """An extension can start a run unprompted. Its frames wait in the pipe for a turn."""
        async for frame in frames_of(self.child):
            if frame.type == "agent_start":
                return "speaking"
            if frame.is_dialog:
                await self._dialogs.answer(frame, None)
        return "dead"

    async def _end_watch(self) -> None:
        watch, self._watch = self._watch, None
        if watch and watch.cancel():
            await asyncio.wait([watch])
