"""Has bubblewrap make a sandbox's namespaces, and joins them.

All its programs share a network and a list of processes. Each view of the file system is a mount
namespace with a user namespace of its own, so that a command cannot look into the agent.
"""

import ctypes
import os
import signal
import socket
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import NoReturn

SHARED = ("user", "net", "ipc", "pid", "mnt")  # in the order in which they can be joined
OWN = ("mnt", "user")  # of a view
PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 24, 38
# Process 1 takes no signal from inside, so `pkill` cannot end the sandbox. With SIGCHLD ignored,
# it leaves no zombies either. It ends, and so does all else, when the supervisor's pipe closes.
INIT = ("/bin/sh", "-c", "echo; exec env --ignore-signal=CHLD cat")

_libc = ctypes.CDLL(None, use_errno=True)


class SandboxError(Exception):
    """In bubblewrap's words, or the system's."""


def fork(work: Callable[[], object]) -> int:
    """Returns the id of a process that does the work and exits."""
    if child := os.fork():
        return child
    try:
        work()
    except BaseException as error:
        os.write(2, f"sandbox: {error}\n".encode())
        os._exit(126)
    os._exit(0)


def join(namespaces: Sequence[int]) -> None:
    """For good. Only this process's children are in a process namespace that it has joined."""
    for namespace in namespaces:
        if _libc.setns(namespace, 0):
            raise OSError(code := ctypes.get_errno(), f"setns: {os.strerror(code)}")


def drop_privileges() -> None:
    """Whoever joins a user namespace rules it, and root would still do so after `exec`."""
    capability = 0
    while _libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    if not capability or _libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0):
        raise SandboxError(f"prctl: {os.strerror(ctypes.get_errno())}")


def execute(command: Sequence[str], environment: dict[str, str]) -> NoReturn:
    for ignored in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execvpe(command[0], list(command), environment)


class Namespaces:
    def __init__(self, bwrap: str) -> None:
        self._bwrap = bwrap
        # With `--dev`, bubblewrap would nest a user namespace that does not own the others.
        options = ["--unshare-user", "--unshare-net", "--unshare-ipc", "--unshare-pid"]
        options += ["--as-pid-1", "--dev-bind", "/", "/", "--proc", "/proc"]

        def start() -> None:
            os.set_inheritable(info := os.dup(1), True)
            execute([bwrap, *options, "--info-fd", str(info), *INIT], {"PATH": os.defpath})

        self._lifeline, said = _start(start, "}\n\n")
        self.init = int(said.partition('"child-pid":')[2].split(",")[0])
        self.shared = _open(f"/proc/{self.init}", SHARED)

    def let_go(self) -> None:
        """In a fork, which must not keep the sandbox alive after the supervisor."""
        self._lifeline.close()

    def view(self, mounts: Sequence[str]) -> list[int]:
        """The namespaces of a new view, which last for as long as they are open or in use."""
        options = ["--unshare-user", "--dev", "/dev", "--bind", "/proc", "/proc", *mounts]
        command = [self._bwrap, *options, "--chdir", "/", "/bin/sh", "-c", 'echo "$$ up"; read _']

        def start() -> None:
            join(self.shared)
            os.waitpid(fork(lambda: execute(command, {})), 0)

        pipe, said = _start(start, " up\n")
        with pipe:
            opened = _open(f"/proc/{self.init}/root/proc/{int(said.split()[-2])}", OWN)
            pipe.shutdown(socket.SHUT_WR)
            pipe.recv(1)  # until it has ended
        return opened

    def has_others(self, views: Collection[int]) -> bool:
        """Whether any process runs in a view besides these, given by the inodes of its mounts."""
        known = {*views, os.fstat(self.shared[-1]).st_ino}
        for process in os.scandir(f"/proc/{self.init}/root/proc"):
            with suppress(FileNotFoundError, ProcessLookupError):
                if process.name.isdigit() and os.stat(f"{process.path}/ns/mnt").st_ino not in known:
                    return True
        return False

    def listen(self, addresses: Sequence[tuple[str, int]]) -> list[socket.socket]:
        """Sockets that listen inside, on those of the addresses that are free there."""
        ours, theirs = socket.socketpair()

        def bind() -> None:
            join(self.shared[:2])
            for host, port in addresses:
                family = socket.AF_INET6 if ":" in host else socket.AF_INET
                with suppress(OSError), socket.create_server((host, port), family=family) as made:
                    socket.send_fds(theirs, [b"."], [made.fileno()])

        with theirs:
            fork(bind)
        listening = []
        with ours:
            while sent := socket.recv_fds(ours, 1, 1)[1]:
                os.set_inheritable(sent[0], False)
                listening.append(socket.socket(fileno=sent[0]))
        return listening


def _start(work: Callable[[], object], ready: str) -> tuple[socket.socket, str]:
    """Forks with a socket for all three streams, and reads until the work says that it is ready."""
    ours, theirs = socket.socketpair()

    def start() -> None:
        ours.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for stream in range(3):
            os.dup2(theirs.fileno(), stream)
        work()

    with theirs:
        fork(start)
    said = ""
    while not said.endswith(ready):
        if not (more := ours.recv(4096)):
            ours.close()
            raise SandboxError(said.rpartition("}\n")[2].strip() or "bubblewrap ended at once")
        said += os.fsdecode(more)
    return ours, said


def _open(process: str, kinds: Sequence[str]) -> list[int]:
    return [os.open(f"{process}/ns/{kind}", os.O_RDONLY) for kind in kinds]
