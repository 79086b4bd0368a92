"""Claude Code's permission rules.

It is started without the settings of a project that is not trusted. So their `deny` and `ask` rules
are read here, and handed to it by themselves.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from pathspec import GitIgnoreSpec
from pydantic import BaseModel

from host_agent.harnesses.claude.settings import managed_files
from host_agent.harnesses.restrictions import OwnRules, read_settings, settings_folders, wildcard
from host_agent.policy.restrictions import Restriction, Verdict

RULE = re.compile(r"\s*([^()\s]+)(?:\((.*)\))?\s*", re.DOTALL)
PATH_TOOLS = ("Read", "Edit")
VERDICTS: tuple[Verdict, ...] = ("ask", "deny")  # the later one wins


class Permissions(BaseModel):
    ask: list[str] = []
    deny: list[str] = []


class Settings(BaseModel):
    permissions: Permissions = Permissions()


@dataclass(frozen=True)
class _Source:
    file: Path
    root: Path  # of a pattern that starts with one slash
    start: Path  # of a relative one


def own_rules(folder: Path, home: Path, own_folder: Path) -> OwnRules:
    """The stamp is the rules as `Permissions`, with every path made absolute."""
    folders = settings_folders(folder)
    here = folder.resolve()
    sources = [_Source(own_folder / "settings.json", own_folder, here)]
    for file in managed_files():
        top = file.parents[1] if file.parent.suffix == ".d" else file.parent
        sources.append(_Source(file, top, here))
    for place, subject in folders:
        for name in ("settings.json", "settings.local.json"):
            file = place / ".claude" / name
            sources += (_Source(file, each, each) for each in dict.fromkeys([subject, place]))
            if subject != here and place != home:  # Claude Code reads these from where it starts
                sources.append(_Source(file, subject, here))
    written = [(s, read_settings(s.file, _parse) or Settings()) for s in sources]
    rules: dict[str, list[str]] = {verdict: [] for verdict in VERDICTS}
    restrictions: list[Restriction] = []
    for verdict in VERDICTS:
        for source, settings in written:
            own = getattr(settings.permissions, verdict)
            restrictions += _restrictions(verdict, own, source, home)
            rules[verdict] += (each for rule in own for each in _anchored(rule, own, source, home))
    stamp = {verdict: list(dict.fromkeys(each)) for verdict, each in rules.items() if each}
    return OwnRules(restrictions, json.dumps(stamp) if stamp else "")


def flags_for(stamp: str) -> list[str]:
    """Not `--settings`, which would displace one in the owner's `args`."""
    rules = json.loads(stamp or "{}")
    # A skill's !`command` passes no hook.
    managed = {"disableSkillShellExecution": True, "permissions": rules}
    # An administrator's managed settings can displace these, but not the other flag.
    denied = (f"--disallowedTools={rule}" for rule in rules.get("deny", ()))
    return [f"--managed-settings={json.dumps(managed)}", *denied]


def asks_about(stamp: str, tool: str) -> bool:
    """Whether an `ask` rule that only Claude Code can match, such as for a domain, names it."""
    rules = (RULE.fullmatch(rule) for rule in json.loads(stamp or "{}").get("ask", ()))
    names = {rule[1] for rule in rules if rule} - {"Bash", *PATH_TOOLS}
    return any(_names_tool(name)(tool) for name in names)


def allowing(text: str, *, relative: bool) -> tuple[str, ...]:
    """An `allow` rule in the host's terms, if it has any. `relative` paths are the session's."""
    if not (rule := RULE.fullmatch(text)):
        return ()
    tool, what = rule[1], (rule[2] or "").strip()
    if tool == "Bash":
        return ("$ " + re.sub(r"[: ]?\*$", " *", what or "*").strip(),)
    if tool in (*PATH_TOOLS, "Write"):
        kind = "read" if tool == "Read" else "edit"
        if what.startswith(("//", "~/")):
            return (f"{kind} {what.removeprefix('/')}",)
        return (f"{kind} {re.sub('^/', './', what or '**')}",) * relative
    if tool == "WebFetch" and what.startswith("domain:"):
        return (f"net {what.removeprefix('domain:')}",)
    return () if what.strip("*") else (f"tool {_tool_pattern(tool)}",)


def _parse(text: str) -> Settings:
    return Settings.model_validate(json.loads(text))


def _restrictions(
    verdict: Verdict, rules: Sequence[str], source: _Source, home: Path
) -> Iterator[Restriction]:
    for rule in filter(None, map(RULE.fullmatch, rules)):
        written, tool, what = rule[0], rule[1], rule[2]
        if tool in PATH_TOOLS and what and not what.startswith("!"):
            matches = _names_path(tool, what, rules, source, home)
            if tool == "Read":
                left_out = verdict == "deny" and not _exceptions(tool, rules)
                yield Restriction("read", verdict, written, matches, left_out)
            else:
                yield Restriction("edit", verdict, written, matches)
        elif tool == "Bash":
            yield Restriction("$", verdict, written, wildcard(re.sub(r":\*$", " *", what or "*")))
        elif not what:
            yield Restriction("tool", verdict, written, _names_tool(tool))


def _names_tool(name: str) -> Callable[[str], bool]:
    return wildcard(_tool_pattern(name))


def _tool_pattern(name: str) -> str:
    whole_server = name.startswith("mcp__") and name.count("__") == 1
    return f"{name}__*" if whole_server else name


def _located(pattern: str, source: _Source, home: Path) -> tuple[Path, str]:
    """A folder, and the pattern as a `.gitignore` there would have it."""
    if pattern.startswith("//"):
        return Path(source.root.anchor), pattern[1:]
    if pattern.startswith("~/"):
        return home, pattern[1:]
    if pattern.startswith("/"):
        return source.root, pattern
    pattern = pattern.removeprefix("./")
    at_any_depth = "/" not in pattern.removesuffix("/**").rstrip("/")
    return source.start, f"/**/{pattern}" if at_any_depth else f"/{pattern}"


def _exceptions(tool: str, rules: Sequence[str]) -> list[str]:
    parsed = filter(None, map(RULE.fullmatch, rules))
    return [rule[2] for rule in parsed if rule[1] == tool and (rule[2] or "").startswith("!")]


def _names_path(
    tool: str, pattern: str, rules: Sequence[str], source: _Source, home: Path
) -> Callable[[str], bool]:
    base, line = _located(pattern, source, home)
    lines = [line, *_exceptions(tool, rules)]
    spec = GitIgnoreSpec.from_lines(each.lower().replace("!./", "!") for each in lines)
    prefix = base.as_posix().rstrip("/").lower() + "/"

    def matches(path: str) -> bool:
        path = PurePath(path).as_posix().lower()
        return path.startswith(prefix) and spec.match_file(path.removeprefix(prefix))

    return matches


def _anchored(text: str, rules: Sequence[str], source: _Source, home: Path) -> Iterator[str]:
    """The rule, such that it means the same wherever it is written."""
    rule = RULE.fullmatch(text)
    if not rule or rule[1] not in PATH_TOOLS or not rule[2]:
        yield text
    elif not _exceptions(rule[1], rules):  # it would drop those, so the host alone applies these
        base, line = _located(rule[2], source, home)
        folder = re.sub(r"[\[\]*?]", r"\\\g<0>", base.as_posix().rstrip("/"))
        yield f"{rule[1]}(/{folder}{line})"
