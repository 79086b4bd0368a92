"""Finds the first place where a file breaks its language's grammar. Blocks.

The project's own tools may take a newer or looser dialect than the host's parsers do, so a fault
counts only where a second, more lenient reading fails too.
"""

import ast
import json
import re
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import PurePath

import tree_sitter_bash
import tree_sitter_python
from tree_sitter import Language, Node, Parser

Fault = tuple[int | None, str]  # a line, and what is wrong there

JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
JSON_COMMENT = re.compile(rf"({JSON_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
JSON_LAST_COMMA = re.compile(rf"({JSON_STRING})|,(?=\s*+[\]}}])")
STRICT_JSON = ("package.json", "package-lock.json", "composer.json")
# What even the second grammar lacks: defaults among type parameters, and lazy imports.
NEWEST_PYTHON = re.compile(
    rb"\b((?:def|class|type) \w++)\[(?:[^][]|\[(?:[^][]|\[[^][]*+\])*+\])*+\]"
    rb"|\blazy (?=import |from )"
)
BASH_SECONDS = 5
OTHER_SHELL = re.compile(rb"#!(?!.*\b(?:ba|da)?sh\b)")


def is_known(path: PurePath) -> bool:
    return _reader(path) is not None


def fault_in(path: PurePath, data: bytes) -> Fault | None:
    reader = _reader(path)
    try:
        return reader(data) if reader else None
    except (ValueError, RecursionError, MemoryError):  # another encoding, or past a parser's limits
        return None


def _reader(path: PurePath) -> Callable[[bytes], Fault | None] | None:
    if path.name in STRICT_JSON:
        return lambda data: _strict_json(data.decode("utf-8-sig"))
    readers = {".py": _python, ".pyi": _python, ".json": _json, ".toml": _toml}
    return {**readers, ".sh": _shell, ".bash": _shell}.get(path.suffix.lower())


def _python(data: bytes) -> Fault | None:
    try:
        ast.parse(data)
    except SyntaxError as error:
        # The second grammar knows newer Pythons, but overlooks indentation.
        known = NEWEST_PYTHON.sub(rb"\1", data)
        misplaced = isinstance(error, IndentationError)
        if misplaced or _tree(tree_sitter_python.language(), known).has_error:
            return error.lineno, error.msg
    return None


def _json(data: bytes) -> Fault | None:
    """Comments and trailing commas pass, as they do in `tsconfig.json`."""
    text = data.decode("utf-8-sig")
    for loose in (JSON_COMMENT, JSON_LAST_COMMA):
        text = loose.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    return _strict_json(text) if text.strip() else None


def _strict_json(text: str) -> Fault | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _toml(data: bytes) -> Fault | None:
    text = data.decode("utf-8-sig")
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        import tomlkit  # few ever need it
        from tomlkit.exceptions import TOMLKitError

        try:
            tomlkit.parse(text)  # which knows TOML 1.1
        except TOMLKitError as second:
            return getattr(second, "line", None), str(error)
    return None


def _shell(data: bytes) -> Fault | None:
    """The grammar alone rejects about one sound script in thirty."""
    data = data.replace(b"\r\n", b"\n")
    if OTHER_SHELL.match(data) or not _tree(tree_sitter_bash.language(), data).has_error:
        return None
    try:  # `-n` only reads. With no environment, nothing is loaded first.
        bash = subprocess.run(
            ["bash", "-n", "-O", "extglob"],
            input=data,
            capture_output=True,
            env={},
            timeout=BASH_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    said = re.search(r"line (\d+): (?!warning)(.*)", bash.stderr.decode(errors="replace"))
    return (int(said[1]), said[2]) if bash.returncode and said else None


def _tree(grammar: object, data: bytes) -> Node:
    return Parser(Language(grammar)).parse(data).root_node
