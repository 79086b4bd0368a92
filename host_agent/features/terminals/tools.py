"""The tools by which an agent starts, types into, reads and stops its terminals."""

import re
import sys
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from host_agent.api.values import Action
from host_agent.features.terminals.terminal import Terminal
from host_agent.features.terminals.terminals import Terminals
from host_agent.policy.effects import TYPED
from host_agent.policy.redaction import Redactor
from host_agent.policy.sandbox import Outside
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, ToolError, require_permission, tool

LONGEST_INPUT = 16_000  # characters
LONGEST_LINE = 1000  # bytes; past 1,024 on macOS, a terminal silently drops the rest
SHOWN = 16_000  # characters
NAMED = 200  # characters of a terminal's command, in an approval
KEYS = {"ctrl-c": b"\x03", "ctrl-d": b"\x04"}


def _literal(text: str) -> str:
    """Refuses keys that complete, recall or rub out a line: what runs must be what is judged."""
    text = text.replace("\r\n", "\n")
    if re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", text):
        raise ValueError("no tabs or control characters: indent with spaces, and use `key`")
    if any(len(line.encode()) > LONGEST_LINE for line in text.split("\n")):
        raise ValueError(f"a line is over {LONGEST_LINE} bytes: split it, or put it in a file")
    return text


Seconds = Annotated[float, Field(ge=0, le=300, description="The longest to wait for output.")]


class Named(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(
        pattern=r"^[\w.-]+$", max_length=40, description='Of your choosing, such as "dev".'
    )


class Read(Named):
    until: str = Field(
        "",
        max_length=200,
        description="Wait for this exact text, such as a prompt. Without it, for output to pause.",
    )
    wait_seconds: Seconds = 30


class Start(Read):
    command: str = Field(min_length=1, max_length=LONGEST_INPUT)
    wait_seconds: Seconds = 10


class Send(Read):
    text: Annotated[str, Field(max_length=LONGEST_INPUT), AfterValidator(_literal)] = ""
    key: Literal["", "ctrl-c", "ctrl-d"] = Field("", description="Press this instead.")
    wait_seconds: Seconds = 10


class _Tools:
    def __init__(self, terminals: Terminals, redactor: Redactor) -> None:
        self._terminals = terminals
        self._redactor = redactor

    async def terminal_start(self, caller: Caller, asked: Start) -> str:
        """Run a Bash command in a terminal that outlives this turn, for a REPL or a dev server, and
        return its first output. Keep it in the foreground. Full-screen programs do not work. For a
        command that simply finishes, use your own shell tool.
        """
        observed = caller.observed
        self._terminals.check_room(observed.session.id, asked.name)  # or someone is asked in vain
        await _permit(caller, "terminal_start", asked.command)
        terminal = await self._terminals.start(observed, asked.name, asked.command)
        return await self._follow(terminal, asked)

    async def terminal_send(self, caller: Caller, asked: Send) -> str:
        """Type `text` and Enter into a terminal, and return the new output.

        Each call may need the user's approval, so send several lines at once.
        """
        if asked.text and asked.key:
            raise ToolError("Give `text` or `key`, not both.")
        session = caller.observed.session.id
        terminal = self._terminals.find(session, asked.name)
        _check_listening(terminal)
        # The comment shows an approver where it goes. As a second line, it also rules out Always.
        # It is short, so that what is typed stays on the card.
        into = " ".join(self._redactor.text(terminal.facts.command).split())
        into = into if len(into) <= NAMED else into[:NAMED] + "…"
        typed = f"# stdin → {into}\n{asked.key or asked.text or '# ↵'}"
        await _permit(caller, TYPED, typed, Outside if terminal.facts.outside else Action)
        if self._terminals.find(session, asked.name) is not terminal:
            raise ToolError("Nothing was sent: that terminal has been replaced meanwhile.")
        _check_listening(terminal)
        lines = asked.text.removesuffix("\n") + "\n"
        keys = KEYS.get(asked.key) or lines.replace("\n", "\r").encode()
        self._terminals.type(caller.observed, terminal, keys)
        return await self._follow(terminal, asked)

    async def terminal_read(self, caller: Caller, asked: Read) -> str:
        """Wait for a terminal's new output."""
        session = caller.observed.session.id
        return await self._follow(self._terminals.find(session, asked.name), asked)

    async def terminal_stop(self, caller: Caller, asked: Named) -> str:
        """End a terminal and all that it started."""
        session = caller.observed.session.id
        terminal = self._terminals.find(session, asked.name)
        await self._terminals.stop(terminal)
        return self._report(terminal, "Stopped.")

    async def _follow(self, terminal: Terminal, asked: Read) -> str:
        await terminal.settle(asked.wait_seconds, asked.until)
        if terminal.running:
            missed = asked.until not in terminal.unread.text
            return self._report(terminal, "Running; `until` not seen." if missed else "Running.")
        await self._terminals.stop(terminal)
        return self._report(terminal, _ending(terminal.exit_code))

    def _report(self, terminal: Terminal, state: str) -> str:
        text = self._redactor.text(terminal.unread.text).strip("\n")
        if terminal.unread.overflowed or len(text) > SHOWN:
            state += " Earlier output was dropped."
        terminal.clear_unread()
        return f"{state}\n{text[-SHOWN:]}" if text else f"{state} No new output."


async def _permit(caller: Caller, name: str, command: str, shape: type[Action] = Action) -> None:
    action = shape(kind="command", tool=name, target=str(caller.folder), detail=command)
    await require_permission(caller, action)


def _ending(code: int | None) -> str:
    if code is None:
        return "Stopped."
    return f"Ended by signal {-code}." if code < 0 else f"Exited with code {code}."


def _check_listening(terminal: Terminal) -> None:
    if not terminal.running:
        raise ToolError("Nothing was sent: the program has exited. Read its last output.")
    if terminal.backed_up:
        raise ToolError("Nothing was sent: the program is not reading its input. Wait, or stop it.")


def terminal_tools(terminals: Terminals, redactor: Redactor) -> tuple[AnyTool, ...]:
    if sys.platform == "win32":
        return ()
    tools = _Tools(terminals, redactor)
    return (
        tool(tools.terminal_start),
        tool(tools.terminal_send),
        tool(tools.terminal_read, atomic=True),
        tool(tools.terminal_stop),
    )
