"""Codex's rules for commands. Those that forbid or ask also hold in an untrusted project."""

import ast
import hashlib
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path, PurePath

from host_agent.harnesses.project_files import strings
from host_agent.harnesses.restrictions import OwnRules, read_settings, settings_folders
from host_agent.policy.restrictions import Restriction, Verdict

VERDICTS: dict[str, Verdict] = {"prompt": "ask", "forbidden": "deny"}
PLAIN_WORD = re.compile(r"[\w./:=@+-]+")
MOST_PREFIXES = 100  # of one rule, whose alternatives multiply
Pattern = list[list[str]]  # for each word, what it may be


def own_rules(folder: Path, own_folder: Path) -> OwnRules:
    projects = _project_folders(folder)
    trees = [tree for top in (own_folder, *projects) for tree in _trees(top)]
    tables = [read_settings(top / "config.toml", tomllib.loads) for top in projects]
    found = [
        _prefix_rule(VERDICTS[decision], pattern)
        for decision, pattern in _rules(trees)
        if decision in VERDICTS and pattern
    ]
    stamp = hashlib.sha256(repr([*map(ast.dump, trees), *filter(None, tables)]).encode())
    return OwnRules(sorted(found, key=lambda rule: rule.verdict == "deny"), stamp.hexdigest())


def computes_restrictions(folder: Path, own_folder: Path) -> bool:
    """Only Codex can apply such a rule, and it cannot once the command has been wrapped."""
    trees = [tree for top in (own_folder, *_project_folders(folder)) for tree in _trees(top)]
    return any(decision != "allow" and not pattern for decision, pattern in _rules(trees))


def rule_folders(folder: Path, own_folder: Path) -> tuple[Path, ...]:
    """Kept from a confined Codex, which runs what a rule allows even if the hook was killed."""
    return tuple(top / "rules" for top in (own_folder, *_project_folders(folder)))


def allowed_in(top: Path) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each `allow` rule as it is written, and in the host's terms."""
    for decision, pattern in _rules(_trees(top)):
        if decision == "allow" and pattern:
            prefixes = islice(product(*pattern), MOST_PREFIXES)
            plain = (words for words in prefixes if all(map(PLAIN_WORD.fullmatch, words)))
            yield _written(pattern), tuple(f"$ {' '.join(words)} *" for words in plain)


def _project_folders(folder: Path) -> list[Path]:
    return [place / ".codex" for place, _ in settings_folders(folder)]


def _trees(top: Path) -> list[ast.Module]:
    """The files are Starlark, whose syntax is Python's."""
    files = sorted(top.glob("rules/*.rules"))
    return list(filter(None, (read_settings(file, ast.parse) for file in files)))


def _rules(trees: Iterable[ast.Module]) -> Iterator[tuple[str, Pattern]]:
    """Each decision with its pattern. That of a computed rule is empty."""
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "prefix_rule":
            given = dict(zip(("pattern", "decision"), node.args, strict=False))
            given |= {str(each.arg): each.value for each in node.keywords}
            decision, pattern = "", []
            with suppress(KeyError, ValueError, TypeError):
                decision = str(ast.literal_eval(given.get("decision", "'allow'")))
                pattern = list(map(strings, ast.literal_eval(given["pattern"])))
            yield decision, pattern


def _written(pattern: Pattern) -> str:
    return " ".join("|".join(map(shlex.quote, choices)) for choices in pattern)


def _prefix_rule(verdict: Verdict, choices: Pattern) -> Restriction:
    def matches(command: str) -> bool:
        program, *arguments = command.split(" ")
        pairs = zip((PurePath(program).name, *arguments), choices, strict=False)
        return len(arguments) + 1 >= len(choices) and all(word in among for word, among in pairs)

    return Restriction("$", verdict, _written(choices), matches)
