"""The tool by which an agent hands the chat a file."""

from pydantic import BaseModel

from host_agent.api.events import FileSent
from host_agent.features.files.project_files import ProjectFiles
from host_agent.policy.judgement import Sending
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, ToolError, conclude, require_permission, tool

LONGEST_CAPTION = 1000


class SendFile(BaseModel):
    path: str
    caption: str = ""


def send_file_tool(store: Store, files: ProjectFiles) -> AnyTool:
    async def send_file(caller: Caller, asked: SendFile) -> str:
        """Send a file or image to the user's chat. It must be in the project, and under 50 MB."""
        found = files.locate(caller.folder, asked.path)
        if found.is_dir():
            raise ToolError("That is a folder. Send one file, or an archive.")
        reading = Sending(kind="read", tool="send_file", target=str(caller.folder / asked.path))
        await require_permission(caller, reading)
        file = await files.pack(files.locate(caller.folder, str(found)))
        sent = FileSent(file=file, caption=asked.caption[:LONGEST_CAPTION])
        return await store.run(_send, caller, sent)

    return tool(send_file, atomic=True)


def _send(tx: Transaction, caller: Caller, sent: FileSent) -> str:
    turns.note(tx, caller.observed.turn, sent)
    return conclude(tx, caller, f"Sent {sent.file.name}.")
