"""Connects through the user's own proxy, by HTTP or SOCKS 5."""

import socket
from binascii import b2a_base64
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit

from host_agent.system.sandbox.supervisor.orders import target_of

SECONDS = 30
LARGEST_HEAD = 2**16
PORTS = {"http": 80, "https": 443}  # any other scheme is SOCKS


def proxy_for(scheme: str, host: str, proxies: dict[str, str]) -> SplitResult | None:
    url = proxies.get(scheme) or proxies.get("all")
    exceptions = proxies.get("no", "").lower().replace(",", " ").split()
    if not url or any(_covers(each, host) for each in exceptions):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def _covers(exception: str, host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host) in ip_network(exception, strict=False)
    return exception == "*" or f".{host}".endswith(f".{exception.lstrip('*.')}")


def connect(proxy: SplitResult) -> socket.socket:
    if proxy.scheme == "https":
        raise OSError("a proxy of your own has to be http:// or socks5://")
    port = proxy.port or PORTS.get(proxy.scheme, 1080)
    return socket.create_connection((proxy.hostname, port), SECONDS)


def login(proxy: SplitResult) -> list[bytes]:
    """The header, if it needs one."""
    pair = b2a_base64(b":".join(_credentials(proxy)), newline=False)
    return [b"Proxy-Authorization: Basic " + pair] if proxy.username else []


def tunnel(proxy: SplitResult, host: str, port: int) -> socket.socket:
    server = connect(proxy)
    if proxy.scheme.startswith("socks"):
        _socks(server, proxy, host.encode(), port)
        return server
    target = target_of(host, port).encode()
    head = [b"CONNECT %s HTTP/1.1" % target, b"Host: " + target, *login(proxy), b"", b""]
    server.sendall(b"\r\n".join(head))
    if (status := read_head(server)[0]).split()[1:2] != [b"200"]:
        raise OSError(f"your own proxy says {status.decode(errors='replace')}")
    return server


def read_head(peer: socket.socket) -> list[bytes]:
    """The lines of an HTTP message before its body, of which it reads nothing."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > LARGEST_HEAD or not (ahead := peer.recv(4096, socket.MSG_PEEK)):
            raise ValueError("no HTTP message")
        before, end, _ = (head + ahead).partition(b"\r\n\r\n")
        head += peer.recv(len(before + end) - len(head))
    return head.split(b"\r\n")[:-2]


def _credentials(proxy: SplitResult) -> list[bytes]:
    return [unquote(each or "").encode() for each in (proxy.username, proxy.password)]


def _socks(server: socket.socket, proxy: SplitResult, host: bytes, port: int) -> None:
    """RFC 1928, with the password of RFC 1929."""

    def exchange(message: bytes, size: int) -> bytes:
        server.sendall(message)
        with server.makefile("rb", buffering=0) as stream:
            answer = b"".join(stream.read(1) for _ in range(size))
        if len(answer) < size:
            raise OSError("your own proxy has closed the connection")
        return answer

    def counted(field: bytes) -> bytes:
        return bytes([len(field)]) + field

    if exchange(b"\5\2\0\2", 2)[1] == 2:
        exchange(b"\1" + b"".join(map(counted, _credentials(proxy))), 2)
    _, failure, _, kind, first = exchange(b"\5\1\0\3" + counted(host) + port.to_bytes(2), 5)
    if failure:
        raise OSError(f"your own proxy refuses, with SOCKS code {failure}")
    exchange(b"", {1: 3, 4: 15}.get(kind, first) + 2)  # the rest of the address that it bound
