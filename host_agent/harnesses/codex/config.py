"""Codex's settings files, as far as the host has to read them itself. All of it blocks."""

import hashlib
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from host_agent.errors import ProblemError
from host_agent.harnesses.project_files import table
from host_agent.harnesses.restrictions import read_settings

Table = dict[str, Any]

SYSTEM = Path("/etc/codex")
HOOK_FILES: dict[str, Callable[[str], object]] = {
    "config.toml": tomllib.loads,
    "hooks.json": json.loads,
}
HOOK_SECONDS = 600  # unless a hook names its own limit
HOOK_SECONDS_AT_END = 1


def read_config(file: Path) -> Table:
    return read_settings(file, tomllib.loads) or {}


def merged(*layers: Table) -> Table:
    """As Codex does it: tables are joined, and of anything else the last counts."""

    def over(lower: Any, upper: Any) -> Any:
        if not (isinstance(lower, dict) and isinstance(upper, dict)):
            return upper
        return lower | {key: over(lower.get(key), value) for key, value in upper.items()}

    return reduce(over, layers, {})


def flag(key: str, value: object) -> str:
    return f"--config={key}={_as_toml(value)}"


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_toml(k)}={_as_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class UserConfig:
    """The user's own settings: Codex's folder, and the `args` that the owner gave it."""

    folder: Path
    args: Sequence[str] = ()

    @property
    def args_without_profile(self) -> tuple[str, ...]:
        """`app-server` refuses `--profile`, so the host applies that."""
        taken = {index for _, indices in self._options("-p", "--profile") for index in indices}
        return tuple(each for index, each in enumerate(self.args) if index not in taken)

    def profile(self) -> Table:
        for name, _ in self._options("-p", "--profile"):
            if not (file := self.folder / f"{name}.config.toml").is_file():
                raise ProblemError("broken_own_rules", "No such file", file=str(file))
            return read_config(file)
        return {}

    def overrides(self) -> Iterator[Table]:
        for setting, _ in self._options("-c", "--config"):
            key, _, value = setting.partition("=")
            try:
                parsed = tomllib.loads(f"value = {value}")["value"]
            except ValueError:
                parsed = value.strip()
            yield reduce(lambda inner, name: {name: inner}, key.strip().split(".")[::-1], parsed)

    def read(self) -> Table:
        files = (read_config(folder / "config.toml") for folder in (SYSTEM, self.folder))
        return merged(*files, self.profile(), *self.overrides())

    def _options(self, short: str, long: str) -> Iterator[tuple[str, tuple[int, ...]]]:
        """Each value, with the places in `args` that give it."""
        for index, each in enumerate(self.args):
            if each in (short, long) and self.args[index + 1 :]:
                yield self.args[index + 1], (index, index + 1)
            elif joined := re.fullmatch(f"(?:{long}=|{short}=?)(.+)", each, re.DOTALL):
                yield joined[1], (index,)


@dataclass(frozen=True)
class HookDefinition:
    event: str  # such as `PreToolUse`
    matcher: str | None
    handler: Mapping[str, Any]

    def key(self, source: object, group: int, number: int) -> str:
        """Under which Codex records that it is trusted."""
        return f"{source}:{self._label}:{group}:{number}"

    @property
    def hash(self) -> str:
        """What Codex records. It skips a hook for which it has been told another."""
        seconds = HOOK_SECONDS_AT_END if self.event == "SessionEnd" else HOOK_SECONDS
        handler = _given({"async": False, "timeout": seconds, **self.handler})
        whole = _given({"event_name": self._label, "matcher": self.matcher, "hooks": [handler]})
        text = json.dumps(whole, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"

    @property
    def group(self) -> Table:
        return _given({"matcher": self.matcher, "hooks": [_given(self.handler)]})

    @property
    def _label(self) -> str:
        return re.sub(r"(?<=.)(?=[A-Z])", "_", self.event).lower()


def hooks_in(folder: Path) -> Iterator[tuple[str, HookDefinition]]:
    """Those that a folder of settings defines, each with its key."""
    for name, parse in HOOK_FILES.items():
        events = table(table(read_settings(folder / name, parse)).get("hooks"))
        for event, groups in events.items():
            for place, group in enumerate(_tables(groups)):
                for number, handler in enumerate(_tables(group.get("hooks"))):
                    hook = HookDefinition(event, group.get("matcher"), handler)
                    yield hook.key(folder / name, place, number), hook


def _tables(value: object) -> list[Table]:
    return list(map(table, value)) if isinstance(value, list) else []


def _given(fields: Mapping[str, Any]) -> Table:
    return {name: value for name, value in fields.items() if value is not None}
