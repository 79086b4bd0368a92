"""The host's end of a runner's socket. `runner.py` is the program at the other end."""

import asyncio
import json
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import JsonValue

from host_agent.system import runner
from host_agent.system.child import LONGEST_LINE, Child, Reap

AVAILABLE = sys.platform != "win32"
FOLDER = "runners"  # in the host's own; it has each runner's socket, named like its marker
LONGEST_SOCKET_PATH = 100  # bytes: Linux allows 107, and macOS 103
HELLO_SECONDS = 10

Streams = Literal["pipes", "output", "terminal"]  # `output` has the errors too, and no input


class _Output(asyncio.StreamReader):
    _buffer: bytearray
    _limit: int
    received = 0  # bytes, since the program's start

    def hold_at_most(self, size: int) -> None:
        """Past about twice that, the program waits for the reader."""
        self._limit = size

    @property
    def position(self) -> int:
        """Of the next byte to be read."""
        return self.received - len(self._buffer)


class _Input:
    """Each write reaches the program whole or not at all. The runner takes it at once."""

    def __init__(self, owner: "Runner") -> None:
        self._owner = owner

    def write(self, data: bytes) -> None:
        self._owner.send(runner.INPUT, data)

    async def drain(self) -> None:
        if self._owner.exit_code is not None:
            raise ConnectionResetError

    def close(self) -> None:
        self._owner.send(runner.END_INPUT)

    async def wait_closed(self) -> None:
        """There is nothing to wait for."""


class Runner(Child, asyncio.Protocol):
    """A program under a runner. After a `mark` with a note, it outlasts the host."""

    stdout: _Output

    def __init__(self, marker: str, reap: Reap) -> None:
        super().__init__(reap)
        self.marker = marker
        self.stdout, self.stdin = _Output(LONGEST_LINE), _Input(self)
        self.lost = False  # the runner itself was killed
        self.backed_up = False  # the program has yet to make room for what was written to it
        # These four are what earlier hosts left, as of their last mark.
        self.command: Sequence[str] = ()
        self.note: JsonValue = None
        self.sent = bytearray()
        self.touched = False  # the program has been started or written to since
        self._received = bytearray()
        self._hello: asyncio.Future[bool] = asyncio.Future()
        self._started: asyncio.Future[bytes] = asyncio.Future()
        self._ending = False

    async def start(
        self, command: Sequence[str], folder: Path, environment: Mapping[str, str], streams: Streams
    ) -> None:
        """Raises `OSError` if the program cannot be started."""
        given = {"command": command, "folder": str(folder), "environment": environment}
        self.send(runner.START, json.dumps(given | {"streams": streams}).encode())
        if error := await asyncio.shield(self._started):
            raise OSError(error.decode())

    def mark(self, note: JsonValue, position: int | None = None) -> None:
        """The next host finds the note, and the output from there or from what is unread now."""
        position = self.stdout.position if position is None else position
        self.send(runner.MARK, json.dumps([position, note]).encode())
        self.sent = bytearray()

    def leave(self) -> None:
        """Lets the runner go once its program has exited. What that left running stays."""
        self._ending = True
        self.send(runner.LEAVE)
        self._socket.close()

    async def end(self) -> None:
        self._ending = True
        await super().end()
        self._socket.abort()

    def send(self, kind: bytes, body: bytes = b"") -> None:
        if not self._socket.is_closing():
            self._socket.write(runner.frame(kind, body))

    async def attach(self, path: Path) -> bool:
        """Whether a runner of this version answers there."""
        with suppress(OSError), short_path(path) as address:
            await asyncio.get_running_loop().create_unix_connection(lambda: self, address)
            await asyncio.wait([self._hello], timeout=HELLO_SECONDS)
            if self._hello.done() and self._hello.result():
                return True
            self._socket.abort()
        return False

    async def connect(self, connection: socket.socket) -> None:
        await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=connection)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._socket = transport
        self.stdout.set_transport(transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        for kind, body in runner.take_frames(self._received):
            match kind:
                case runner.OUTPUT:
                    self.stdout.received += len(body)
                    self.stdout.feed_data(body)
                case runner.ERRORS:
                    self._complains(body)
                case runner.EXITED:
                    self._exit(int(body))
                case runner.BACKED_UP:
                    self.backed_up = body == b"1"
                case runner.STARTED:
                    self._started.set_result(body)
                case runner.SENT:
                    self.sent += body
                case runner.HELLO:
                    self._greeted(json.loads(body))

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._hello.done():
            self._hello.set_result(False)
        if not self._started.done():
            self._started.set_result(b"Its runner has ended.")
        if self.exit_code is None:
            self.lost = not self._ending
            self._exit(-signal.SIGKILL)

    def _greeted(self, hello: dict[str, Any]) -> None:
        if hello["version"] != runner.VERSION:
            self._socket.abort()
            return
        self.note, self.command, self.touched = hello["note"], hello["command"], hello["touched"]
        self.stdout.received = hello["position"]
        self._hello.set_result(True)

    def _exit(self, code: int) -> None:
        self.exit_code = code
        self.stdout.feed_eof()
        self._exited.set()
        self._stderr_closed.set()


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """An address for a socket at this path, however deep in the file system that lies."""
    if len(bytes(path)) <= LONGEST_SOCKET_PATH:
        yield str(path)
        return
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="") as private:
        (link := Path(private, "d")).symlink_to(path.parent.absolute())
        yield str(link / path.name)
