"""Carries the SDK's control protocol over a process that the host started itself.

The SDK's own transport would add the host's whole environment to Claude Code's, and gives up on
a long or malformed line.
"""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from claude_agent_sdk import Transport

from host_agent.harnesses.claude.frames import Frame
from host_agent.harnesses.claude.lasting import Dialogue
from host_agent.system.processes import Child


class Pipes(Transport):
    def __init__(self, child: Child, trusted: Path | None, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._child = child
        self._trusted = trusted  # the folder, until Claude Code has been told
        # The calls about which a hook of the user's or the project's wants a person asked.
        self.questioned: deque[str] = deque(maxlen=32)
        self._control: asyncio.Queue[dict[str, Any]] = asyncio.Queue(100)

    async def frames(self) -> AsyncIterator[Frame]:
        """All that is not for the SDK, until the process ends. Skips what it cannot read."""
        async for message in self._dialogue.messages():
            try:
                frame = Frame.model_validate(message)
            except ValueError:
                continue
            if frame.type.startswith("control_"):
                if frame.request.decision_reason_type == "hook":  # the SDK leaves this out
                    self.questioned.append(frame.request.tool_use_id)
                await self._control.put(message)
            else:
                yield frame

    async def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        while True:
            yield await self._control.get()

    async def write(self, data: str) -> None:
        if reply := self._dialogue.reply_to(data):
            self._trusted = None
            await self._control.put(reply)
            return
        if self._trusted:  # this is `initialize`, and the SDK has no option for the field
            message = json.loads(data)
            trust = {"accepted": True, "directory": str(self._trusted)}
            message["request"]["workspaceTrust"] = trust
            data, self._trusted = json.dumps(message) + "\n", None
        with suppress(ConnectionError):  # the reader sees the process end, and knows why
            self._child.stdin.write(data.encode())
            await self._child.stdin.drain()

    def is_ready(self) -> bool:
        return self._child.exit_code is None

    async def connect(self) -> None:
        """The process is running already."""

    async def end_input(self) -> None:
        self._child.stdin.close()

    async def close(self) -> None:
        """The process is its owner's to end."""
