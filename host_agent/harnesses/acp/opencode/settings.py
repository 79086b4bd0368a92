"""OpenCode's settings, in files and in a variable."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_agent.harnesses.project_files import table
from host_agent.harnesses.restrictions import read_settings

NAMES = ("opencode.json", "opencode.jsonc")
PROJECT_NAMES = (*NAMES, *(f".opencode/{name}" for name in NAMES))
INLINE_SETTINGS = "OPENCODE_CONFIG_CONTENT"
STRING = r'("(?:[^"\\]|\\.)*")'


def parse_jsonc(text: str) -> Any:
    """JSON with comments, and with a comma before a closing bracket."""
    text = re.sub(rf"{STRING}|//[^\n]*|/\*.*?\*/", r"\1", text, flags=re.DOTALL)
    return json.loads(re.sub(rf"{STRING}|,(?=\s*[\]}}])", r"\1", text))


def read(file: Path) -> dict[str, Any]:
    return table(read_settings(file, parse_jsonc))


def inline_in(environment: Mapping[str, str]) -> dict[str, Any]:
    return table(parse_jsonc(environment.get(INLINE_SETTINGS) or "{}"))


def with_inline(environment: Mapping[str, str], added: Mapping[str, Any]) -> dict[str, str]:
    """The variable, with these settings besides those that it has."""
    return {INLINE_SETTINGS: json.dumps(merged(inline_in(environment), added))}


def merged(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {name: merged(first.get(name), value) for name, value in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second


def is_on(environment: Mapping[str, str], name: str) -> bool:
    return environment.get(name, "").lower() in ("1", "true")
