"""Whether a git hook would run the project's own code, such as its tests or its linter's set-up."""

import re
from itertools import dropwhile
from pathlib import Path

from host_agent.policy.shell import Simple, Word, parse
from host_agent.system.sandbox.layout import resolved
from host_agent.system.sandbox.repositories import Git, object_names
from host_agent.system.sandbox.user_settings import text_of

DEEPEST = 3  # of scripts that call scripts
SHELLS = frozenset({"sh", "bash", "dash", "zsh", ".", "source"})
# These only read the files that they are given, whatever settings the project has for them.
ONLY_READ = frozenset(
    {":", "[", "test", "true", "false", "echo", "printf", "exit", "return", "set", "shift", "read"}
    | {"cd", "pwd", "break", "continue", "sleep", "date", "dirname", "basename", "cat", "head"}
    | {"tail", "grep", "egrep", "rg", "sed", "awk", "cut", "tr", "sort", "uniq", "wc", "diff", "jq"}
    | {"cmp", "ls", "stat", "file", "du", "touch", "mkdir", "mktemp", "cp", "mv", "rm", "tee"}
    | {"git", "git-lfs", "gitleaks", "trufflehog", "ruff", "black", "shellcheck", "shfmt", "gofmt"}
)


def runs_project_code(hook: Path, git: Git, base: str, depth: int = DEEPEST) -> bool:
    """True also where that cannot be told. Blocks.

    A script that it calls is read in turn, if that is still as the commit `base` has it.
    """
    text = text_of(hook)
    if text is None or not depth or re.match(r"#!(?!.*\b(ba|da|z)?sh\b)", text):
        return True
    script = parse(text.replace("\r\n", "\n"))
    defined = re.findall(r"(?m)^\s*(?:function\s+)?([\w-]+)\s*\(\)", text)
    for called in filter(None, map(_called, script.commands)):
        if called.text in ONLY_READ or called.text in defined:
            continue
        file = resolved(git.folder / called.text)
        if not (called.known and file.is_relative_to(git.folder) and "/" in called.text):
            return True
        is_changed = git.versions([file], [base])[file].isdisjoint(object_names(file))
        if is_changed or runs_project_code(file, git, base, depth - 1):
            return True
    return not script.complete


def _called(command: Simple) -> Word | None:
    """The program, or the script that a shell is given."""
    if [word.text for word in command.words[:2]] == ["command", "-v"]:
        return None
    words = list(dropwhile(lambda word: word.text in ("exec", "command", "xargs"), command.words))
    if len(words) > 1 and words[0].text in SHELLS:
        return Word(f"./{words[1].text}", words[1].known and words[1].text[:1] not in "/~")
    return words[0] if words else None
