"""The command lines that confine a program: bubblewrap on Linux, and Seatbelt on macOS."""

import json
import os
import platform
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.system.processes import Spawner

TEMP = "/tmp"


@dataclass(frozen=True)
class SandboxPaths:
    """Real paths that exist. Each line overrides those above it."""

    writable: Sequence[Path]
    hidden_folders: Sequence[Path]
    hidden_files: Sequence[Path]
    reopened: Sequence[Path]  # writable, though under a hidden folder
    frozen: Sequence[Path]  # read only


def bubblewrap(paths: SandboxPaths, folder: Path) -> list[str]:
    # The network is shared, for the model and the MCP server. A process namespace of its own
    # keeps `/proc/PID/root` from leading out, and lets nothing outlive the sandbox.
    arguments = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", TEMP]
    arguments += ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    # Harnesses run parts of Orcalink, such as Codex's hook, and it may be installed under /tmp.
    installed = _existing([Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[2]])
    for option, listed in (
        ("--ro-bind", [path for path in installed if path.is_relative_to(TEMP)]),
        ("--bind", paths.writable),
        ("--tmpfs", paths.hidden_folders),
        ("--bind", paths.reopened),
        ("--ro-bind", paths.frozen),
    ):
        for path in map(str, listed):
            arguments += [option, path] if option == "--tmpfs" else [option, path, path]
    for path in map(str, paths.hidden_files):
        arguments += ["--ro-bind", os.devnull, path]
    for path in map(str, paths.hidden_folders):
        arguments += ["--remount-ro", path]
    return [*arguments, "--setenv", "TMPDIR", TEMP, "--chdir", str(folder), "--"]


def seatbelt(paths: SandboxPaths, temp: Path) -> list[str]:
    """For macOS, where it has never been run. In a profile, the last rule that matches wins."""
    rules = ["(version 1)", "(allow default)", "(deny file-write*)"]
    for rule, listed in (
        ("allow file-write*", [Path("/dev"), *paths.writable]),
        ("deny file-read-data file-write*", [*paths.hidden_folders, *paths.hidden_files]),
        ("allow file-read-data file-write*", [*paths.reopened, temp]),
        ("deny file-write*", paths.frozen),
    ):
        rules += (f"({rule} (subpath {json.dumps(str(p), ensure_ascii=False)}))" for p in listed)
    return ["-p", "\n".join(rules), "/usr/bin/env", f"TMPDIR={temp}"]


def command_line(spawner: Spawner, paths: SandboxPaths, folder: Path, temp: Path) -> list[str]:
    """What a program is started within. `temp` is its temporary folder on macOS."""
    mac = platform.system() == "Darwin"
    name = "sandbox-exec" if mac else "bwrap"
    if (program := spawner.find(name)) is None:
        raise ProblemError("sandbox_missing", command=name)
    return [program, *(seatbelt(paths, temp) if mac else bubblewrap(paths, folder))]


def paths_for(
    own: Sequence[Path], extra: Sequence[Path], private: Sequence[Path], frozen: Sequence[Path]
) -> SandboxPaths:
    """`own` is writable even under what is `private`, and `extra` only elsewhere."""
    private = _existing(private)
    outermost = [path for path in private if not set(path.parents) & set(private)]
    writable = _existing([*own, *extra])
    return SandboxPaths(
        # A folder that is mounted cannot be renamed, which would uncover what it hides.
        writable=_existing([*writable, *_between(writable, outermost)]),
        hidden_folders=[path for path in outermost if path.is_dir()],
        hidden_files=[path for path in outermost if not path.is_dir()],
        reopened=[path for path in _existing(own) if set(path.parents) & set(private)],
        frozen=_existing(frozen),
    )


def _existing(paths: Iterable[Path]) -> list[Path]:
    """Resolved, each after the folders that it lies in."""
    return sorted({path.resolve() for path in paths if path.exists()})


def _between(outer: Sequence[Path], inner: Sequence[Path]) -> list[Path]:
    return [up for path in inner for up in path.parents if set(up.parents) & set(outer)]


def git_folders(project: Path) -> list[Path]:
    """Where the project's repository keeps its data, which its worktrees share."""
    for dot_git in (folder / ".git" for folder in (project, *project.parents)):
        if dot_git.is_symlink():
            break
        if (dot_git / "HEAD").is_file():
            return [dot_git]
        if dot_git.is_file():
            own = (dot_git.parent / pointer(dot_git)).resolve()
            # An agent could have written that file, so the repository has to point back to it.
            back = own / "gitdir"
            linked = own.parent.name == "worktrees" and back.is_file()
            mutual = linked and (own / pointer(back)).resolve() == dot_git
            return [own.parents[1]] if mutual else []
    return []


def pointer(file: Path) -> str:
    return file.read_text("utf-8", errors="replace").strip().removeprefix("gitdir: ")
