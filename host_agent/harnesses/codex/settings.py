"""The settings that Codex gets on top of its own, so that the host's policy decides."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.harnesses.codex import hook, routing, sandbox
from host_agent.harnesses.codex.config import HookDefinition, Table, UserConfig, flag, merged
from host_agent.harnesses.codex.messages import (
    Configured,
    Extensions,
    KnownHook,
    ListedModel,
    Page,
)
from host_agent.harnesses.codex.project import Project
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.project_files import table
from host_agent.harnesses.protocol import CALL_TIMEOUT_SECONDS, Launch, ToolServer
from host_agent.harnesses.server_names import named_apart

WEB_SEARCH = "WebSearch"  # as rules name it, so that one rule also serves Claude Code
FEATURES = {
    "hooks": True,
    "default_mode_request_user_input": True,
    "unified_exec_tty": False,  # what is typed into a running command passes no hook
    "goals": False,  # they start turns that nobody asked for
    "skill_mcp_dependency_install": False,
    "unbounded_connection_retries": False,  # the host backs off, and says so
}
FLAGS = (
    *(flag(f"features.{name}", on) for name, on in FEATURES.items()),
    flag("suppress_unstable_features_warning", True),
    # Only one process can have a thread open, so between turns it is left free for a terminal.
    flag("thread_unload_delay_secs", 0),
    f"--config={hook.SETTING}",
)
# Codex's own sandbox would refuse what the owner has just allowed. The host brings its own.
GATING = {
    "approvalPolicy": "untrusted",
    "approvalsReviewer": "user",
    "sandbox": "danger-full-access",
}
KEYLESS = ("name", "base_url", "wire_api", "env_key", "requires_openai_auth")  # of a provider


@dataclass(frozen=True)
class ThreadSettings:
    params: Table  # to start or resume it with
    instructions: str  # the host's, and those of the project that Codex would drop
    ours: str  # the name of the host's MCP server
    contained: list[str]  # the servers that run in the sandbox, with no credential


def flags_for(launch: Launch, user: UserConfig) -> list[str]:
    """For the process. Anybody can read these, so what may be secret waits for the thread."""
    levels = Project(launch.folder, user.read(), user.folder).levels(trusted=bool(launch.trust))
    provider = routing.flags_for(launch.provider) if launch.provider else profile_flags(user)
    return [*provider, *FLAGS, *[flag("projects", levels)] * bool(levels)]


def profile_flags(user: UserConfig) -> list[str]:
    """Of a profile, only the provider: a thread's has to be the process's own."""
    profile = user.profile()
    if not (name := profile.get("model_provider")):
        return []
    provider = table(table(profile.get("model_providers")).get(name))
    fields = (flag(f"model_providers.{name}.{k}", provider[k]) for k in KEYLESS if k in provider)
    return [flag("model_provider", name), *fields]


async def settings_for(server: AppServer, launch: Launch, user: UserConfig) -> ThreadSettings:
    folder = str(launch.folder)
    project, added, dropped = await asyncio.to_thread(_unseen, launch, user)
    loaded = (await server.call("config/read", Configured, cwd=folder)).config
    listed = await server.call("hooks/list", Page[Extensions], cwds=[folder])
    hooks = [known for extensions in listed.data for known in extensions.hooks]
    own = merged(loaded, added)
    servers = table(own.get("mcp_servers"))
    tools = named_apart(launch, servers).tools
    layers = [added, {"features": FEATURES, "hooks": _hooks(hooks, launch, project)}]
    if launch.sandbox:
        layers += sandbox.SETTINGS, sandbox.confined_programs(own, launch.sandbox)
    if WEB_SEARCH in launch.withheld:
        layers.append({"web_search": "disabled"})
    if launch.effort:
        layers.append({"model_reasoning_effort": launch.effort})
    if tools:
        layers.append({"mcp_servers": {tools.name: _mcp_server(tools)}})
    if launch.provider:
        layers.append(routing.settings_for(launch.provider))
    instructions = _joined(dropped, launch.instructions)
    params = {
        **GATING,
        # Always named, or a resumed thread would keep the ones that it last had.
        "model": launch.model or own.get("model") or await _default_model(server),
        "modelProvider": loaded.get("model_provider") or "openai",
        "developerInstructions": _joined(own.get("developer_instructions"), instructions) or None,
        "config": merged(*layers),
    }
    contained = [name for name in servers if launch.sandbox and sandbox.is_contained(servers[name])]
    return ThreadSettings(params, instructions, tools.name if tools else "", contained)


def _unseen(launch: Launch, user: UserConfig) -> tuple[Project, Table, str]:
    """The settings and instructions that a terminal would have, but `app-server` does not load.

    The owner's `--config` is among them, since a thread's table replaces a flag's.
    """
    project = Project(launch.folder, user.read(), user.folder)
    profile = user.profile()
    if launch.trust:
        added, dropped = _without(profile, project.settings()), ""
    else:
        added, dropped = (
            merged(profile, project.harmless_settings()),
            project.dropped_instructions(),
        )
    added = merged(added, *user.overrides())
    if file := profile.get("model_instructions_file"):
        added["model_instructions_file"] = str(user.folder / Path(file).expanduser())
    return project, {k: v for k, v in added.items() if k not in ("hooks", "projects")}, dropped


def _without(lower: Table, upper: Table) -> Table:
    """What still counts of a layer, under another."""
    return {
        key: _without(value, table(upper.get(key))) if isinstance(value, dict) else value
        for key, value in lower.items()
        if isinstance(value, dict) or key not in upper
    }


def _hooks(listed: list[KnownHook], launch: Launch, project: Project) -> Table:
    """Codex silently skips a hook whose hash it has not been told to trust."""
    ours = next((known for known in listed if known.command == hook.COMMAND), None)
    if not ours:
        raise ProblemError("codex_no_hooks")
    state: Table = {ours.key: {"trusted_hash": ours.current_hash, "enabled": True}}
    groups: dict[str, list[Table]] = {"PreToolUse": [ours.definition(ours.command).group]}

    def define(new: HookDefinition) -> None:
        if ours.definition(ours.command).hash != ours.current_hash:  # it has changed its ways
            raise ProblemError("codex_no_hooks")
        siblings = groups.setdefault(new.event, [])
        state[new.key(ours.source_path, len(siblings), 0)] = {"trusted_hash": new.hash}
        siblings.append(new.group)

    for known in listed:
        if known is ours or known.is_managed or not known.enabled:
            continue
        if known.source == "project":
            runs = bool(launch.trust) and project.holds(known.source_path)
        else:
            runs = known.trust_status == "trusted"
        if runs and launch.sandbox and known.command:
            define(sandbox.confined_hook(known, launch.sandbox))
            runs = False
        state.setdefault(known.key, {"trusted_hash": known.current_hash, "enabled": runs})
    return {**groups, "state": state}


async def _default_model(server: AppServer) -> str | None:
    offers = await server.call("model/list", Page[ListedModel])
    return next((offer.model for offer in offers.data if offer.is_default), None)


def _mcp_server(tools: ToolServer) -> Table:
    return {
        "url": tools.url,
        "http_headers": {"Authorization": f"Bearer {tools.token}"},
        "required": True,  # or the first turn may start without it
        "omit_tools_from": ["deferred"],
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": CALL_TIMEOUT_SECONDS,  # a tool may wait for a person
    }


def _joined(*paragraphs: str | None) -> str:
    return "\n\n".join(filter(None, paragraphs))
