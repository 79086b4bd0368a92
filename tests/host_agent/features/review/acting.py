"""A puppet's tool calls, reported and permitted as a harness does it."""

import uuid
from contextlib import asynccontextmanager

from host_agent.api.values import Action
from host_agent.harnesses.protocol import ToolCall, ToolResult


@asynccontextmanager
async def calling(played, action, summary, arguments, *, ok=True):
    call = uuid.uuid4().hex
    await played.turn.report(ToolCall(call, action.tool, summary, arguments))
    assert await played.turn.permit(action) is None
    yield
    await played.turn.report(ToolResult(call, ok, ""))


def running(played, command, **more):
    action = Action(kind="command", tool="Bash", target=str(played.launch.folder), detail=command)
    return calling(played, action, command, {"command": command, **more})


async def edit(played, path, text):
    action = Action(kind="edit", tool="Write", target=str(played.launch.folder / path))
    async with calling(played, action, path, {"path": path}):
        played.tree.write({path: text})


@asynccontextmanager
async def playing(crew, **fields):
    """A turn. Afterwards it has its `key` and how it `ended`."""
    key, played = await crew.rig.prompt("Go on", **fields), await crew.turn("lead")
    yield played
    played.end("Done")
    played.key, played.ended = key, await crew.rig.ended(key)
