"""Shows commands a project's untracked credential files with their names, but not their values."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from host_agent.system.sandbox.git_settings import STAND_IN
from host_agent.system.sandbox.records import Records
from host_agent.system.sandbox.repositories import Git, object_names
from host_agent.system.sandbox.user_settings import text_of, without_secrets

NOTE = f"""{STAND_IN} from commands in the sandbox.
# The real file is untouched. If a command needs the values, ask the user
# with the `request_access` tool of the `orca` server, naming this file.
"""
NAME = re.compile(r"(?:export[ \t]+)?[A-Za-z_][A-Za-z0-9_.]{0,80}(?=[ \t]*=(?!=))")
# Values in quotes, and keys, can span lines, of which the last may look like `NAME=`.
LONG_VALUE = re.compile(
    r"""(?s)(?<==)[ \t]*(?:"(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`)|-----BEGIN.*?(?:-----END|\Z)"""
)
NPM_SETTING = re.compile(r"(?m)^(?:@[\w.-]+:)?[a-z][a-z-]*(?:\[\])? *=.+\n?")
EXAMPLES = ".env.example", ".env.sample", ".env.template", ".env.dist"


class Credentials:
    def __init__(self, records: Records, top: Path, environment: Mapping[str, str]) -> None:
        self._records = records
        self._top = top
        self._environment = environment
        self._expected: set[Path] = set()

    def known(self) -> list[Path]:
        """Those withheld before. A command could make their folder one that no search enters."""
        files = (Path(os.path.normpath(self._top / name)) for name in self._records.all("withheld"))
        return list(filter(os.path.isfile, files))

    def withheld(self, files: Iterable[Path]) -> list[Path]:
        """Those of the files that get a stand-in."""
        by_top: dict[Path | None, list[Path]] = {}
        for file in files:
            if _may_be_secret(file) and not self.is_agents(file):
                by_top.setdefault(top_of(file), []).append(file)
        withheld = []
        for top, own in by_top.items():
            tracked = Git(top, self._environment).tracked(own) if top else {}
            for file in own:
                # A command can put any name in the index, but not content that it has never seen.
                was_withheld = self._records.get("withheld", self._name(file))
                if file in tracked and (not was_withheld or tracked[file] in object_names(file)):
                    continue
                self._records.put("withheld", self._name(file), str(self._name(file)))
                withheld.append(file)
        return withheld

    def note_agents(self, file: Path) -> None:
        """It wrote that itself, so there is nothing to keep from it until somebody else does."""
        if not self._records.get("withheld", self._name(file)):
            self._records.put("made", file, _version(file))

    def expect(self, file: Path) -> None:
        """The agent is about to write it with a tool."""
        if not os.path.lexists(file):
            self._expected.add(file)

    def is_agents(self, file: Path) -> bool:
        if file in self._expected and file.exists():
            self._expected.remove(file)
            self.note_agents(file)
        return self._records.get("made", file) == _version(file)

    def _name(self, file: Path) -> Path:
        """The same in each worktree."""
        return Path(os.path.relpath(file, self._top))


def stand_in_for(file: Path) -> str:
    text = (text_of(file) or "").removeprefix("\ufeff")
    if file.name == ".npmrc":
        return NOTE + "".join(NPM_SETTING.findall(without_secrets(text)))
    if "env" not in file.name.lower() and file.name != ".dev.vars":
        return NOTE
    names = (NAME.match(line.strip()) for line in LONG_VALUE.sub("", text).splitlines())
    return NOTE + "".join(f"{name[0]}=\n" for name in names if name)


def top_of(file: Path) -> Path | None:
    return next((up for up in file.parents if os.path.lexists(up / ".git")), None)


def _may_be_secret(file: Path) -> bool:
    if not os.path.isfile(file):  # noqa: PTH113
        return False
    if (text := text_of(file)) is None:
        return True
    if file.suffix == ".pem" and "CERTIFICATE-----" in text:
        return "PRIVATE KEY" in text
    examples = (file.with_name(name) for name in EXAMPLES)
    return bool(text.strip()) and text not in (text_of(e) for e in examples if not e.is_symlink())


def _version(file: Path) -> str:
    try:
        facts = file.lstat()
    except OSError:
        return "gone"
    return f"{facts.st_ino} {facts.st_ctime_ns}"
