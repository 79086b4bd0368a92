"""A workstation's projects: asking for them, and changing them under a running host."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel
from tomlkit import TOMLDocument

from host_agent.setting_types import Listed
from orcalink.errors import StartError
from orcalink.local_control import ask_host
from orcalink.process import announce
from orcalink.settings.file import SettingsFile
from orcalink.settings.tables import data_dir
from orcalink.setup.checks import in_use
from orcalink.setup.editing import document_at, save, table_in
from orcalink.setup.questions import ask, folded, until_right

NAME = re.compile(r"\w[\w.-]{0,63}")
QUOTES = "\"'“”‘’"


class _Grants(BaseModel):
    """The one key of a `[host.peers.NAME]` table that names projects."""

    projects: Annotated[tuple[str, ...], Listed] = ()


def gather(flags: Sequence[str]) -> dict[str, Path]:
    """From `--project [NAME=]PATH`, or else by asking."""
    projects: dict[str, Path] = {}

    def take(text: str) -> bool:
        name, _, path = text.partition("=")
        if path and NAME.fullmatch(name.strip()):
            projects[_new_name(name, projects)] = _folder(path)
        elif text:
            folder = _folder(text)
            name = "-".join(re.findall(r"\w[\w.]*", folder.name))[:64] or "project"
            projects[_new_name(name, projects)] = folder
        return bool(text)

    for flag in flags:
        take(flag)
    if not projects:
        # Nobody means to hand agents the whole of their home by pressing Enter.
        here = None if Path.home().is_relative_to(Path.cwd()) else _short(Path.cwd())
        until_right(lambda: take(ask("A project folder for agents", "--project PATH", here)))
        while until_right(lambda: take(ask("Another, or Enter to go on", "--project PATH", ""))):
            pass
    return projects


def put(document: TOMLDocument, projects: Mapping[str, Path]) -> None:
    table = table_in(document, "host", "projects")
    # A bare key would be written above the [host.projects.NAME] tables, and become the default.
    as_table = any(isinstance(each, Mapping) for each in table.values())
    for name, folder in projects.items():
        table[_new_name(name, table)] = {"path": _short(folder)} if as_table else _short(folder)


async def add(file: SettingsFile, name: str, path: str) -> None:
    folder, document = _folder(path), document_at(file.path)
    listed, host = file.written("host", "projects"), data_dir(file) / "host"
    if not listed and in_use(host):  # it serves the folder that it started in, which has to stay
        for kept, served in (await ask_host(host, "status")).projects.items():
            table_in(document, "host", "projects")[kept] = _short(served)
    put(document, {name: folder})
    save(document, file.path)
    announce(f"Added {name.strip()}: {folder}")
    await _tell_host(file)


async def remove(file: SettingsFile, name: str) -> None:
    listed, document = file.written("host", "projects"), document_at(file.path)
    found = next((each for each in listed if folded(each) == folded(name)), None)
    if found is None:
        raise StartError(f"There is no project {name}. {file.path} has: {', '.join(listed) or '-'}")
    if len(listed) == 1:
        raise StartError(f"{found} is the only project. Add another first.")
    for peer, grants in file.load(dict[str, _Grants], "host", "peers").items():
        if found in grants.projects:  # the host would refuse to start
            raise file.fault(f"host.peers.{peer}.projects", f"names {found}. Take it out first.")
    del table_in(document, "host", "projects")[found]
    save(document, file.path)
    announce(f"Removed {found}. Its folder is untouched.")
    await _tell_host(file)


async def _tell_host(file: SettingsFile) -> None:
    if not in_use(folder := data_dir(file) / "host"):
        announce("The host is not running. It takes the change when it starts.")
        return
    state = await ask_host(folder, "reload")
    if state.settings_file.resolve() != file.path.resolve():
        raise StartError(f"The running host reads {state.settings_file}. Give that to --config.")
    if state.refusal:
        raise StartError(f"The running host keeps its projects until you mend:\n{state.refusal}")
    announce(f"The running host now has: {', '.join(state.projects)}")


def _new_name(name: str, taken: Iterable[str]) -> str:
    if not NAME.fullmatch(name := name.strip()):
        raise StartError("A project's name is up to 64 letters, digits and dashes, such as shop.")
    if folded(name) in map(folded, taken):
        raise StartError(f"There is already a project called {name}. Give this one another name.")
    return name


def _folder(typed: str) -> Path:
    text = os.path.expanduser(typed.strip().strip(QUOTES))  # noqa: PTH111 (Path's may raise)
    if not os.path.isdir(text):  # noqa: PTH112 (Path's takes "" for the current folder)
        raise StartError(f"{text} is not a folder. Give one that exists.")
    return Path(text).resolve()


def _short(folder: Path) -> str:
    home = Path.home()
    return f"~/{folder.relative_to(home).as_posix()}" if home in folder.parents else str(folder)
