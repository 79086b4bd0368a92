"""What OpenCode needs in a confined session, as its settings read."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from host_agent.harnesses.acp.opencode import settings
from host_agent.harnesses.project_files import code_of, strings, table
from host_agent.harnesses.protocol import SandboxNeeds

CATALOGUE = "https://models.opencode.ai"
# Its catalogue has the URL of most providers, but not of these, nor where a login is renewed.
PROVIDERS = {
    "opencode": ("https://opencode.ai",),
    "anthropic": ("https://api.anthropic.com",),
    "openai": ("https://api.openai.com", "https://auth.openai.com", "https://chatgpt.com"),
    "google": ("https://generativelanguage.googleapis.com",),
    "github-copilot": ("https://api.githubcopilot.com", "https://api.github.com"),
    "groq": ("https://api.groq.com",),
    "mistral": ("https://api.mistral.ai",),
    "xai": ("https://api.x.ai",),
}
CLOUD_PROFILES = ("amazon-bedrock/", "google-vertex")
SECRETS = (settings.INLINE_SETTINGS, "OPENCODE_AUTH_CONTENT")
FILES = re.compile(r"\{file:([^}]+)\}")  # whose text stands in a setting, such as a key
IGNORED = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"


@dataclass(frozen=True)
class Places:
    home: Path
    data: Path
    cache: Path
    settings: tuple[Path, ...]  # folders, and perhaps a file


def needs(model: str, places: Places, environment: Mapping[str, str]) -> SandboxNeeds | None:
    """None where it logs in with a cloud profile, which the sandbox hides."""
    own = _users_settings(places, environment)
    if (model or str(own.get("model"))).startswith(CLOUD_PROFILES):
        return None
    options = [table(table(each).get("options")) for each in table(own.get("provider")).values()]
    keys = json.dumps([[each.get("apiKey"), each.get("headers")] for each in options])
    named = strings(own.get("instructions")) + strings(table(own.get("skills")).get("paths"))
    named += (spec.removeprefix("file://") for spec in strings(own.get("plugin")))
    home = places.home
    return SandboxNeeds(
        endpoints=(
            environment.get("OPENCODE_MODELS_URL") or CATALOGUE,
            *(name for name in _logins(places) if "://" in name),  # these serve settings too
        ),
        readable=(
            *(folder / name for folder in places.settings for name in ("skill", "skills")),
            *(home / name for name in (".claude/CLAUDE.md", ".claude/skills", ".agents/skills")),
            *(places.cache / name for name in ("bin", "packages")),
            *(path for written in named for path in _matches(written, home)),
            *(path for it in table(own.get("mcp")).values() for path in code_of(table(it), home)),
        ),
        settings=places.settings,
        login=tuple(path for it in FILES.findall(json.dumps(own)) for path in _matches(it, home)),
        secrets=(*SECRETS, *re.findall(r"\{env:([^}]+)\}", keys)),
    )


def urls(resolved: Mapping[str, Any], places: Places, environment: Mapping[str, str]) -> set[str]:
    """Of the providers that it is set up for, its remote MCP servers and its instructions."""
    catalogue = _read_json(places.cache / "models.json")
    custom = table(resolved.get("provider"))
    chosen = (str(resolved.get(name)).partition("/")[0] for name in ("model", "small_model"))
    names = {"opencode", *custom, *_logins(places), *chosen}
    for name in {*catalogue, *PROVIDERS}:
        variables = strings(table(catalogue.get(name)).get("env")) or [f"{name.upper()}_API_KEY"]
        names |= {name} if any(map(environment.get, variables)) else set()
    found = strings(resolved.get("instructions"))
    for name in names.intersection(resolved.get("enabled_providers") or names):
        own = table(custom.get(name))
        given = strings(table(own.get("options")).get("baseURL") or own.get("api"))
        found += given or [
            *PROVIDERS.get(name, ()),
            *strings(table(catalogue.get(name)).get("api")),
        ]
        found += strings(environment.get(f"{name.upper()}_BASE_URL"))
    for server in map(table, table(resolved.get("mcp")).values()):
        found += strings(server.get("url")) if server.get("enabled", True) else ()
    return {url for url in found if url.startswith(("http://", "https://")) and "${" not in url}


def prepare(folders: Iterable[Path]) -> None:
    """It writes this file to each folder of settings, and fails where that is frozen."""
    for folder in folders:
        with suppress(OSError), (folder / ".gitignore").open("x") as file:
            file.write(IGNORED)


def _users_settings(places: Places, environment: Mapping[str, str]) -> dict[str, Any]:
    files = (
        place if place.is_file() else place / name
        for place in places.settings
        for name in ("config.json", *settings.NAMES)
    )
    tables = *map(settings.read, dict.fromkeys(files)), settings.inline_in(environment)
    return dict(reduce(settings.merged, tables))


def _matches(written: str, home: Path) -> Iterator[Path]:
    if written.startswith(("/", "~/")):
        path = home / written.removeprefix("~/")
        yield from path.parent.glob(path.name) if "*" in path.name else [path]


def _logins(places: Places) -> dict[str, Any]:
    return _read_json(places.data / "auth.json")


def _read_json(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return table(json.loads(file.read_bytes()))
    return {}
