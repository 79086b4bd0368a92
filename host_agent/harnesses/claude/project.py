"""What a project's files give Claude Code to run or to permit. All of it blocks."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from host_agent.harnesses.claude.definitions import (
    Definition,
    definitions_in,
    files_in,
    nested_folders,
    text_of,
)
from host_agent.harnesses.claude.restrictions import allowing
from host_agent.harnesses.claude.settings import (
    Table,
    UserFiles,
    command_of,
    hooks_in,
    listed,
    parse_table,
    read_table,
    words_in,
)
from host_agent.harnesses.project_files import SCRIPTS, digest, table
from host_agent.harnesses.restrictions import settings_folders
from host_agent.harnesses.trust import Item, ProjectConfig

# Settings that neither run nor permit anything. Any other, known or not, needs trust.
PREFERENCES = frozenset(
    {"model", "effortLevel", "alwaysThinkingEnabled", "language", "outputStyle", "attribution"}
    | {"includeCoAuthoredBy", "includeGitInstructions", "claudeMdExcludes", "respectGitignore"}
)
# These count only in a terminal, or only choose among servers that are listed anyway.
IDLE = re.compile(
    r"\$schema|\$?comment|//.*|statusLine|fileSuggestion|spinner\w+|theme|companyAnnouncements"
    r"|(en|dis)abledMcpjsonServers|enableAllProjectMcpServers"
)
# The host applies the first two itself, and sets the mode.
IDLE_PERMISSIONS = ("deny", "ask", "defaultMode", "disableBypassPermissionsMode", "disableAutoMode")
SETTINGS = ("settings.json", "settings.local.json")
PROJECT_VARIABLE = re.compile(r"\$\{?CLAUDE_PROJECT_DIR\}?/")
STARTED = re.compile(r"""\b(?:command|url|args)["']?: *(.+)""")
HOST = re.compile(r"\w+://(?:[^/]*@)?([^/?#]+)")
GUARDED = re.compile(
    r"^plugin (?!skills/)|^(hook|server) subagent |^(server|setting) .*(Helper|Refresh|Export)"
)
NOUNS = {"skills": "skill", "commands": "command", "agents": "subagent"}


