"""Opens a session's thread in Codex, set up so that the host's policy decides."""

from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.harnesses.codex import hook
from host_agent.harnesses.codex.messages import (
    Configured,
    Extensions,
    ListedModel,
    Message,
    Opened,
    Page,
)
from host_agent.harnesses.codex.routing import secret_for
from host_agent.harnesses.codex.server import AppServer, RefusedError
from host_agent.harnesses.protocol import (
    CALL_TIMEOUT_SECONDS,
    ConversationLostError,
    Launch,
    ToolServer,
)

WEB_SEARCH = "WebSearch"  # as rules name it, so that one rule also serves Claude Code
FEATURES = {
    "hooks": True,
    "default_mode_request_user_input": True,
    "unified_exec_tty": False,  # what is typed into a running command passes no hook
    "goals": False,  # they start turns that nobody asked for
    "skill_mcp_dependency_install": False,
}
FLAGS = (
    *(f"--config=features.{name}={str(on).lower()}" for name, on in FEATURES.items()),
    f"--config={hook.SETTING}",
)
# Codex's own sandbox would refuse what the owner has just allowed. The host brings its own.
GATING = {
    "approvalPolicy": "untrusted",
    "approvalsReviewer": "user",
    "sandbox": "danger-full-access",
}
# Signs in a refusal to resume, where a fork still works.
BUSY = "active writer"  # as when a terminal has it open
OTHER_PROVIDER = "provider"  # a thread stays with the one that it began on


async def open_thread(
    server: AppServer, launch: Launch, *, instructed: bool = False
) -> tuple[str, bool]:
    """Returns its id, and whether it is a copy of one that turned out to be open elsewhere."""
    settings = await _settings(server, launch)
    if launch.conversation is None:
        # Without `cwd`: naming the folder here makes Codex trust it, for good.
        return (await server.call("thread/start", Opened, **settings)).thread.id, False
    settings |= {
        "threadId": launch.conversation.id,
        "cwd": str(launch.folder),
        "excludeTurns": True,
    }
    try:
        thread, busy = await _reopen(server, settings, fork=launch.conversation.fork)
    except RefusedError as error:
        if any(sign in error.problem.detail for sign in ("rollout", "invalid session id")):
            raise ConversationLostError from error
        raise
    # A reopened thread ignores `developerInstructions` until it compacts.
    if launch.instructions and not instructed:
        content = [{"type": "input_text", "text": launch.instructions}]
        told = {"type": "message", "role": "developer", "content": content}
        await server.call("thread/inject_items", Message, threadId=thread, items=[told])
    return thread, busy


async def _reopen(
    server: AppServer, settings: dict[str, object], *, fork: bool
) -> tuple[str, bool]:
    refusal = ""
    if not fork:
        try:
            return (await server.call("thread/resume", Opened, **settings)).thread.id, False
        except RefusedError as error:
            refusal = error.problem.detail
            if BUSY not in refusal and OTHER_PROVIDER not in refusal:
                raise
    return (await server.call("thread/fork", Opened, **settings)).thread.id, BUSY in refusal


async def _settings(server: AppServer, launch: Launch) -> dict[str, object]:
    own = (await server.call("config/read", Configured, cwd=str(launch.folder))).config
    config = await _trust_in_hook(server, launch.folder)
    if WEB_SEARCH in launch.withheld:
        config["web_search"] = "disabled"
    if launch.effort:
        config["model_reasoning_effort"] = launch.effort
    if launch.tools:
        config[f"mcp_servers.{launch.tools.name}"] = _mcp_server(launch.tools)
    if launch.provider:
        config |= secret_for(launch.provider)
    instructions = f"{own.developer_instructions}\n\n{launch.instructions}".strip()
    return {
        **GATING,
        # Always named, or a resumed thread would keep the ones that it last had.
        "model": launch.model or own.model or await _default_model(server),
        "modelProvider": own.model_provider,
        "developerInstructions": instructions or None,
        "config": config,
    }


async def _trust_in_hook(server: AppServer, folder: Path) -> dict[str, object]:
    """Codex silently skips a hook whose hash it has not been told to trust."""
    listed = await server.call("hooks/list", Page[Extensions], cwds=[str(folder)])
    ours = {
        known.key: {"trusted_hash": known.current_hash, "enabled": True}
        for extensions in listed.data
        for known in extensions.hooks
        if known.command == hook.COMMAND
    }
    if not ours:
        raise ProblemError("codex_no_hooks")
    return {"hooks.state": ours}


async def _default_model(server: AppServer) -> str | None:
    offers = await server.call("model/list", Page[ListedModel])
    return next((offer.model for offer in offers.data if offer.is_default), None)


def _mcp_server(tools: ToolServer) -> dict[str, object]:
    return {
        "url": tools.url,
        "http_headers": {"Authorization": f"Bearer {tools.token}"},
        "required": True,  # or the first turn may start without it
        "omit_tools_from": ["deferred"],
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": CALL_TIMEOUT_SECONDS,  # a tool may wait for a person
    }
