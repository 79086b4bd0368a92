"""Network namespaces, joined to each other and to nothing else."""

import asyncio
import ctypes
import os
import secrets
import subprocess
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import pytest

from tests.support.programs import program
from tests.support.waiting import until

OFFICE, PHONE = "10.77.0.1", "10.77.0.2"
CENTRE = "10.78.0.1"
TURN_PORT = 3478
TURN_SECRET = "invented-turn-secret"


class Namespace:
    def __init__(self, name):
        self.name = name

    def run(self, *command, **options):
        subprocess.run(["ip", "netns", "exec", self.name, *command], check=True, **options)

    @contextmanager
    def entered(self):
        """Sockets and processes that this thread makes meanwhile belong here, and stay here."""
        before, here = Path("/proc/thread-self/ns/net"), Path("/run/netns", self.name)
        with before.open() as outside, here.open() as inside:
            _enter(inside)
            try:
                yield
            finally:
                _enter(outside)

    def drop(self, *matches):
        """Replace the firewall with one that silently drops arriving packets that match."""
        rules = "".join(f"{match} drop;" for match in matches)
        self._firewall(input=rules)

    @contextmanager
    def cut_off(self):
        """Meanwhile, each connection on its wire is reset at its next packet."""
        reset = "wire meta l4proto tcp tcp flags & rst == 0 reject with tcp reset;"
        self._firewall(input=f"iifname {reset}", output=f"oifname {reset}")
        yield
        self._firewall()

    def _firewall(self, **hooks):
        chains = "".join(
            f"chain on_{hook} {{ type filter hook {hook} priority 0; {rules} }}; "
            for hook, rules in hooks.items()
        )
        table = f"table inet wall {{ {chains} }}"
        self.run(program("nft", "nftables"), "-f", "-", input=f"flush ruleset\n{table}", text=True)


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), "setns failed")


@contextmanager
def _namespace():
    ip, name = program("ip", "iproute2"), f"orcalink-{secrets.token_hex(4)}"
    made = subprocess.run([ip, "netns", "add", name], capture_output=True, text=True)
    if made.returncode:
        why = f"needs root, to make network namespaces: {made.stderr.strip()}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
    try:
        yield Namespace(name)
    finally:
        subprocess.run([ip, "netns", "delete", name], check=True)


@contextmanager
def office_and_phone():
    with ExitStack() as stack:
        office, phone = (stack.enter_context(_namespace()) for _ in range(2))
        office.run(*f"ip link add wire type veth peer name wire netns {phone.name}".split())
        for side, address, other in ((office, OFFICE, PHONE), (phone, PHONE, OFFICE)):
            # Chromium offers only the address of its default route. Neither side forwards.
            script = (
                f"link set lo up\naddress add {address}/24 dev wire\n"
                f"link set wire up\nroute add default via {other}\n"
            )
            side.run("ip", "-batch", "-", input=script, text=True)
        yield office, phone


@contextmanager
def star(*names):
    """A centre, whose address is `CENTRE`, and namespaces that can each reach only that."""
    with ExitStack() as stack:
        centre = stack.enter_context(_namespace())
        centre.run("ip", "link", "set", "lo", "up")
        tips = {name: stack.enter_context(_namespace()) for name in names}
        for number, tip in enumerate(tips.values(), 2):
            address = f"10.78.0.{number}"
            centre.run(*f"ip link add to{number} type veth peer name wire netns {tip.name}".split())
            for side, wire, here, there in (
                (centre, f"to{number}", CENTRE, address),
                (tip, "wire", address, CENTRE),
            ):
                script = (
                    f"link set lo up\naddress add {here} peer {there} dev {wire}\n"
                    f"link set {wire} up\n"
                )
                side.run("ip", "-batch", "-", input=script, text=True)
        yield centre, tips


@asynccontextmanager
async def coturn(office, folder):
    """Real coturn at the office's address. Yields its log."""
    log = folder / "coturn.log"
    options = (
        f"-n -v --no-cli --no-tls --no-dtls --realm=test --relay-threads=1 --listening-ip={OFFICE} "
        f"--listening-port={TURN_PORT} --use-auth-secret --static-auth-secret={TURN_SECRET} "
        "--simple-log --no-stdout-log"
    ).split()
    files = f"--log-file={log}", f"--pidfile={folder}/coturn.pid", f"--db={folder}/coturn.db"
    with office.entered():
        server = await asyncio.create_subprocess_exec(
            program("turnserver", "coturn"), *options, *files, stdout=subprocess.DEVNULL
        )
    try:
        await until("coturn", lambda: log.exists() and "UDP listener opened" in log.read_text())
        yield log
    finally:
        server.kill()
        await server.wait()
