"""The runner: a process that holds one program's pipes, so that the program can outlast the host.

It records both directions from the host's last mark, and plays them to a host that connects anew.
It has only the standard library, and imports all that it needs as it starts: an upgrade may
replace every file under it.
"""

import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO

if sys.platform != "win32":  # where the host imports this file only for its constants
    import termios

VERSION = 1  # a host ends the runners of any other
PATIENCE_SECONDS = 3600  # for which a program waits for its host to come back
LARGEST_RECORD = 2**28  # bytes; past this, the program runs on but cannot be reattached
STDERR_KEPT = 4000
DRAIN_SECONDS = 0.3
RECHECK_SECONDS = 2
CHUNK = 2**16

HEADER = struct.Struct("!cI")  # a frame's kind, and the length of what follows
# From the host.
START, INPUT, END_INPUT, MARK, LEAVE = b"s", b"i", b"e", b"m", b"l"
# To the host. One that connects anew first gets `SENT` frames, then `HELLO`.
SENT, HELLO, STARTED, OUTPUT, ERRORS, EXITED = b"I", b"H", b"S", b"O", b"E", b"X"
BACKED_UP = b"B"  # whether input waits for the program to make room


def frame(kind: bytes, body: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(body)) + body


def take_frames(received: bytearray) -> Iterator[tuple[bytes, bytes]]:
    """Takes the whole ones out, so what a dying host wrote half of never reaches the program."""
    while len(received) >= HEADER.size:
        kind, length = HEADER.unpack_from(received)
        if len(received) < (end := HEADER.size + length):
            return
        body = bytes(memoryview(received)[HEADER.size : end])
        del received[:end]
        yield kind, body


class Record:
    """The latest bytes of a stream, numbered from its beginning, in a file that has no name."""

    def __init__(self, name: str) -> None:
        self.first = self.end = 0
        self._file = -1
        with suppress(OSError):  # a full disk costs the record, and never the program
            self._file = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
            os.unlink(name)  # noqa: PTH108

    @property
    def has_room(self) -> bool:
        return self.end - self.first + CHUNK <= LARGEST_RECORD

    def add(self, data: bytes) -> None:
        offset, written = self.end - self.first, 0
        self.end += len(data)
        if offset + len(data) <= LARGEST_RECORD:
            with suppress(OSError):
                written = os.pwrite(self._file, data, offset)
        if written < len(data):
            self.clear()

    def clear(self) -> None:
        self.first = self.end
        with suppress(OSError):
            os.ftruncate(self._file, 0)

    def drop_before(self, position: int) -> None:
        """If little follows, which then has to be copied."""
        if self.first <= position and self.end - position <= 16 * CHUNK:
            rest = b"".join(self.since(position))
            self.end = position
            self.clear()
            self.add(rest)

    def since(self, position: int) -> Iterator[bytes]:
        while self.first <= position < self.end:
            data = os.pread(self._file, min(CHUNK, self.end - position), position - self.first)
            position += len(data)
            yield data


