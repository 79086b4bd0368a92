"""The TCP ports that the workstation serves on loopback.

It asks the kernel for listening sockets alone (sock_diag(7)), since `/proc/net/tcp` walks the
table of all connections, and every command waits for this.
"""

import socket
import struct
from collections.abc import Iterator

NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, DUMP_REQUEST, LISTEN = 4, 20, 0x301, 10
HEADER = struct.Struct("IHHII")


def listening() -> set[tuple[str, int]]:
    found = set()
    for family in socket.AF_INET, socket.AF_INET6:
        for host, port in _listeners(family):
            if host in ("127.0.0.1", "0.0.0.0", "::", "::ffff:127.0.0.1"):
                found.add(("127.0.0.1", port))
            if host in ("::1", "::"):
                found.add(("::1", port))
    return found


def _listeners(family: socket.AddressFamily) -> Iterator[tuple[str, int]]:
    request = struct.pack("BBxxI48x", family, socket.IPPROTO_TCP, 1 << LISTEN)
    header = HEADER.pack(HEADER.size + len(request), SOCK_DIAG_BY_FAMILY, DUMP_REQUEST, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + request)
        answers = b""
        while answers := answers or kernel.recv(2**16):
            size, kind, *_ = HEADER.unpack_from(answers)
            if kind != SOCK_DIAG_BY_FAMILY:  # the end, or a kernel that cannot tell
                return
            port, address = struct.unpack_from("!4xH2x16s", answers, HEADER.size)
            yield socket.inet_ntop(family, address[: 4 if family == socket.AF_INET else 16]), port
            answers = answers[size:]
