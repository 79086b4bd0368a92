"""Opens, sets up and lists an ACP agent's sessions, in whichever way it declares."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from acp import RequestError, schema
from acp.client import ClientSideConnection

from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import (
    Conversation,
    ConversationLostError,
    Launch,
    PastConversation,
)

AUTH_REQUIRED = RequestError.auth_required().code
EFFORTS_SECONDS = 10
# ACP does not say what a mode means. These are the names that agents are known to use.
UNASKED = re.compile(r"(?i)bypass|yolo|accept.?edits|dont.?ask|full.?access|^auto")
ASKING = ("default", "approve", "ask", "read-only")

Opened = (
    schema.NewSessionResponse
    | schema.ForkSessionResponse
    | schema.ResumeSessionResponse
    | schema.LoadSessionResponse
)


class AcpSession:
    def __init__(
        self, connection: ClientSideConnection, declared: schema.AgentCapabilities, launch: Launch
    ) -> None:
        self.id = ""
        self._connection = connection
        self._declared = declared
        self._can = declared.session_capabilities or schema.SessionCapabilities()
        self._launch = launch
        self._options: Sequence[object] = ()
        self._modes: schema.SessionModeState | None = None  # the older form of the option `mode`

    @property
    def takes_instructions(self) -> bool:
        return self._can.system_prompt is not None

    @property
    def takes_images(self) -> bool:
        prompts = self._declared.prompt_capabilities
        return bool(prompts and prompts.image)

    async def open(self, model: str) -> None:
        if self._launch.conversation:
            opened = await self._reopen(self._launch.conversation)
        else:
            opened = await self._connection.new_session(**self._params())
            self.id = opened.session_id
        self._options, self._modes = opened.config_options or (), opened.modes
        await self.keep_asking(self._modes.current_mode_id if self._modes else "")
        if model and not await self._choose("model", model):
            raise ProblemError("unknown_model", model)
        await self._choose("thought_level", self._launch.effort)

    async def keep_asking(self, mode: str) -> None:
        """Takes it out of a mode in which it would not ask, since the host's mode decides."""
        option = self._option("mode")
        if not UNASKED.search(mode or (option.current_value if option else "")):
            return
        modes = [each.id for each in self._modes.available_modes] if self._modes else []
        for asking in ASKING:
            if await self._choose("mode", asking):
                return
            if asking in modes:
                await self._connection.set_session_mode(session_id=self.id, mode_id=asking)
                return

    async def models(self) -> list[Model]:
        """A model's efforts show only once it is chosen."""
        offered = _choices(self._option("model"))
        efforts = {}
        with suppress(TimeoutError, RequestError):
            async with asyncio.timeout(EFFORTS_SECONDS):
                for model in offered:
                    await self._choose("model", model)
                    efforts[model] = tuple(_choices(self._option("thought_level")))
        return [Model(id=key, label=offered[key], efforts=efforts.get(key, ())) for key in offered]

    async def past(self) -> list[PastConversation]:
        if self._can.list is None:
            return []
        listed = await self._connection.list_sessions(cwd=str(self._launch.folder))
        # ACP does not say which are open elsewhere, so one that can be forked always is.
        forks = self._can.fork is not None
        found = (
            PastConversation(each.session_id, each.title or "", _time(each.updated_at), forks)
            for each in listed.sessions
        )
        return sorted(found, key=lambda each: -each.changed_at)

    async def _reopen(self, conversation: Conversation) -> Opened:
        self.id = conversation.id
        params = self._params(session_id=self.id)
        if conversation.folder not in (None, self._launch.folder):
            raise ConversationLostError  # OpenCode would fail every prompt, in a copy too
        try:
            if conversation.fork and self._can.fork is not None:
                copy = await self._connection.fork_session(**params)
                self.id = copy.session_id
                return copy
            if self._can.resume is not None:
                return await self._connection.resume_session(**params)
            if self._declared.load_session:
                return await self._connection.load_session(**params)
            raise ConversationLostError
        except RequestError as error:
            if error.code == AUTH_REQUIRED:
                raise
            raise ConversationLostError from error  # OpenCode gives no more telling code

    def _params(self, **params: Any) -> dict[str, Any]:
        launch, mcp = self._launch, self._declared.mcp_capabilities
        params |= {"cwd": str(launch.folder), "mcp_servers": []}
        if (tools := launch.tools) and mcp and mcp.http:
            bearer = schema.HttpHeader(name="Authorization", value=f"Bearer {tools.token}")
            server = schema.HttpMcpServer(
                type="http", name=tools.name, url=tools.url, headers=[bearer]
            )
            params["mcp_servers"] = [server]
        if launch.instructions and self.takes_instructions:
            text = schema.TextContentBlock(type="text", text=launch.instructions)
            params["system_prompt"] = schema.SystemPrompt(mode="append", content=[text])
        return params

    def _option(self, category: str) -> schema.SessionConfigOptionSelect | None:
        selects = (o for o in self._options if isinstance(o, schema.SessionConfigOptionSelect))
        return next((option for option in selects if option.category == category), None)

    async def _choose(self, category: str, value: str) -> bool:
        option = self._option(category)
        if option is None or value not in _choices(option):
            return False
        changed = await self._connection.set_config_option(option.id, self.id, value)
        self._options = changed.config_options
        return True


def _choices(option: schema.SessionConfigOptionSelect | None) -> Mapping[str, str]:
    """Their names, by value."""
    return {
        choice.value: choice.name
        for each in (option.options if option else ())
        for choice in (
            each.options if isinstance(each, schema.SessionConfigSelectGroup) else [each]
        )
    }


def _time(written: str | None) -> float:
    try:
        return datetime.fromisoformat(written or "").timestamp()
    except ValueError:
        return 0
