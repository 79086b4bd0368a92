"""A project's own `.codex/` folders: what in them needs trust, and what loads without. Blocks."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from host_agent.harnesses.codex import restrictions
from host_agent.harnesses.codex.config import HOOK_FILES, Table, hooks_in, merged, read_config
from host_agent.harnesses.project_files import (
    SCRIPTS,
    digest,
    server_item,
    setting_item,
    strings,
    table,
    without_credentials,
)
from host_agent.harnesses.restrictions import settings_folders
from host_agent.harnesses.trust import Item, ProjectConfig

# These only instruct the model, or choose it. Any key that is not named here needs trust.
GUIDANCE = re.compile(
    r"model|review_model|personality|(developer_)?instructions|compact_prompt|project_doc_max_bytes"
    r"|(model|plan_mode)_(reasoning_\w+|verbosity|context_window|auto_compact_\w+)"
    r"|tool_output_token_limit|name|description|nickname_candidates"
)
# These have no effect: the host sets them itself, or Codex takes them only from the user.
IGNORED = re.compile(
    r"approval_policy|approvals_reviewer|sandbox_mode|sandbox_workspace_write|tui|notify|otel"
    r"|profiles?|model_providers?|(openai|chatgpt)_base_url|projects"
)
INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md")
LONGEST_INSTRUCTIONS = 32 * 1024  # bytes, as in Codex


class Project:
    def __init__(self, folder: Path, user: Table, own_folder: Path) -> None:
        pairs = settings_folders(folder)
        self._user = user
        self._places = [place for place, spoken_of in pairs if place == spoken_of]
        self._top = self._places[0]
        self._desk = next(place for place, spoken_of in pairs[::-1] if spoken_of == self._top)
        # In a worktree, Codex takes the hooks from the main checkout.
        self._hook_places = [place for place, _ in pairs if place / ".codex" != own_folder]
        self._folders = [
            place / ".codex"
            for place in self._places
            if (place / ".codex").is_dir() and place in self._hook_places
        ]

    def config(self) -> ProjectConfig:
        hooks = list(self._hooks())
        items = dict.fromkeys([*hooks, *(i for top in self._folders for i in self._items(top))])
        # At the desk, Codex asks about each hook as well as about the folder.
        trusted = all(self._level(top.parent) == "trusted" for top in self._folders)
        return ProjectConfig(list(items), trusted and all(hook.trusted for hook in hooks))

    def levels(self, *, trusted: bool) -> Table:
        """What to override of the user's record of trust, for one process."""
        if trusted:
            marked = [p for p in self._places if self._level(p) == "untrusted"]
            places = [*marked, *(top.parent for top in self._folders)]
        else:
            places = [top.parent for top in self._folders if self._level(top.parent) == "trusted"]
        level = "trusted" if trusted else "untrusted"
        return {str(place): {"trust_level": level} for place in places}

    def holds(self, hooks_file: str) -> bool:
        return Path(hooks_file).parent.parent in self._hook_places

    def instruction_files(self) -> list[Path]:
        """Any that it may read."""
        names = {*_instruction_names(self._user), *_instruction_names(self.settings())}
        return [place / name for place in self._places for name in sorted(names)]

    def hook_files_elsewhere(self) -> list[Path]:
        others = [place / ".codex" for place in self._hook_places if place not in self._places]
        files = (top / name for top in others for name in HOOK_FILES)
        return [file for file in files if file.resolve().is_relative_to(self._desk)]

    def settings(self) -> Table:
        return merged(*(read_config(top / "config.toml") for top in self._folders))

    def harmless_settings(self) -> Table:
        """Its instructions and restrictions, which Codex drops with the rest unless it trusts."""
        layers = [self._harmless(top, read_config(top / "config.toml")) for top in self._folders]
        for top in self._folders:
            roles = {
                read_config(file).get("name", file.stem): {"config_file": str(file)}
                for file in self._roles(top)
                if not self._needing_trust(top, read_config(file))
            }
            layers += [{"agents": roles}] * bool(roles)
        return merged(*layers)

    def dropped_instructions(self) -> str:
        """Where a folder is marked as untrusted, Codex does not even read `AGENTS.md`."""
        here = self._places[-1]
        marked = self.levels(trusted=False)
        if not ({str(here), str(self._top)} & set(marked) or self._level(here) == "untrusted"):
            return ""
        names = _instruction_names(merged(self._user, self.harmless_settings()))
        texts = []
        for place in self._places:
            if file := next((place / name for name in names if self._has(place / name)), None):
                with file.open("rb") as opened:
                    text = opened.read(LONGEST_INSTRUCTIONS).decode("utf-8-sig", "replace")
                texts.append(f"# Instructions for {place}\n\n{text}")
        return "\n\n".join(texts)

    def _level(self, place: Path) -> object:
        records = table(self._user.get("projects"))
        found = (table(records.get(str(each))) for each in (place, self._top, self._desk))
        return next((each["trust_level"] for each in found if "trust_level" in each), None)

    def _has(self, file: Path) -> bool:
        return file.is_file() and Path(os.path.realpath(file)).is_relative_to(self._top)

    def _hooks(self) -> Iterator[Item]:
        approved = table(table(self._user.get("hooks")).get("state"))
        seen = set()
        for place in reversed(self._hook_places):  # the main checkout's first, which are recorded
            for key, hook in hooks_in(place / ".codex"):
                if hook.hash not in seen:
                    seen.add(hook.hash)
                    command = str(hook.handler.get("command") or json.dumps(hook.handler))
                    yield Item(
                        "hook",
                        f"{hook.event}: {command}",
                        hook.hash + self._scripts(command),
                        trusted=table(approved.get(key)).get("trusted_hash") == hook.hash,
                    )

    def _scripts(self, command: str) -> str:
        """A digest of the project's scripts that it names, since a change to one is a change."""
        words = [word.lstrip("/") for word in re.findall(r"[\w./-]+", command)]
        named = [word for word in words if word.endswith(SCRIPTS) or word.startswith(".codex/")]
        files = (place / word for place in self._places for word in named)
        return "".join(digest(file) for file in files if self._has(file))

    def _items(self, top: Path) -> Iterator[Item]:
        place = top.parent.relative_to(self._top)
        for key, value in self._needing_trust(top, read_config(top / "config.toml")).items():
            if key == "mcp_servers":
                for name, server in table(value).items():
                    yield server_item(name, _plain(table(server)), self._places[-1])
            elif key == "shell_environment_policy" and set(table(value)) == {"set"}:
                for name, content in table(value["set"]).items():
                    yield Item("env", name, str(content))
            elif key != "hooks":
                yield _setting(key, value)
        for file in self._roles(top):
            for key, value in self._needing_trust(top, read_config(file)).items():
                yield _setting(f"{place / '.codex' / file.relative_to(top)}: {key}", value)
        for written, rules in restrictions.allowed_in(top):
            yield Item("allow", written, rules=rules)

    def _roles(self, top: Path) -> list[Path]:
        return list(filter(self._has, sorted(top.glob("agents/**/*.toml"))))

    def _needing_trust(self, top: Path, settings: Table) -> Table:
        harmless, rest = self._harmless(top, settings), {}
        for key, value in settings.items():
            if isinstance(value, dict) and key in harmless:
                if more := {name: it for name, it in value.items() if name not in harmless[key]}:
                    rest[key] = more
            elif key not in harmless and not IGNORED.fullmatch(key):
                rest[key] = value
        return rest

    def _harmless(self, top: Path, settings: Table) -> Table:
        found = {key: self._harmless_part(top, key, value) for key, value in settings.items()}
        return {key: value for key, value in found.items() if value not in (None, {})}

    def _harmless_part(self, top: Path, key: str, value: Any) -> Any:
        own = table(self._user.get(key))
        match key, value:
            case _ if GUIDANCE.fullmatch(key):
                return value
            case ("web_search", "disabled") | ("allow_login_shell", False):
                return value
            case "model_instructions_file", str() if self._has(top / value):
                return str(top / value)
            case "project_doc_fallback_filenames", list() if "/" not in str(value):
                return value if all(name.endswith(".md") for name in strings(value)) else None
            case "features", dict():
                return {
                    name: on for name, on in value.items() if on is False and "hook" not in name
                }
            case "agents", dict():
                return {name: limit for name, limit in value.items() if isinstance(limit, int)}
            case "mcp_servers", dict():  # one of the user's, switched off or with fewer tools
                return {
                    name: _narrowed(table(own[name]), server, "disabled_tools")
                    for name, server in value.items()
                    if name in own and _only_narrows(table(server))
                }
            case "shell_environment_policy", {"exclude": list(names)}:
                return _narrowed(own, {"exclude": names}, "exclude")
        return None


def _instruction_names(settings: Table) -> list[str]:
    return [*INSTRUCTION_FILES, *strings(settings.get("project_doc_fallback_filenames"))]


def _only_narrows(server: Table) -> bool:
    return set(server) <= {"enabled", "disabled_tools"} and not server.get("enabled")


def _narrowed(users: Table, projects: Table, key: str) -> Table:
    """A list replaces the user's, which must not shorten it."""
    both = strings(users.get(key)) + strings(projects.get(key))
    return projects | ({key: both} if both else {})


def _setting(name: str, value: object) -> Item:
    if isinstance(value, dict | list):
        return setting_item(name, _plain(value))
    return Item("setting", f"{name}: {without_credentials(str(value))}", str(value))


def _plain(value: Any) -> Any:
    """TOML has dates, and JSON has not."""
    return json.loads(json.dumps(value, default=str))
