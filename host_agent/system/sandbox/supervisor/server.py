"""The supervisor's loop. Its working folder is the sandbox's own."""

import errno
import json
import os
import select
import selectors
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from host_agent.system.sandbox.supervisor import orders, ports, programs, proxy
from host_agent.system.sandbox.supervisor.namespaces import Namespaces, SandboxError, fork
from host_agent.system.sandbox.supervisor.orders import Status, Update, View

CHECK_SECONDS = 5
MOST_PORTS = 300  # of the workstation's, lowest first
MOST_CHILDREN = 500  # programs and connections at once; more are refused


class Supervisor:
    def __init__(self, bwrap: str) -> None:
        self._namespaces = Namespaces(bwrap)
        self._network: orders.NetworkSettings = {"allowed": [], "proxies": {}}
        self._opened: set[str] = set()
        self._settings: dict[View, orders.ViewSettings] = {}
        self._views: dict[View, list[int]] = {}
        self._agent_views: set[int] = set()  # the inodes of its mount namespaces, old ones too
        self._ports: dict[tuple[str, int], socket.socket] = {}
        self._ran = False
        self._children: set[int] = set()
        self._outdated = False
        self._held: list[tuple[View, socket.socket]] = []  # until the views are up to date
        self._selector = selectors.PollSelector()
        self._listen(_unix(orders.CONTROL), self._obey)
        self._listen(_unix(orders.START_AGENT), partial(self._start, "agent"))
        self._listen(_unix(orders.START_COMMAND), partial(self._start, "commands"))
        [inside] = self._namespaces.listen([("127.0.0.1", orders.PROXY_PORT)])
        self._listen(inside, partial(self._connect, proxy.serve_proxy))

    def serve(self, patience: float) -> None:
        """Until it is told to end, or has waited in vain for a host."""
        seen = time.monotonic()
        while True:
            ready = self._selector.select(CHECK_SECONDS)
            if time.monotonic() - seen > CHECK_SECONDS:
                if _host_answers():
                    seen = time.monotonic()
                elif time.monotonic() - seen > patience or not self._namespaces.has_others(()):
                    return
            for key, _ in ready:
                with suppress(OSError):  # such as a client that has left, or a port just closed
                    listening, handle = key.data
                    with listening.accept()[0] as client:
                        handle(client)

    def _listen(self, listening: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        listening.setblocking(False)
        self._selector.register(listening, selectors.EVENT_READ, (listening, handle))

    def _obey(self, host: socket.socket) -> None:
        with host.makefile("rb") as lines:
            line = lines.readline()
        if not line.endswith(b"\n"):
            return
        order: orders.Order = json.loads(line)
        if order == "end":
            sys.exit()
        failure = ""
        try:
            if order == "outdate":
                self._outdated = True
                self._copy_ports()
            elif isinstance(order, dict):
                self._update(order)
                self._start_held()
        except (SandboxError, OSError) as error:
            failure = str(error)
        busy = self._namespaces.has_others(self._agent_views)
        status = Status(failure=failure, busy=busy, ran=self._ran or busy)
        if order == "checked":
            self._ran = busy
        host.sendall(f"{json.dumps(status)}\n".encode())

    def _update(self, update: Update) -> None:
        """What is running keeps the view that it started in."""
        self._opened.update(update["opened"])
        self._network = update["network"]
        self._network["allowed"] += self._opened
        for name, view in update["views"].items():
            old = self._settings.pop(name, None)
            if not old or (old["mounts"], old["stamp"]) != (view["mounts"], view["stamp"]):
                for namespace in self._views.pop(name, ()):
                    os.close(namespace)
                self._views[name] = self._namespaces.view(view["mounts"])
                if name == "agent":
                    self._agent_views.add(os.fstat(self._views[name][0]).st_ino)
            self._settings[name] = view
        self._copy_ports()

    def _copy_ports(self) -> None:
        """So that any client, not only one of HTTP, can ask for a port by connecting to it."""
        wanted = set(sorted(ports.listening(), key=lambda address: address[1])[:MOST_PORTS])
        for address in self._ports.keys() - wanted:
            with self._ports.pop(address) as closed:
                self._selector.unregister(closed)
        if missing := wanted - self._ports.keys():
            for listening in self._namespaces.listen(sorted(missing)):
                self._ports[listening.getsockname()[:2]] = listening
                self._listen(listening, partial(self._connect, proxy.serve_port))

    def _start(self, name: View, client: socket.socket) -> None:
        if self._outdated:
            if len(self._held) < MOST_CHILDREN:
                self._held.append((name, client.dup()))
            _ask_for_update()
        elif name in self._views:
            self._ran |= name == "commands"
            serve = programs.serve_agent if name == "agent" else programs.serve_command
            view = self._views[name], self._settings[name]
            self._fork(lambda: serve(client, self._namespaces, *view))

    def _start_held(self) -> None:
        self._outdated = False
        while self._held:
            name, client = self._held.pop(0)
            with client:
                if not _has_left(client):
                    self._start(name, client)

    def _connect(
        self, serve: Callable[[socket.socket, orders.NetworkSettings], None], client: socket.socket
    ) -> None:
        self._fork(lambda: serve(client, self._network))

    def _fork(self, work: Callable[[], None]) -> None:
        def alone() -> None:
            for key in self._selector.get_map().values():
                key.data[0].close()
            for _, client in self._held:
                client.close()
            self._namespaces.let_go()
            work()

        if len(self._children) >= MOST_CHILDREN:
            self._children = {each for each in self._children if os.path.exists(f"/proc/{each}")}
        if len(self._children) < MOST_CHILDREN:
            self._children.add(fork(alone))


def _host_answers() -> bool:
    with socket.socket(socket.AF_UNIX) as host:
        host.setblocking(False)
        return host.connect_ex(orders.QUESTIONS) in (0, errno.EAGAIN)


def _ask_for_update() -> None:
    """A host that is away sends one unasked, as it takes the turn over."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as host:
        host.setblocking(False)
        host.connect(orders.QUESTIONS)
        host.sendall(f"{json.dumps(orders.WANTS_UPDATE)}\n".encode())


def _has_left(client: socket.socket) -> bool:
    poll = select.poll()
    poll.register(client, select.POLLHUP)
    return bool(poll.poll(0))


def _unix(path: str) -> socket.socket:
    with suppress(FileNotFoundError):
        os.unlink(path)
    return socket.create_server(path, family=socket.AF_UNIX)


def main(bwrap: str, patience: str) -> None:
    """Prints an empty line once it serves, or else why it cannot."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        supervisor = Supervisor(bwrap)
    except (SandboxError, OSError) as error:
        print(" ".join(str(error).split()))
        return
    print(flush=True)
    try:
        supervisor.serve(float(patience))
    finally:
        os.killpg(0, signal.SIGKILL)  # with the connections that it serves
