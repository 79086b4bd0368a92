"""Carries the SDK's control protocol on with a Claude Code that an earlier host has greeted."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from pydantic import BaseModel

from host_agent.harnesses.lines import read_lines
from host_agent.harnesses.reattaching import sent_lines
from host_agent.system.processes import Child

Message = dict[str, Any]


class Checkpoint(BaseModel):
    hooks: Any = None  # as `initialize` named them
    greeting: Any = None  # the answer to that
    unanswered: dict[str, Message] = {}  # its requests, by id: a subagent's can span two turns
    background_tasks: int = 0
    speaking: bool = False  # so its turn needs no prompt
    loaded: list[str] | None = None  # `Loaded.items`


class Dialogue:
    """Follows the control messages in both directions. With a checkpoint, it goes on from that."""

    def __init__(self, child: Child, checkpoint: Checkpoint | None) -> None:
        self._child = child
        self._inherited = checkpoint is not None
        self._state = checkpoint or Checkpoint()
        self._sent = sent_lines(child)
        self._greeting_id = ""
        self._may_read = asyncio.Event()
        if not checkpoint:
            self._may_read.set()

    @property
    def was_speaking(self) -> bool:
        return self._state.speaking

    def checkpoint(
        self, background_tasks: int, loaded: frozenset[str] | None, *, speaking: bool
    ) -> Checkpoint:
        items = None if loaded is None else list(loaded)
        facts = {"background_tasks": background_tasks, "loaded": items, "speaking": speaking}
        return self._state.model_copy(update=facts)

    def resume(self) -> set[str]:
        """Lets the turn's output be read again. Returns the ids of its prompt and steers."""
        self._may_read.set()
        return {each["uuid"] for each in self._sent if each["type"] == "user"}

    async def messages(self) -> AsyncIterator[Message]:
        """All that Claude Code writes, but the requests that an earlier host has answered."""
        await self._may_read.wait()
        answered = {each["response"]["request_id"] for each in self._sent if "response" in each}
        earlier, self._state.unanswered, self._sent = self._state.unanswered, {}, []
        for message in earlier.values():
            if self._is_news(message, answered):
                yield message
        async for message in read_lines(self._child):
            if self._is_news(message, answered):
                yield message

    def reply_to(self, written: str) -> Message | None:
        """Notes what the SDK writes. A second greeting is answered here, and is not to be sent."""
        match json.loads(written):
            case {"type": "control_response", "response": {"request_id": str(request)}}:
                self._state.unanswered.pop(request, None)
            case {"request_id": str(request), "request": {"subtype": "initialize"} as greeting}:
                if self._inherited:
                    return self._greeted_again(request, greeting["hooks"])
                self._greeting_id, self._state.hooks = request, greeting["hooks"]
        return None

    def _greeted_again(self, request: str, hooks: object) -> Message:
        if hooks != self._state.hooks:  # it calls them by number, so it would call the wrong one
            raise ValueError("This version has other hooks than the one that started the agent.")
        response = {"subtype": "success", "request_id": request, "response": self._state.greeting}
        return {"type": "control_response", "response": response}

    def _is_news(self, message: Message, answered: set[str]) -> bool:
        match message:
            case {"type": "control_request", "request_id": str(request)}:
                if request in answered:
                    return False
                self._state.unanswered[request] = message
            case {"type": "control_cancel_request", "request_id": str(request)}:
                self._state.unanswered.pop(request, None)
            case {"response": {"request_id": self._greeting_id, "response": greeting}}:
                self._state.greeting = greeting
        return True
