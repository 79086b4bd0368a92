"""A process that holds the `orca` server's port, so that agents' calls wait while the host is away.

It passes each request to the host's socket under an id of its own, and again to the next host if
it gets no answer. Like a runner, it has only the standard library. Its folder is the runners'.
"""

import json
import os
import re
import select
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

HOST_SOCKET = "tools"
CALL_HEADER = "orca-call"
LONGEST_HEAD, LONGEST_BODY = 2**16, 2**24
MOST_CONNECTIONS = 256
MOST_TRIES = 50  # that reach a host, in case it is the call that kills it
REQUEST_SECONDS, RETRY_SECONDS, HEARTBEAT_SECONDS, RECHECK_SECONDS = 30, 0.1, 15, 2
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
EVENT_END = re.compile(rb"\r?\n\r?\n")


class AgentGoneError(Exception):
    pass


class Exchange:
    """One request of an agent's, and its answer."""

    def __init__(self, agent: socket.socket) -> None:
        self._agent = agent
        self._streaming = False  # the agent has the head of an event stream
        with agent.makefile("rb") as stream:
            method, target, _ = stream.readline(LONGEST_HEAD).split()
            headers: list[bytes] = []
            while (line := stream.readline(LONGEST_HEAD)).strip() and len(headers) < 100:
                headers.append(line)
            if (length := _length(b"".join(headers))) > LONGEST_BODY:
                raise ValueError("too long")
            self._body = stream.read(length)
        if len(self._body) < length:
            raise ValueError("cut off")
        self._posts = method == b"POST"
        # HTTP/1.0, so that the answer is not chunked. The first header of a name is the one read.
        ours = f" HTTP/1.0\r\n{CALL_HEADER}: {os.urandom(16).hex()}\r\n".encode()
        self._head = b"%s %s%s%s\r\n" % (method, target, ours, b"".join(headers))

    def serve(self) -> None:
        for _ in range(MOST_TRIES):
            with self._host() as host, suppress(OSError, EOFError):
                host.sendall(self._head + self._body)
                self._pass_answer(host)
                return
            if not self._posts:
                return

    def _host(self) -> socket.socket:
        beat_at = time.monotonic() + HEARTBEAT_SECONDS
        while (host := connect()) is None:
            if _readable([self._agent], RETRY_SECONDS):
                raise AgentGoneError
            if time.monotonic() > beat_at:
                beat_at += HEARTBEAT_SECONDS
                self._beat()
        return host

    def _beat(self) -> None:
        """Harnesses give up on a call that is silent."""
        match _parsed(self._body):
            case {"method": "tools/call", "params": {"_meta": {"progressToken": token}}}:
                params = {"progressToken": token, "progress": time.time()}
                note = {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
                self._stream(f"event: message\r\ndata: {json.dumps(note)}".encode())
            case {"method": "tools/call"}:
                self._stream(b": waiting for the host")

    def _pass_answer(self, host: socket.socket) -> None:
        """Only whole events and whole answers, so that another host can take over at any point."""
        received = b""
        while b"\r\n\r\n" not in received:
            received += self._receive(host)
        head, _, received = received.partition(b"\r\n\r\n")
        if b"text/event-stream" not in head.lower():
            while len(received) < _length(head):
                received += self._receive(host)
            if not self._streaming:
                self._send(head + b"\r\n\r\n" + received)
            return
        self._stream(b"")
        while True:
            *events, received = EVENT_END.split(received)
            for event in events:
                self._stream(event)
                if _is_answer(event):
                    return
            received += self._receive(host)

    def _receive(self, host: socket.socket) -> bytes:
        if self._agent.fileno() in _readable([host, self._agent], None):
            raise AgentGoneError
        if data := host.recv(2**20):
            return data
        raise EOFError

    def _stream(self, event: bytes) -> None:
        self._send(STREAM_HEAD * (not self._streaming) + (event and event + b"\r\n\r\n"))
        self._streaming = True

    def _send(self, data: bytes) -> None:
        try:
            self._agent.sendall(data)
        except OSError:
            raise AgentGoneError from None


def _readable(sockets: list[socket.socket], seconds: float | None) -> list[int]:
    waiting = select.poll()
    for each in sockets:
        waiting.register(each, select.POLLIN)
    return [file for file, _ in waiting.poll(seconds and seconds * 1000)]


def _length(head: bytes) -> int:
    found = re.search(rb"(?im)^content-length:\s*(\d+)", head)
    return int(found[1]) if found else 0


def _parsed(text: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _is_answer(event: bytes) -> bool:
    message = _parsed(event.partition(b"data:")[2])
    return isinstance(message, dict) and "method" not in message


def connect() -> socket.socket | None:
    host = socket.socket(socket.AF_UNIX)
    with suppress(OSError):
        host.connect(HOST_SOCKET)
        return host
    host.close()
    return None


def serve(agent: socket.socket) -> None:
    with agent, suppress(OSError, ValueError, AgentGoneError):
        agent.settimeout(REQUEST_SECONDS)
        agent.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        exchange = Exchange(agent)
        agent.settimeout(None)
        exchange.serve()


def accept(listening: socket.socket) -> None:
    while True:
        with suppress(OSError):
            agent, _ = listening.accept()
            if threading.active_count() < MOST_CONNECTIONS:
                threading.Thread(target=serve, args=[agent], daemon=True).start()
            else:
                agent.close()


def main(listening: str, patience_seconds: str) -> None:
    """Ends once there is neither a host nor a runner that waits for one."""
    server = socket.socket(fileno=int(listening))
    threading.Thread(target=accept, args=[server], daemon=True).start()
    seen_at = time.monotonic()
    while time.monotonic() < seen_at + float(patience_seconds):
        time.sleep(RECHECK_SECONDS)
        if host := connect():
            host.close()
            seen_at = time.monotonic()
        elif not any("." in name for name in os.listdir()):  # noqa: PTH208
            return


if __name__ == "__main__":
    main(*sys.argv[2:])  # the first only names it in a list of processes
