"""What Codex needs in a confined session, and how all that it starts is sent into the sandbox.

It has no setting for a shell, so the host's hook rewrites each command. Other hooks and MCP servers
are defined anew for the thread.
"""

import json
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from host_agent.harnesses.codex import hook, relay
from host_agent.harnesses.codex.config import SYSTEM, HookDefinition, Table, hooks_in
from host_agent.harnesses.codex.messages import KnownHook
from host_agent.harnesses.project_files import (
    code_of,
    command_of,
    installation_of,
    strings,
    table,
)
from host_agent.harnesses.protocol import Sandbox, SandboxNeeds
from host_agent.policy.redaction import CREDENTIAL_NAME, LIKELY_CREDENTIAL
from host_agent.system.sandbox.supervisor.orders import KEEP

OPENAI = ("https://api.openai.com", "https://chatgpt.com", "https://auth.openai.com")
LOCAL_PROVIDERS = {"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}
URL_VARIABLE = re.compile(r"(OPENAI|CODEX)_\w*URL\w*")
MODEL_SECRET = re.compile(r"(OPENAI|CODEX)_\w*(KEY|TOKEN)|AWS_BEARER_\w+")
# In Codex's folder: what commands and hooks use, and what a terminal would obey later.
FOR_COMMANDS = ("skills", "plugins", "hooks")
OBEYED = (
    *("config.toml", "hooks.json", "environments.toml", ".env", "AGENTS.md", "AGENTS.override.md"),
    *("rules", "prompts", "agents", "hooks", "packages"),
)
# The shell that Codex starts sees its login, so that one reads no start-up file.
SETTINGS: Table = {"allow_login_shell": False, "features": {"shell_snapshot": False}}


def needs_of(
    settings: Table, own: Path, home: Path, program: Path, environment: Mapping[str, str]
) -> SandboxNeeds | None:
    """Blocks."""
    name = settings.get("model_provider", "openai")
    providers = {k: table(v) for k, v in table(settings.get("model_providers")).items()}
    provider = providers.get(name, {})
    in_keyring = settings.get("cli_auth_credentials_store") in ("keyring", "auto")
    logs_in = name == "openai" or provider.get("requires_openai_auth")
    if logs_in and in_keyring and not (own / "auth.json").exists():
        return None  # the keyring is out of reach
    if "auth" in provider or (own / "environments.toml").exists():
        return None  # so are a token's helper and other machines
    servers = list(map(table, table(settings.get("mcp_servers")).values()))
    urls = [*OPENAI, LOCAL_PROVIDERS.get(name), provider.get("base_url")]
    urls += (settings.get(key) for key in ("openai_base_url", "chatgpt_base_url"))
    urls += (url for variable, url in environment.items() if URL_VARIABLE.fullmatch(variable))
    urls += (server.get("url") for server in servers if server.get("enabled", True))
    urls += re.findall(r'"endpoint": "([^"]+)"', json.dumps(settings.get("otel"), default=str))
    secrets = [relay.VARIABLE, *filter(MODEL_SECRET.fullmatch, environment)]
    for each in (*providers.values(), *servers):
        secrets += strings([each.get("env_key"), each.get("bearer_token_env_var")])
        secrets += strings([*table(each.get("env_http_headers")).values()])
    login = [SYSTEM, *_linked(own)]
    login += (own / each for each in strings(settings.get("model_instructions_file")))
    if name == "amazon-bedrock":
        region = table(provider.get("aws")).get("region") or environment.get("AWS_REGION")
        urls += f"https://bedrock-mantle.{region}.api.aws", f"https://sts.{region}.amazonaws.com"
        login.append(home / ".aws")
    hooks = [str(each.handler.get("command")) for _, each in hooks_in(own)]
    started = [{"command": re.findall(r"[~\w./-]+", h.replace("$HOME", "~"))} for h in hooks]
    started += [*servers, {"command": settings.get("notify")}]
    return SandboxNeeds(
        endpoints=tuple(strings(urls)),
        readable=(
            *_installation(program),
            *map(Path, (sys.executable, sys.base_prefix, relay.__file__)),  # for the host's hook
            Path(sys.prefix, "pyvenv.cfg"),
            *(own / each for each in FOR_COMMANDS),
            home / ".agents",
            *(path for each in started for path in code_of(each, home)),
        ),
        settings=(*(own / each for each in OBEYED), *sorted(own.glob("*.config.toml"))),
        login=tuple(login),
        secrets=tuple(secrets),
    )


def _linked(own: Path) -> Iterator[Path]:
    """People keep these among their other dotfiles."""
    return (own / name for name in OBEYED if (own / name).is_symlink())


def _installation(program: Path) -> list[Path]:
    package = program.resolve().parent.parent
    return installation_of(program) + [package] * (package / "codex-package.json").exists()


class Wrapping:
    """Turns the model's command into one that runs in the sandbox, and back."""

    def __init__(self, sandbox: Sandbox, program: str) -> None:
        self._start = "exec", str(sandbox.shell), "-c"
        # Codex no longer recognises this command, and its own alias is in its folder.
        patch = f'{shlex.quote(program)} --codex-run-as-apply-patch "${{1-$(cat)}}"'
        self._patching = f"apply_patch() {{ {patch}; }}\n"

    def wrapped(self, command: str) -> str:
        return shlex.join([*self._start, self._patching * ("apply_patch" in command) + command])

    def unwrapped(self, script: str) -> str | None:
        """None if it would run beside Codex, where it could read the login."""
        try:
            command = shlex.split(script)[-1].removeprefix(self._patching)
        except (ValueError, IndexError):
            return None
        return command if self.wrapped(command) == script else None


def confined_hook(known: KnownHook, sandbox: Sandbox) -> HookDefinition:
    words = [str(sandbox.shell), "-c", known.command]
    if known.plugin_id:
        root = Path(known.source_path).parents[1]
        named = (f"{prefix}PLUGIN_ROOT={root}" for prefix in ("", "CLAUDE_"))
        words[-1] = f"export {shlex.join(named)}; {known.command}"
    if known.event_name == "preToolUse":
        words[:0] = hook.RELAY
    return known.definition(shlex.join(words))


def confined_programs(settings: Table, sandbox: Sandbox) -> Table:
    """The settings that start the MCP servers and the `notify` program behind the wrapper."""
    wrapper, servers = str(sandbox.wrapper), {}
    for name, server in table(settings.get("mcp_servers")).items():
        if command := command_of(server):
            kept = {KEEP: " ".join(names)} if (names := _variables_of(server)) else {}
            environment = table(server.get("env")) | kept
            servers[name] = {"command": wrapper, "args": command, "env": environment}
        elif helper := server.get("http_headers_helper"):
            servers[name] = {"http_headers_helper": shlex.join([str(sandbox.shell), "-c", helper])}
    notify = strings(settings.get("notify"))
    return {"mcp_servers": servers} | ({"notify": [wrapper, *notify]} if notify else {})


def is_contained(server: Table) -> bool:
    """Whether it runs in the sandbox, and has been given no credential."""
    words = command_of(server)
    named = any(map(CREDENTIAL_NAME.search, [*words, *_variables_of(server)]))
    values = " ".join([*words, *strings([*table(server.get("env")).values()])])
    return bool(words) and not named and not LIKELY_CREDENTIAL.search(values)


def _variables_of(server: Table) -> Sequence[str]:
    passed = [table(each).get("name", each) for each in server.get("env_vars") or ()]
    return [*table(server.get("env")), *strings(passed)]
