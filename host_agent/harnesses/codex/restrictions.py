"""Codex's rules that forbid a command or ask about it, also in a project that it does not trust."""

import ast
import hashlib
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from host_agent.harnesses.restrictions import OwnRules, read_settings, settings_folders
from host_agent.policy.restrictions import Restriction, Verdict

VERDICTS: dict[str, Verdict] = {"prompt": "ask", "forbidden": "deny"}


def own_rules(folder: Path, own_folder: Path) -> OwnRules:
    projects = [place / ".codex" for place, _ in settings_folders(folder)]
    files = [file for top in (own_folder, *projects) for file in sorted(top.glob("rules/*.rules"))]
    trees = list(filter(None, (read_settings(file, ast.parse) for file in files)))
    tables = [read_settings(top / "config.toml", tomllib.loads) for top in projects]
    found = [rule for tree in trees for rule in _restrictions(tree)]
    stamp = hashlib.sha256(repr([*map(ast.dump, trees), *filter(None, tables)]).encode())
    return OwnRules(sorted(found, key=lambda rule: rule.verdict == "deny"), stamp.hexdigest())


def _restrictions(tree: ast.Module) -> Iterator[Restriction]:
    """The files are Starlark, whose syntax is Python's. A computed rule is left to Codex."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "prefix_rule":
            given = dict(zip(("pattern", "decision"), node.args, strict=False))
            given |= {str(each.arg): each.value for each in node.keywords}
            with suppress(KeyError, ValueError, TypeError):
                verdict = VERDICTS[ast.literal_eval(given["decision"])]
                yield _prefix_rule(verdict, ast.literal_eval(given["pattern"]))


def _prefix_rule(verdict: Verdict, pattern: list[str | list[str]]) -> Restriction:
    choices = [[each] if isinstance(each, str) else each for each in pattern]

    def matches(command: str) -> bool:
        program, *arguments = command.split(" ")
        pairs = zip((PurePath(program).name, *arguments), choices, strict=False)
        return len(arguments) + 1 >= len(choices) and all(word in among for word, among in pairs)

    return Restriction(
        "$", verdict, " ".join("|".join(map(shlex.quote, c)) for c in choices), matches
    )
