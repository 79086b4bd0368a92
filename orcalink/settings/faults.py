"""Says what is wrong with a setting and how to mend it, without quoting what may be secret."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic import ValidationError

FIXES = {
    "missing": "is required. Add it.",
    "string_type": "must be text. Put it in double quotes.",
    "tuple_type": 'must be a list, such as ["one", "two"].',
    "dict_type": "must be a table, under a [heading] of its own.",
    "model_type": "must be a table, under a [heading] of its own.",
}
CURLY = dict.fromkeys("“”„‘’", '"')


def describe(
    error: ValidationError, within: Sequence[str], schema: dict[str, Any]
) -> Iterator[tuple[str, str]]:
    """Each wrong key, and its fix."""
    for fault in error.errors():
        path = [str(part) for part in fault["loc"]]
        if fault["type"] == "extra_forbidden":
            fix = unknown_key(path[-1], _keys_at(schema, path[:-1]))
        else:
            said = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
            fix = FIXES.get(fault["type"], f"{said}.")
        yield ".".join([*within, *path]), fix


def unknown_key(key: str, known: Collection[str]) -> str:
    if near := difflib.get_close_matches(key.lower(), known, n=1):
        return f"is not known. Did you mean {near[0]}?"
    return f"is not known. Choose from: {', '.join(known)}."


def syntax_fault(error: tomllib.TOMLDecodeError, text: str) -> str:
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    for char in line.partition("#")[0]:
        meant = CURLY.get(char) or unicodedata.normalize("NFKC", char)
        if meant != char and meant.isascii():
            return f"{error}. The line has a {unicodedata.name(char).lower()}: type {meant!r}."
    if "\\" in line:
        return f"{error}. Put a path with backslashes in single quotes."
    return f'{error}. Each line is a [heading] or key = "value", and no key comes twice.'


def _keys_at(schema: dict[str, Any], path: Sequence[str]) -> Collection[str]:
    def resolved(node: dict[str, Any]) -> dict[str, Any]:
        node = node.get("anyOf", [node])[0]
        return resolved(schema["$defs"][node["$ref"].split("/")[-1]]) if "$ref" in node else node

    node = resolved(schema)
    for key in path:
        inner = node.get("properties", {}).get(key) or node.get("additionalProperties")
        node = resolved(inner or node.get("items", {}))
    return list(node.get("properties", {}))
