"""Reads the TOML file, and turns its tables into models one at a time.

A part reads only the tables that it needs, so a host needs none of the gateway's variables.
"""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_config_path
from pydantic import TypeAdapter, ValidationError

from orcalink.errors import StartError
from orcalink.settings.faults import FIXES, describe, syntax_fault, unknown_key

T = TypeVar("T")
VARIABLE = re.compile(r"\$\{\s*(\w+)\s*\}")
# In double quotes, TOML reads the `\n` and `\t` of "D:\new\test" as a line break and a tab.
PATH_KEY = re.compile(r"data_dir|host\.projects\.[^.]+|.*\.(path|writable|command)")
CONTROL = re.compile(r"[\x00-\x1f]")
ESCAPED_PATH = re.compile(r"[\b\f]|\A\s*([A-Za-z]:|\.\.?|~|\$\{\w+\})[\t\n\r]\S")
BACKSLASHES = (
    "has a line break or a control character, as a backslash makes in double quotes. "
    r"Put a path with backslashes in single quotes, such as 'D:\new\test'."
)
LARGEST = 1_000_000  # bytes
TOP_LEVEL = ("data_dir", "gateway", "relay", "channels", "people", "host", "monitoring")


def default_path() -> Path:
    """The user's own file. A project's must not set what an agent may do in it."""
    return user_config_path("orcalink", appauthor=False) / "orcalink.toml"


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    tables: Mapping[str, Any]
    environment: Mapping[str, str]

    @classmethod
    def read(cls, path: Path | None, environment: Mapping[str, str]) -> "SettingsFile":
        if path is None and not default_path().exists():
            return cls(default_path(), {}, environment)
        path = (path or default_path()).expanduser().absolute()
        file = cls(path, _parse(path), environment)
        for key in file.tables:
            if key not in TOP_LEVEL:
                raise file.fault(key, unknown_key(key, TOP_LEVEL))
        return file

    def fault(self, key: str, fix: str) -> StartError:
        return StartError(f"{self.path}: {key}: {fix}")

    def written(self, *keys: str) -> Mapping[str, object]:
        """The table under `keys`, or else an empty one. It needs none of its variables."""
        table = self.tables
        for count, key in enumerate(keys, 1):
            if not isinstance(table := table.get(key, {}), dict):
                raise self.fault(".".join(keys[:count]), FIXES["dict_type"])
        return table

    def load(self, shape: type[T], *keys: str, without: Collection[str] = ()) -> T:
        """The value under `keys`, or else an empty table, with variables filled in."""
        value = self.written(*keys[:-1]).get(keys[-1], {})
        if isinstance(value, dict):
            value = {key: inner for key, inner in value.items() if key not in without}
        adapter = TypeAdapter(shape)
        try:
            return adapter.validate_python(self._filled(value, ".".join(keys)))
        except ValidationError as error:
            faults = describe(error, keys, adapter.json_schema())
            raise StartError("\n".join(str(self.fault(*each)) for each in faults)) from None

    def variables(self, *tables: str) -> set[str]:
        """The environment variables that these tables read."""
        texts = (text for table in tables for text in _texts(self.tables.get(table)))
        return {name for text in texts for name in VARIABLE.findall(text)}

    def _filled(self, value: object, key: str) -> object:
        def look_up(match: re.Match[str]) -> str:
            if match[1] not in self.environment:
                raise self.fault(key, f"the environment has no {match[1]}. Export it first.")
            return self.environment[match[1]].strip()

        match value:
            case str():
                if (CONTROL if PATH_KEY.fullmatch(key) else ESCAPED_PATH).search(value):
                    raise self.fault(key, BACKSLASHES)
                return VARIABLE.sub(look_up, value.strip())
            case list():
                return [self._filled(item, key) for item in value]
            case dict():
                return {name: self._filled(item, f"{key}.{name}") for name, item in value.items()}
        return value


def _parse(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST:
            raise StartError(f"{path}: is over {LARGEST:,} bytes. Is it the right file?")
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise StartError(f"{path}: {error.strerror}. Check the path given to --config.") from None
    except UnicodeDecodeError:
        raise StartError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise StartError(f"{path}: is nested too deeply. Is it the right file?") from None
    except tomllib.TOMLDecodeError as error:
        raise StartError(f"{path}: {syntax_fault(error, text)}") from None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
