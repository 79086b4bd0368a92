"""Checks channels, stores, harnesses, git and features, without disturbing what is running."""

import shutil
import sqlite3
import subprocess
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

import typer
from filelock import FileLock, Timeout

from cards.wording import Words
from channels.protocol import ChannelError, Finding, Surroundings
from host_agent import features
from host_agent.errors import HostError, ProblemError
from host_agent.harnesses.protocol import Harness
from host_agent.settings import HostSettings
from host_agent.system.processes import open_spawner
from host_agent.workstation.offer import choose_default, load_harnesses
from orcalink.admin import databases
from orcalink.errors import StartError
from orcalink.process import announce
from orcalink.settings.tables import ChannelChoice
from storage.faults import first_line

COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}
GIT_SECONDS = 30


def show(subject: str, findings: Iterable[Finding]) -> None:
    for finding in findings:
        level = typer.style(f"{finding.level:4}", fg=COLOURS[finding.level])
        typer.echo(f"{level}  {subject}: {finding.text}")


def in_use(folder: Path) -> bool:
    """Whether a running Orcalink has claimed this folder."""
    try:
        if (folder / "lock").exists():
            with FileLock(folder / "lock", blocking=False, mode=0o600):
                pass
    except Timeout:
        return True
    except OSError as error:
        why = f"Cannot use {folder}: {error.strerror}. Run this as the user who runs Orcalink."
        raise StartError(why) from None
    return False


def surroundings(gateway_folder: Path, name: str) -> Surroundings:
    return Surroundings(name, gateway_folder / "channels" / name, (), announce)


async def check_channel(choice: ChannelChoice, around: Surroundings) -> Sequence[Finding]:
    try:
        return await choice.kind.setup.check(choice.settings, around)
    except ChannelError as failure:
        return [Finding("fail", str(failure))]


async def check_harnesses(
    settings: HostSettings, environment: Mapping[str, str]
) -> dict[str, Finding]:
    """Each coding agent that is installed, or named in the settings."""
    # Not the host's folder: opening a spawner there would end the running host's agents.
    with TemporaryDirectory() as scratch:
        async with open_spawner(Path(scratch), environment) as spawner:
            harnesses = load_harnesses(settings, spawner)
            if settings.harness:
                await choose_default(settings, harnesses)  # refuses what a host would
            named = {settings.harness, *settings.harnesses}
            return {
                name: await _check_harness(harness, needed=name in named)
                for name, harness in harnesses.items()
                if not harness.capabilities.takes_commands and (harness.installed or name in named)
            }


async def _check_harness(harness: Harness, *, needed: bool) -> Finding:
    if obstacle := await harness.obstacle():
        return Finding("fail" if needed else "note", obstacle)
    return Finding("ok", f"{harness.title} is logged in.")


def check_git(environment: Mapping[str, str]) -> Finding:
    fix = "Install it from https://git-scm.com, or add it to PATH: /diff and /undo need it."
    if (program := shutil.which("git", path=environment.get("PATH"))) is None:
        return Finding("fail", f"It is not on PATH. {fix}")
    try:
        version = subprocess.check_output(
            [program, "--version"], env=environment, errors="replace", timeout=GIT_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return Finding("fail", f"{program} does not run. {fix}")
    return Finding("ok", version.strip())


def check_sqlite(path: Path) -> Finding:
    if not path.exists():
        return Finding("note", "There is none yet. It is made at the first start.")
    try:
        databases.check(path)
    except sqlite3.Error as error:
        fix = "If it is damaged, keep a copy, and run `orcalink restore`."
        return Finding("fail", f"{path}: {first_line(error)}. {fix}")
    return Finding("ok", f"{path} is sound.")


def check_project(folder: Path) -> Finding:
    if not folder.is_dir():
        fix = "Make it, correct [host.projects], or run `orcalink project remove`."
        return Finding("fail", f"{folder} is not a folder. {fix}")
    return Finding("ok", str(folder))


async def check_features(
    settings: HostSettings, environment: Mapping[str, str]
) -> AsyncIterator[tuple[str, Finding]]:
    """Runs the `checks` in each host feature's `doctor.py`, where it has one.

    They yield a subject and an awaitable, which says what works or raises what to mend.
    """
    folders = iter_modules(features.__path__, f"{features.__name__}.")
    for module in filter(find_spec, (f"{each.name}.doctor" for each in folders if each.ispkg)):
        for subject, check in import_module(module).checks(settings, environment):
            try:
                yield subject, Finding("ok", await check)
            except ProblemError as error:
                said = Words()(f"problem.{error.problem.code}", **error.problem.values)
                yield subject, Finding("fail", f"{said} {error.problem.detail}".strip())
            except HostError as error:
                yield subject, Finding("fail", str(error))
