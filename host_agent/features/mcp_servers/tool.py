"""An attached server's tool as an agent gets it: gated, redacted, and with its images in chat."""

import base64
import mimetypes
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mcp import types

from host_agent.api.events import FileSent, Noticed
from host_agent.api.values import Action, Problem
from host_agent.features.mcp_servers.connection import Connection, ServerError
from host_agent.features.mcp_servers.names import ruled_name
from host_agent.harnesses.actions import in_full
from host_agent.link.outgoing_files import LARGEST_FILE, OutgoingFiles
from host_agent.policy.sandbox import Contained
from host_agent.store import turns
from host_agent.store.transaction import Store
from host_agent.tools.callers import Caller
from host_agent.tools.tool import ToolError, require_permission

MOST_IMAGES = 10  # of one result, in chat


@dataclass(frozen=True)
class AttachedTool:
    server: str
    described: types.Tool
    connection: Connection
    store: Store
    outgoing_files: OutgoingFiles

    async def call(self, caller: Caller, arguments: Mapping[str, Any]) -> types.CallToolResult:
        name = ruled_name(self.server, self.described.name)
        shape = Contained if self.connection.contained else Action
        await require_permission(caller, shape(kind="tool", tool=name, detail=in_full(arguments)))
        try:
            result = await self.connection.call(self.described.name, arguments)
        except ServerError as error:
            lost = Problem(code="mcp_lost", values={"server": self.server}, detail=str(error))
            await self.store.run(turns.note, caller.observed.turn, Noticed(problem=lost))
            why = self.store.redactor.text(str(error))
            advice = "This call may or may not have run. The next one connects again."
            raise ToolError(f"The server was lost. {advice}\n{why}") from error
        images = [each for each in result.content if isinstance(each, types.ImageContent)]
        for image in images[:MOST_IMAGES]:
            await self._show(caller, image)
        told = result.model_dump(mode="json", include={"content", "structured_content", "is_error"})
        return types.CallToolResult.model_validate(self.store.redactor.value(told))

    async def _show(self, caller: Caller, image: types.ImageContent) -> None:
        try:
            data = base64.b64decode(image.data)
        except ValueError as error:
            raise ToolError("The call ran, but the server's image is not base64.") from error
        if 0 < len(data) <= LARGEST_FILE:
            name = self.server + (mimetypes.guess_extension(image.mime_type) or "")
            file = await self.outgoing_files.pack(name, image.mime_type, data)
            await self.store.run(turns.note, caller.observed.turn, FileSent(file=file))