class Project:
    """One reading of a session's folder. A worktree has its main checkout's files as well."""

    def __init__(self, folder: Path, user: UserFiles) -> None:
        self.folder = folder.resolve()
        self._user = user
        self._pairs = settings_folders(folder)
        self.places = [place for place, _ in self._pairs]
        # The session's folder, and then the same in the main checkout.
        self.checkouts = [place for place, subject in self._pairs if subject == self.folder]
        self._in_git = (self.places[0] / ".git").exists()

    def config(self) -> ProjectConfig:
        return ProjectConfig(self.items, self._is_trusted())

    @cached_property
    def items(self) -> list[Item]:
        found = [item for file, here in self._files for item in self._settings_items(file, here)]
        for file in self._server_files:
            if parse_table(text := text_of(file)) is None:
                found.append(Item("server", f"{file.name} (not valid JSON)", text))
        for name, server in self.servers:
            content = _json(server) + self._scripts(command_of(table(server)))
            found.append(Item("server", f"{name}: {_server_line(table(server))}", content))
        for each in self.definitions:
            found += self._header_items(each)
        return list(dict.fromkeys([*found, *map(_plugin, self.plugins)]))

    @cached_property
    def plugins(self) -> list[Path]:
        """The folders of those that are kept among its skills."""
        manifests = (sorted(each.glob("skills/*/.claude-plugin")) for each in self._config_folders)
        return [manifest.parent for each in manifests for manifest in each]

    @cached_property
    def definitions(self) -> list[Definition]:
        """Of two with one name, the first counts."""
        return list(definitions_in(self._config_folders))

    @cached_property
    def settings(self) -> list[Table]:
        """Of two values, the later counts."""
        return [read_table(file) for file, here in self._files if here]

    @cached_property
    def servers(self) -> list[tuple[str, Any]]:
        off = self._chosen("disabledMcpjsonServers")
        tables = (table(read_table(file).get("mcpServers")) for file in self._server_files)
        return [(name, it) for each in tables for name, it in each.items() if name not in off]

    @cached_property
    def records(self) -> list[Table]:
        """What Claude Code has noted about the project at the desk."""
        projects = table(read_table(self._user.state).get("projects"))
        return [table(projects.get(place.as_posix())) for place in self._upwards]

    @property
    def needs_attesting(self) -> bool:
        """Whether it has what Claude Code runs only in a folder that its own record trusts."""
        return any(
            GUARDED.search(f"{item.kind} {item.shown} {item.content}") for item in self.items
        )

    def _is_trusted(self) -> bool:
        """A terminal asks about the folder, and then about each of its servers."""
        key = "enabledMcpjsonServers"
        enabled = self._chosen(key) + [it for each in self.records for it in listed(each.get(key))]
        every = True in self._chosen("enableAllProjectMcpServers")
        approved = every or all(name in enabled for name, _ in self.servers)
        return approved and any(each.get("hasTrustDialogAccepted") for each in self.records)

    def _chosen(self, key: str) -> list[Any]:
        """Only from the files that Claude Code is sure to read in this folder."""
        files = [self.folder / ".claude" / name for name in SETTINGS]
        files += (top / ".claude" / SETTINGS[1] for top in self.places if (top / ".git").is_dir())
        tables = (self._user.settings(), *map(read_table, files))
        return [value for each in tables for value in listed(each.get(key))]

    @cached_property
    def _upwards(self) -> list[Path]:
        """From the folder to the top of its repository, or to the root if it is in none."""
        if not self._in_git:
            return [self.folder, *self.folder.parents]
        own = [place for place, subject in self._pairs if place == subject]
        return [*reversed(own), *(place for place in reversed(self.places) if place not in own)]

    @cached_property
    def _config_folders(self) -> list[Path]:
        folders = [*(place / ".claude" for place in self._upwards), *nested_folders(self.folder)]
        theirs = self._user.folder.resolve(), self._user.home.resolve() / ".claude"
        return [folder for folder in folders if folder not in theirs]

    @cached_property
    def _files(self) -> list[tuple[Path, bool]]:
        """Each settings file, and whether it speaks of the session's folder."""
        users = self._user.folder.resolve() / "settings.json"
        pairs = sorted(self._pairs, key=lambda pair: pair[0] == pair[1])
        found = (
            (place / ".claude" / name, subject == self.folder)
            for name in SETTINGS
            for place, subject in pairs
        )
        return [(file, here) for file, here in found if file != users]

    @property
    def _server_files(self) -> list[Path]:
        return [
            place / ".mcp.json" for place in dict.fromkeys([*self.places, *self.folder.parents])
        ]

    def _settings_items(self, file: Path, here: bool) -> Iterator[Item]:
        for key, value in (settings := read_table(file)).items():
            if key in PREFERENCES or IDLE.fullmatch(key):
                continue
            match key, value:
                case "hooks", dict():
                    yield from (self._hook(*each) for each in hooks_in(settings))
                case "env", dict():
                    yield from (_variable(name, str(it)) for name, it in value.items())
                case "enabledPlugins", dict():
                    yield from (Item("plugin", name, _json(on)) for name, on in value.items() if on)
                case "permissions", dict():
                    for rule in map(str, listed(value.get("allow"))):
                        yield Item("allow", rule, rules=allowing(rule, relative=here))
                    for name in sorted(value.keys() - {"allow", *IDLE_PERMISSIONS}):
                        yield from [_setting(name, value[name])] * bool(value[name])
                case _:
                    yield _setting(key, value)

    def _hook(self, event: str, matcher: str, hook: Any) -> Item:
        command = command_of(table(hook))
        what = command or table(hook).get("prompt") or table(hook).get("type")
        when = f"{event} ({matcher})" if matcher.strip("*") else event
        return Item("hook", f"{when}: {what}", _json(hook) + self._scripts(command))

    def _header_items(self, definition: Definition) -> Iterator[Item]:
        for entry in definition.running if definition.kind in NOUNS else ():
            what = "; ".join(STARTED.findall(entry)) or " ".join(entry.split())
            shown = f"{NOUNS[definition.kind]} {definition.name}: {what}"
            content = entry + self._scripts(what)
            yield Item("server" if entry.startswith("mcpServers") else "hook", shown, content)

    def _scripts(self, command: str) -> str:
        """A digest of the project's scripts that it names, since a change to one is a change."""
        digests = []
        for word in words_in(PROJECT_VARIABLE.sub("", command)):
            files = [] if Path(word).is_absolute() else [top / word for top in self.checkouts]
            file = next((each for each in files if os.access(each, os.F_OK)), None)
            if (
                file
                and file.is_file()
                and (file.suffix in SCRIPTS or ".claude" in Path(word).parts)
            ):
                digests.append(digest(file))
        return "".join(digests)


def _variable(name: str, value: str) -> Item:
    """Where an address leads is shown, since the model's key may be sent there."""
    host = HOST.match(value) if name.upper().endswith(("BASE_URL", "PROXY")) else None
    return Item("env", f"{name} ({host[1]})" if host else name, value)


def _setting(key: str, value: Any) -> Item:
    """Of a table, which may hold keys, only the names."""
    shown = ", ".join(value) if isinstance(value, dict) else value
    return Item(
        "setting", f"{key}: {shown if isinstance(shown, str) else _json(shown)}", _json(value)
    )


def _server_line(server: Table) -> str:
    names = [*table(server.get("env")), *table(server.get("headers"))]
    more = [*names, *filter(None, [str(server.get("headersHelper") or "")])]
    return command_of(server) + (f" ({', '.join(more)})" if more else "")


def _plugin(folder: Path) -> Item:
    code = (file for file in files_in(folder) if file.suffix in (".json", *SCRIPTS))
    return Item("plugin", f"skills/{folder.name}", "".join(map(digest, code)))


def _json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)
