"""Runs what a `client.pl` asks for: in a view of the sandbox, or outside if that was approved."""

import fcntl
import json
import os
import re
import select
import shlex
import signal
import socket
import termios
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from host_agent.system.sandbox.supervisor import namespaces
from host_agent.system.sandbox.supervisor.namespaces import Namespaces
from host_agent.system.sandbox.supervisor.orders import (
    APPROVED,
    KEEP,
    SHARED,
    Approved,
    ViewSettings,
)

LARGEST_REQUEST = 2**23
MARKER = re.compile(r"ORCALINK_[0-9A-F]{16}")  # by which Stop finds a process


class Request(NamedTuple):
    folder: str
    command: list[str]
    environment: dict[str, str]


def serve_agent(
    client: socket.socket, sandbox: Namespaces, opened: Sequence[int], view: ViewSettings
) -> None:
    request = _receive(client)
    namespaces.join([*sandbox.shared, *opened])
    _run(client, request._replace(environment=request.environment | view["environment"]), True)


def serve_command(
    client: socket.socket, sandbox: Namespaces, opened: Sequence[int], view: ViewSettings
) -> None:
    request = _receive(client)
    if approved := _take_approval(request.command):
        # Nothing but the approved text comes from inside.
        markers = {k: v for k, v in request.environment.items() if MARKER.fullmatch(k)}
        command = [*approved["shell"], approved["command"]]
        _run(client, Request(approved["folder"], command, dict(os.environ) | markers), False)
    else:
        environment = _for_command(request.environment, view, os.path.abspath(SHARED))
        if environment.pop(KEEP, ""):  # in a view of its own, where no command can read them
            opened = sandbox.view(view["mounts"])
        namespaces.join([*sandbox.shared, *opened])
        _run(client, request._replace(environment=environment), True)


def _receive(client: socket.socket) -> Request:
    """This process takes over the client's streams, so that its errors go there too."""
    size, streams, _, _ = socket.recv_fds(client, 4, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sent = client.recv(min(int.from_bytes(size), LARGEST_REQUEST), socket.MSG_WAITALL)
    folder, count, *rest = os.fsdecode(sent).split("\0")
    pairs = (variable.partition("=") for variable in rest[int(count) :])
    return Request(folder, rest[: int(count)], {name: value for name, _, value in pairs})


def _for_command(given: dict[str, str], view: ViewSettings, shared: str) -> dict[str, str]:
    inherited = (name for name in view["inherited_secrets"] if given.get(name) == os.getenv(name))
    removed = {*view["secrets"], *inherited} - set(given.get(KEEP, "").split())
    # What names the wrapper is the agent's: a command is inside already, and cannot see it.
    kept = {k: v for k, v in given.items() if k not in removed and not v.startswith(shared)}
    shell = {"SHELL": os.getenv("SHELL", "/bin/sh")} if "SHELL" in given else {}
    return shell | kept | view["environment"]


def _take_approval(command: Sequence[str]) -> Approved | None:
    for entry in os.scandir(APPROVED):
        with suppress(FileNotFoundError), open(entry, "rb") as file:
            approved: Approved = json.load(file)
            if _bare(approved["command"]) in map(_bare, _scripts_in(command)):
                os.unlink(entry)  # whoever manages this has it
                return approved
    return None


def _scripts_in(command: Sequence[str]) -> Iterator[str]:
    """A harness passes a command on as an argument, after lines of its own, or to `eval`."""
    for argument in command:
        yield argument
        yield from (argument[line.end() :] for line in re.finditer("\n", argument[:2000]))
        with suppress(ValueError):
            words = shlex.split(argument)
            yield from (word for verb, word in pairwise(words) if verb == "eval")


def _bare(script: str) -> str:
    """Without what a harness changes as it quotes one."""
    return re.sub(r"""[\s'"\\]""", "", script).replace("</dev/null", "")


def _run(client: socket.socket, request: Request, inside: bool) -> None:
    """Passes on the client's signals, and then the program's exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    program = namespaces.fork(lambda: _become(request, inside))
    os.closerange(0, 3)
    ended = os.pidfd_open(program)
    while ended not in select.select([ended, client.fileno()], [], [])[0]:
        number = b""
        with suppress(OSError):
            number = client.recv(1)
        with suppress(ProcessLookupError):  # it leads a group only once it has started
            os.killpg(program, number[0] if number else signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(program, 0)[1])
    with suppress(OSError):
        client.send(bytes([code if code >= 0 else 128 - code]))


def _become(request: Request, inside: bool) -> None:
    os.setsid()
    with suppress(OSError):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    if inside:
        namespaces.drop_privileges()
    os.chdir(request.folder)
    try:
        namespaces.execute(request.command, request.environment)
    except FileNotFoundError:
        hint = "cannot be found there; the project's `readable` setting adds folders"
        raise namespaces.SandboxError(f"{request.command[0]} {hint}") from None
