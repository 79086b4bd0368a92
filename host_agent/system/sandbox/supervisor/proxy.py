"""The ways out of the sandbox's network: an HTTP proxy, and copies of the workstation's ports."""

import json
import re
import select
import socket
import time
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from host_agent.system.sandbox.supervisor import upstream
from host_agent.system.sandbox.supervisor.orders import QUESTIONS, NetworkSettings, target_of

CONNECT_SECONDS = 30
RETRY_SECONDS = 0.3
HOST_NAME = re.compile(r"[a-z0-9_.:-]{1,253}")
# Whoever allows such a name expects an address on their own network.
INTERNAL_NAME = re.compile(r"[^.]+|.*\.(local|lan|internal|corp|home|home\.arpa|ts\.net)")
HOP_BY_HOP = (b"connection:", b"keep-alive:", b"proxy-connection:", b"proxy-authorization:")


class RefusedError(Exception):
    """Says why, to the program that asked."""


def serve_port(client: socket.socket, network: NetworkSettings) -> None:
    host, port = client.getsockname()[:2]
    with suppress(RefusedError, OSError):
        _check(f"localhost:{port}", network)
        _relay(client, socket.create_connection((host, port), CONNECT_SECONDS))


def serve_proxy(client: socket.socket, network: NetworkSettings) -> None:
    with suppress(OSError):
        try:
            server = _open(client, network)
        except RefusedError as refusal:
            _answer(client, "403 Not allowed by the sandbox", str(refusal))
        except ValueError:
            _answer(client, "400 Bad Request", "The sandbox's proxy cannot read this request.")
        except OSError as error:
            _answer(client, "502 Bad Gateway", f"The sandbox's proxy cannot connect: {error}")
        else:
            _relay(client, server)


def _open(client: socket.socket, network: NetworkSettings) -> socket.socket:
    first, *headers = upstream.read_head(client)
    method, target, version = first.decode("ascii").split(" ")
    tunnel = method == "CONNECT"
    url = urlsplit(f"https://{target}" if tunnel else target)
    host, port = (url.hostname or "").removesuffix("."), url.port or (443 if tunnel else 80)
    if not HOST_NAME.fullmatch(host) or not (tunnel or url.scheme == "http"):
        raise ValueError(target)
    proxy = None if _is_local(host) else upstream.proxy_for(url.scheme, host, network["proxies"])
    addresses = _allowed_addresses(host, port, network, resolve=proxy is None)
    if proxy and not tunnel and proxy.scheme.startswith("http"):
        server, headers = upstream.connect(proxy), headers + upstream.login(proxy)
    else:
        server = upstream.tunnel(proxy, host, port) if proxy else _connect(addresses, port)
        target = target.removeprefix(f"http://{url.netloc}") or "/"
        headers = [each for each in headers if not each.lower().startswith(HOP_BY_HOP[2:])]
    if tunnel:
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return server
    if not any(each.lower().startswith(b"upgrade:") for each in headers):
        # One request a connection, since the next could be for another host.
        headers = [each for each in headers if not each.lower().startswith(HOP_BY_HOP[:2])]
        headers.append(b"Connection: close")
    server.sendall(b"\r\n".join([f"{method} {target} {version}".encode(), *headers, b"", b""]))
    return server


def _allowed_addresses(
    host: str, port: int, network: NetworkSettings, *, resolve: bool
) -> list[str]:
    """A name is looked up only once it is allowed, since a lookup carries data too."""
    if _is_local(host):
        _check(f"localhost:{port}", network)
        return ["127.0.0.1", "::1"] if host.endswith("localhost") else [host]
    _check(target := target_of(host, port), network)
    if not resolve:
        return []
    found = [str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    expected = _is_listed(target, network) or INTERNAL_NAME.fullmatch(host)
    for address in map(_address, found):
        if _is_own(address):
            _check(f"localhost:{port}", network)
        elif str(address) != host and (
            address.is_link_local or (_is_lan(address) and not expected)
        ):
            _check(target_of(str(address), port), network)
    return found


def _address(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return _is_own(_address(host))
    return host == "localhost" or host.endswith(".localhost")


def _is_own(address: IPv4Address | IPv6Address) -> bool:
    """The system reaches an address of its own from that same address. This sends nothing."""
    if address.is_loopback or address.is_unspecified:
        return True
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((str(address), 9))
        return _address(probe.getsockname()[0]) == address
    return False


def _is_lan(address: IPv4Address | IPv6Address) -> bool:
    """Transparent proxies give every name an address from the range that is kept for benchmarks."""
    return not address.is_global and not str(address).startswith(("198.18.", "198.19."))


def _is_listed(target: str, network: NetworkSettings) -> bool:
    return any(target == each or fnmatchcase(target, each) for each in network["allowed"])


def _check(target: str, network: NetworkSettings) -> None:
    """Waits for the host's answer, and for the host itself if that is away."""
    while not _is_listed(target, network):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as host:
            host.connect(QUESTIONS)
            host.sendall(f"{json.dumps(target)}\n".encode())
            if answer := host.makefile("rb").readline():
                if refusal := json.loads(answer):
                    raise RefusedError(refusal)
                return
        time.sleep(RETRY_SECONDS)


def _connect(addresses: list[str], port: int) -> socket.socket:
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), CONNECT_SECONDS / len(addresses))
    return socket.create_connection((addresses[-1], port), CONNECT_SECONDS)


def _answer(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    client.sendall(head.encode() + body)


def _relay(client: socket.socket, server: socket.socket) -> None:
    """Both ways, until both have ended. Neither direction waits for the other."""
    others = {client: server, server: client}
    unsent = dict.fromkeys(others, b"")  # by whom it is for
    sending = set(others)
    for each in others:
        each.setblocking(False)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while sending or any(unsent.values()):
        sources = [each for each in sending if not unsent[others[each]]]
        readable, writable, _ = select.select(sources, [e for e in others if unsent[e]], [])
        for each in writable:
            unsent[each] = unsent[each][each.send(unsent[each]) :]
        for each in readable:
            unsent[others[each]] = each.recv(2**17)
            if not unsent[others[each]]:
                sending.remove(each)
                others[each].shutdown(socket.SHUT_WR)