class Runner:
    def __init__(self, name: str, host: socket.socket) -> None:
        self._name = name
        self._listener = socket.socket(socket.AF_UNIX)
        with suppress(OSError):
            self._listener.bind(name)  # relative, since a socket's path has to be short
            os.chmod(name, 0o600)  # noqa: PTH101
        self._listener.listen()
        self._output, self._input = Record(f"{name}.out"), Record(f"{name}.in")
        self._errors = b""
        self._note: object = None  # the host's; without one, the program is not worth keeping
        self._output_mark = self._input_mark = 0
        self._touched = False  # the program was started, or written to, since the mark
        self._program: subprocess.Popen[bytes] | None = None
        self._pipes: dict[int, bytes] = {}  # that are read, with the kind of frame for each
        self._stdin: FileIO | None = None
        self._is_terminal = False
        self._unwritten, self._input_ends, self._backed_up = bytearray(), False, False
        self._drain_until: float | None = None
        self._exit_code: int | None = None  # once all of its output has been read
        self._terminated = False
        self._alone_since = 0.0
        host.setblocking(False)
        self._host: socket.socket | None = host
        self._replay: Iterator[bytes] | None = None  # what a new host has yet to get
        self._received, self._unsent = bytearray(), bytearray()

    def run(self) -> bool:
        """Returns whether the program and all that it has started are to be ended."""
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_terminated", True))
        while self._host or self._is_awaited():
            if not self._step(signals):
                return False
            # The program is told as well, and its last words need somewhere to go.
            over = not self._program or (self._exit_code is not None and not self._unsent)
            if self._terminated and over:
                return False
        return True

    def _is_awaited(self) -> bool:
        patient = time.monotonic() < self._alone_since + PATIENCE_SECONDS
        findable = os.path.exists(self._name)  # noqa: PTH110
        return patient and findable and self._note is not None and self._is_whole

    @property
    def _is_whole(self) -> bool:
        return self._output.first <= self._output_mark and self._input.first <= self._input_mark

    def _step(self, signals: int) -> bool:
        """Waits for something to do, and does it. False once the host has let the runner go."""
        while self._replay and len(self._unsent) < CHUNK:
            if (replayed := next(self._replay, None)) is None:
                self._replay = None
            self._unsent += replayed or b""
        host, stdin = self._host, self._stdin
        flowing = len(self._unsent) < CHUNK if host else self._output.has_room
        readable, _, _ = select.select(
            [signals, (host or self._listener).fileno(), *(self._pipes if flowing else ())],
            [
                each
                for each, data in ((host, self._unsent), (stdin, self._unwritten))
                if each and data
            ],
            [],
            self._timeout(),
        )
        if signals in readable:
            os.read(signals, CHUNK)
        for pipe in self._pipes.keys() & readable:
            self._read(pipe)
        if host and host.fileno() in readable and not self._receive(host):
            return False
        if self._listener.fileno() in readable:
            self._accept()
        self._write()
        if not self._replay:
            self._watch_exit()
        if self._host and self._unsent:
            self._send(self._host)
        return True

    def _timeout(self) -> float | None:
        if self._drain_until is not None and self._exit_code is None:
            return DRAIN_SECONDS
        return None if self._host else RECHECK_SECONDS

    def _accept(self) -> None:
        self._host, self._replay = self._listener.accept()[0], self._replayed()
        self._host.setblocking(False)
        self._received.clear()

    def _replayed(self) -> Iterator[bytes]:
        yield from (frame(SENT, data) for data in self._input.since(self._input_mark))
        hello = {
            "version": VERSION,
            "note": self._note,
            "position": self._output_mark,
            "touched": self._touched,
            "command": self._program.args if self._program else [],
        }
        yield frame(HELLO, json.dumps(hello).encode())
        yield from (frame(OUTPUT, data) for data in self._output.since(self._output_mark))
        yield frame(ERRORS, self._errors)
        yield frame(BACKED_UP, b"%d" % self._backed_up)
        if self._exit_code is not None:
            yield frame(EXITED, b"%d" % self._exit_code)

    def _tell(self, kind: bytes, body: bytes) -> None:
        if self._host:
            self._unsent += frame(kind, body)

    def _send(self, host: socket.socket) -> None:
        with suppress(OSError):  # if the host is gone, reading finds that out after its last frame
            del self._unsent[: host.send(self._unsent)]

    def _receive(self, host: socket.socket) -> bool:
        data = b""
        with suppress(OSError):
            data = host.recv(CHUNK)
        if not data:
            host.close()
            self._host, self._replay, self._alone_since = None, None, time.monotonic()
            self._unsent.clear()
        self._received += data
        for kind, body in take_frames(self._received):
            if kind == LEAVE:
                return False
            self._obey(kind, body)
        return True

    def _obey(self, kind: bytes, body: bytes) -> None:
        self._touched = kind != MARK
        if kind == START:
            self._start(**json.loads(body))
        elif kind == INPUT:
            self._input.add(body)
            self._unwritten += body
        elif kind == END_INPUT:
            self._input_ends = True
        elif kind == MARK:
            self._output_mark, self._note = json.loads(body)
            self._input.clear()
            self._input_mark = self._input.end
            self._output.drop_before(self._output_mark)

    def _start(
        self, command: list[str], folder: str, environment: dict[str, str], streams: str
    ) -> None:
        theirs: list[int] = []
        try:
            stdin, stdout, stderr = theirs = self._open(streams)
            self._program = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
            self._tell(STARTED, b"")
        except (OSError, ValueError) as error:
            self._tell(STARTED, str(error).encode(errors="replace"))
            self._touched = False
        for file in set(theirs):
            os.close(file)

    def _open(self, streams: str) -> list[int]:
        """Returns the program's input, output and error output."""
        if streams == "terminal":
            master, slave = _open_terminal()
            self._stdin, self._is_terminal = FileIO(os.dup(master), "w"), True
            self._pipes[master], theirs = OUTPUT, [slave] * 3
        elif streams == "pipes":
            (stdin, written), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
            self._stdin = FileIO(written, "w")
            self._pipes, theirs = {output: OUTPUT, errors: ERRORS}, [stdin, stdout, stderr]
        else:
            output, stdout = os.pipe()
            self._pipes[output], theirs = OUTPUT, [os.open(os.devnull, os.O_RDONLY), stdout, stdout]
        for file in [*self._pipes, *([self._stdin.fileno()] if self._stdin else [])]:
            os.set_blocking(file, False)
        return theirs

    def _write(self) -> None:
        try:
            if self._stdin and self._unwritten:
                del self._unwritten[: os.write(self._stdin.fileno(), self._unwritten)]
        except BlockingIOError:
            pass
        except OSError:  # nothing is left to read it
            self._unwritten.clear()
        if self._stdin and self._input_ends and (self._is_terminal or not self._unwritten):
            self._stdin.close()
            self._stdin = None
            if self._is_terminal:  # which hangs it up
                self._close_pipes()
        if not self._stdin:
            self._unwritten.clear()
        if self._backed_up != bool(self._unwritten) and not self._replay:
            self._backed_up = not self._backed_up
            self._tell(BACKED_UP, b"%d" % self._backed_up)

    def _close_pipes(self) -> None:
        while self._pipes:
            os.close(self._pipes.popitem()[0])

    def _read(self, pipe: int) -> None:
        try:
            data = os.read(pipe, CHUNK)
        except BlockingIOError:
            return
        except OSError:  # which is how a terminal ends on Linux
            data = b""
        if not data:
            del self._pipes[pipe]
            os.close(pipe)
            return
        if (kind := self._pipes[pipe]) == OUTPUT:
            self._output.add(data)
        else:
            self._errors = (self._errors + data)[-STDERR_KEPT:]
        self._tell(kind, data)

    def _watch_exit(self) -> None:
        program = self._program
        if not program or self._exit_code is not None or program.poll() is None:
            return
        self._drain_until = self._drain_until or time.monotonic() + DRAIN_SECONDS
        # What it left in the background holds the pipes open, so their end may never come.
        if not self._pipes or time.monotonic() >= self._drain_until:
            for pipe in list(self._pipes):
                self._read(pipe)
            self._close_pipes()
            self._exit_code = program.returncode
            self._tell(EXITED, b"%d" % program.returncode)

    def terminate_program(self) -> None:
        if self._program and self._program.poll() is None:
            with suppress(OSError):
                os.killpg(self._program.pid, signal.SIGTERM)


def _open_terminal() -> tuple[int, int]:
    """The runner's end of a pseudo-terminal, and the program's. It does not echo what is typed."""
    master, slave = os.openpty()
    modes = termios.tcgetattr(slave)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(slave, termios.TCSANOW, modes)
    termios.tcsetwinsize(slave, (50, 200))
    return master, slave


def main(name: str, host: str, *reaping: str) -> None:
    """`reaping` is a command that ends all that the program has started."""
    os.set_inheritable(int(host), False)
    runner, abandoned = Runner(name, socket.socket(fileno=int(host))), True
    try:
        abandoned = runner.run()
    finally:
        with suppress(OSError):
            os.unlink(name)  # noqa: PTH108
        if abandoned:
            with suppress(OSError):
                subprocess.run(reaping, stdin=subprocess.DEVNULL, check=False)
            runner.terminate_program()  # in case an upgrade has taken that command away


if __name__ == "__main__":
    main(*sys.argv[2:])  # the first only names it in a list of processes
