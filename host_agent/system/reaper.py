"""Finds and ends process trees. The host's calls that depend on the operating system are here.

A tree is known by a marker in its environment, which outlasts `setsid`, `nohup` and the death of
a parent, and which a reused process id does not have. Run as a program, this file waits for the
host to die and then ends what it left, except the runners.
"""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

GRACE_SECONDS = 3
ROUNDS = 10  # a tree may fork while it is being ended


def shell_of(environment: Mapping[str, str]) -> tuple[str, str]:
    """The user's shell, and its flag for running one command."""
    if sys.platform == "win32":
        return environment.get("COMSPEC", "cmd.exe"), "/c"
    return environment.get("SHELL") or "/bin/sh", "-c"


def sleep_inhibitor() -> tuple[str, ...]:
    """A command that keeps the system awake until its input closes. Empty if there is none."""
    if sys.platform == "win32":
        # ES_CONTINUOUS | ES_SYSTEM_REQUIRED, which lasts as long as the thread that asks.
        hold = "ctypes.windll.kernel32.SetThreadExecutionState(0x80000001)"
        return sys.executable, "-I", "-c", f"import ctypes, sys; {hold}; sys.stdin.read()"
    if sys.platform == "darwin":
        return "/usr/bin/caffeinate", "-i", "/bin/cat"
    if Path("/run/systemd/system").is_dir():  # in a container, systemd may be there but not run
        why = "--why=An agent is working"
        return "systemd-inhibit", "--what=idle:sleep", "--who=Orcalink", why, "cat"
    return ()


def detached() -> dict[str, Any]:
    """What starts a process out of reach of the host's Ctrl+C, and without a window."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def command(variable: str, prefix: str) -> tuple[str, ...]:
    """A command that waits for its input to close, and then ends those processes."""
    return sys.executable, "-P", __file__, variable, prefix


def watchdog(variable: str, prefix: str, sockets: Path) -> tuple[str, ...]:
    """As `command`, for a long wait. It spares the runners that have a socket in that folder."""
    reaping = *command(variable, prefix), str(sockets)
    if sys.platform == "win32":
        return reaping
    return "/bin/sh", "-c", 'read _; exec "$@"', "watchdog", *reaping  # waits in a tenth the memory


def terminal_taker() -> tuple[str, ...]:
    """Runs the command that follows it under the control of the terminal on its input.

    A `preexec_fn` could do that too, but may deadlock in a process that has threads.
    """
    program = """import os, signal, sys
os.login_tty(0)
for ignored in signal.SIGINT, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])"""
    return sys.executable, "-I", "-S", "-c", program


def reap(variable: str, *prefixes: str, spare: tuple[str, ...] = ()) -> None:
    """End every process whose `variable` starts with one of these, and its kin. Blocks.

    A marker that starts with one of `spare` does not count.
    """
    doomed: set[psutil.Process] = set()
    for attempt in range(ROUNDS):
        doomed = set(filter(_lives, doomed | _marked(variable, prefixes, spare)))
        if not doomed:
            return
        for process in doomed:
            with suppress(psutil.Error):
                (process.kill if attempt else process.terminate)()
        deadline = time.monotonic() + (0.2 if attempt else GRACE_SECONDS)
        # Not `psutil.wait_procs`, which would take the exit codes that asyncio is waiting for.
        while any(map(_lives, doomed)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _marked(
    variable: str, prefixes: tuple[str, ...], spare: tuple[str, ...]
) -> set[psutil.Process]:
    everyone = {process: _session(process) for process in _processes()}
    marked = {process for process in everyone if _has_marker(process, variable, prefixes, spare)}
    # One that cleared its environment is still a descendant, or shares a session.
    sessions = {everyone[process] for process in marked} - {None}
    kin = {process for process, session in everyone.items() if session in sessions}
    descendants: set[psutil.Process] = set()
    for process in sorted(marked, key=lambda each: each.pid):  # so parents mostly come first
        if process not in descendants:  # each such search reads every process
            with suppress(psutil.Error):
                descendants.update(process.children(recursive=True))
    own = psutil.Process()
    return (marked | kin | descendants) - {own, *own.parents()}


def _processes() -> list[psutil.Process]:
    # Not `psutil.process_iter`, whose cache remembers a reused id as the process that had it.
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            found.append(psutil.Process(pid))
    return found


def _has_marker(
    process: psutil.Process, variable: str, prefixes: tuple[str, ...], spare: tuple[str, ...]
) -> bool:
    try:
        marker = process.environ().get(variable)
    except (psutil.Error, OSError):
        return False
    return marker is not None and marker.startswith(prefixes) and not marker.startswith(spare)


def _session(process: psutil.Process) -> int | None:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.getsid(process.pid)
    return None


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def main(variable: str, prefix: str, sockets: str = "") -> None:
    sys.stdin.read()  # returns when the host's end of the pipe closes, however it died
    runners = Path(sockets).glob("*.*") if sockets else ()
    reap(variable, prefix, spare=tuple(each.name for each in runners))


if __name__ == "__main__":
    main(*sys.argv[1:])
