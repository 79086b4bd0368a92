"""Opens a session's thread in Codex: a new one, the one that it had, or a copy of that."""

from host_agent.harnesses.codex.messages import Message, Opened
from host_agent.harnesses.codex.server import AppServer, RefusedError
from host_agent.harnesses.codex.settings import ThreadSettings
from host_agent.harnesses.protocol import ConversationLostError, Launch

# Signs in a refusal to resume, where a fork still works.
BUSY = "active writer"  # as when a terminal has it open
OTHER_PROVIDER = "provider"  # a thread stays with the one that it began on


async def open_thread(
    server: AppServer, launch: Launch, settings: ThreadSettings, *, instructed: bool = False
) -> tuple[Opened, bool]:
    """Also returns whether it is a copy of one that turned out to be open elsewhere."""
    if launch.conversation is None:
        # Without `cwd`: naming the folder here makes Codex trust it, for good.
        return await server.call("thread/start", Opened, **settings.params), False
    where = {"threadId": launch.conversation.id, "cwd": str(launch.folder), "excludeTurns": True}
    try:
        opened, busy = await _reopen(server, settings.params | where, fork=launch.conversation.fork)
    except RefusedError as error:
        if any(sign in error.problem.detail for sign in ("rollout", "invalid session id")):
            raise ConversationLostError from error
        raise
    # A reopened thread ignores `developerInstructions` until it compacts.
    if settings.instructions and not instructed:
        content = [{"type": "input_text", "text": settings.instructions}]
        told = {"type": "message", "role": "developer", "content": content}
        await server.call("thread/inject_items", Message, threadId=opened.thread.id, items=[told])
    return opened, busy


async def _reopen(
    server: AppServer, params: dict[str, object], *, fork: bool
) -> tuple[Opened, bool]:
    refusal = ""
    if not fork:
        try:
            return await server.call("thread/resume", Opened, **params), False
        except RefusedError as error:
            refusal = error.problem.detail
            if BUSY not in refusal and OTHER_PROVIDER not in refusal:
                raise
    return await server.call("thread/fork", Opened, **params), BUSY in refusal
