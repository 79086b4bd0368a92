"""What Pi needs in a confined session, as its settings read."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_agent.harnesses.confine import confining
from host_agent.harnesses.pi import project, settings
from host_agent.harnesses.project_files import code_of, command_of, strings, table
from host_agent.harnesses.protocol import Launch, SandboxNeeds

CODE = ("extensions", "skills", "prompts", "themes", "npm", "git", "bin")
OBEYED = ("settings.json", "models.json", "mcp.json", "trust.json", "keybindings.json")
URL_VARIABLES = ("AZURE_OPENAI_BASE_URL", "LLAMA_BASE_URL")
# Where a login is renewed. The models' own URLs are asked of Pi, once it runs.
LOGINS = {
    "anthropic": ("https://platform.claude.com",),
    "openai": ("https://auth.openai.com",),
    "openai-codex": ("https://auth.openai.com",),
    "github-copilot": ("https://api.github.com",),
    "google": ("https://oauth2.googleapis.com",),
    "kimi-coding": ("https://auth.kimi.com",),
    "meta": ("https://auth.meta.com",),
    "xai": ("https://auth.x.ai",),
}
# Without one of these, a provider logs in with a cloud profile, which the sandbox hides.
CLOUD_KEYS = {
    "amazon-bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID"),
    "google-vertex": ("GOOGLE_CLOUD_API_KEY",),
}


def needs(
    launch: Launch, provider: str, own: Path, home: Path, environment: Mapping[str, str]
) -> SandboxNeeds | None:
    """None where the key comes from a password manager or a cloud profile."""
    provider = provider or str(settings.read(own / "settings.json").get("defaultProvider", ""))
    logins = settings.read(own / "auth.json")
    custom = table(settings.read(own / "models.json").get("providers"))
    in_use = [each.get(provider) if provider else each for each in (logins, custom)]
    if '": "!' in json.dumps(in_use):
        return None
    keys = CLOUD_KEYS.get(provider)
    if keys and not table(logins.get(provider)).get("key") and not any(map(environment.get, keys)):
        return None
    signed_in = (name for name, login in logins.items() if table(login).get("type") == "oauth")
    prompts = (own / name for name in (*project.PROMPTS, *settings.CONTEXT_FILES))
    named = settings.resources(own, home, "extensions", "packages", "skills", "prompts")
    return SandboxNeeds(
        endpoints=(
            *filter(None, map(environment.get, URL_VARIABLES)),
            *(url for name in signed_in for url in LOGINS.get(name, ())),
            *(url for server in _servers(launch, own) for url in strings(server.get("url"))),
        ),
        readable=(
            *(own / name for name in CODE),
            home / ".agents" / "skills",
            *(path for path in named if not own.resolve().is_relative_to(path.resolve())),
            *(path for server in settings.servers(own).values() for path in code_of(server, home)),
            *project.readable(launch.folder),
        ),
        settings=(*(own / name for name in (*CODE, *OBEYED)), *prompts),
        secrets=tuple(re.findall(r"\$\{?([A-Za-z_]\w*)", json.dumps([logins, custom]))),
    )


def for_extension(launch: Launch, own: Path, home: Path) -> dict[str, object] | None:
    if launch.sandbox is None:
        return None
    servers = _servers(launch, own)
    started = (
        (
            [re.sub(r"^~(?=/|$)", lambda _: str(home), word) for word in command_of(it)],
            table(it.get("env")),
        )
        for it in servers
    )
    return confining(launch.sandbox, started)


def _servers(launch: Launch, own: Path) -> list[dict[str, Any]]:
    folders = [own, launch.folder / ".pi"] if launch.trust else [own]
    return [server for folder in folders for server in settings.servers(folder).values()]
