"""One gateway and its devices at the relay: admission, presence and routing. No I/O."""

import hmac
import secrets
import time
from collections.abc import Iterable, Iterator
from functools import partial

from relay.device import Limits, LocalDevice
from relay.envelope import OFFLINE, ONLINE, RELAY, Admissions, Frame, Hello, Kind, parse
from relay.errors import ErrorCode, LinkError
from relay.identity import ID_BYTES
from relay.private import hash_secret
from relay.replication import Admitted, Joined, Left, RemoteDevice, Replicas, Update

AnyDevice = LocalDevice | RemoteDevice

_ON_A_LINK = frozenset({Kind.ACCEPT, Kind.DATA, Kind.CLOSE})


class Scope:
    def __init__(self, name: str, token: str, limits: Limits, replicas: Replicas) -> None:
        self.name = name
        self._token_hash = hash_secret(token)
        self._limits = limits
        self._replicas = replicas
        self._roster = Admitted(admissions=Admissions(members={}, tickets=frozenset()), since=0)
        self._devices: dict[str, AnyDevice] = {}
        self._gateway: AnyDevice | None = None

    def knows(self, hello: Hello) -> bool:
        proof = hash_secret(hello.credential)
        if hello.role == "gateway":
            return bool(hello.credential) and hmac.compare_digest(proof, self._token_hash)
        if hello.role == "guest":
            return proof in self._roster.admissions.tickets
        return proof == self._roster.admissions.members.get(hello.device)

    def join(self, hello: Hello) -> LocalDevice:
        address = self._guest_address(hello) if hello.role == "guest" else hello.device
        if address == RELAY:
            raise LinkError(ErrorCode.BAD_REQUEST, "That id is the relay's own.")
        since = _later_than(duplicate.since for duplicate in self._duplicates(address, hello))
        device = LocalDevice(address, hello, self._limits, since)
        device.enqueue(Frame(Kind.WELCOME, dst=address))
        self._install(device)
        self._replicas.broadcast(self.name, _joined(device))
        return device

    def leave(self, device: AnyDevice, why: ErrorCode = ErrorCode.CLOSED) -> None:
        device.disconnect(why)
        if self._devices.get(device.address) is not device:
            return
        del self._devices[device.address]
        for other in self._watchers(device):
            other.enqueue(_presence(device, other, OFFLINE))
        if device is self._gateway:
            self._gateway = None
        if isinstance(device, LocalDevice):
            self._replicas.broadcast(self.name, Left(address=device.address))

    def receive(self, device: LocalDevice, frame: Frame) -> None:
        if device.disconnected.done():
            return
        guest = device.hello.role == "guest"
        if frame.kind in _ON_A_LINK or frame.kind is (Kind.PAIR if guest else Kind.OPEN):
            target = self._devices.get(frame.dst)
            if guest and target is not self._gateway:
                target = None
            stamped = Frame(frame.kind, frame.id, device.address, frame.dst, frame.payload)
            if refusal := _forward(stamped, target):
                device.enqueue(refusal)
        elif frame.kind is Kind.ROSTER and device is self._gateway:
            since = _later_than([self._roster.since])
            self._admit(Admitted(admissions=parse(Admissions, frame.payload), since=since))
            self._replicas.broadcast(self.name, self._roster)
            device.enqueue(Frame(Kind.ROSTER, frame.id, dst=device.address))
        else:
            raise LinkError(ErrorCode.BAD_REQUEST, f"This device may not send {frame.kind.name}.")

    def snapshot(self) -> Iterator[Update]:
        """The updates that bring a new replica up to date."""
        yield self._roster
        yield from map(_joined, self._local())

    def apply(self, replica: str, update: Update | Frame) -> None:
        match update:
            case Frame():
                target = self._devices.get(update.dst)
                if refusal := _forward(update, target if isinstance(target, LocalDevice) else None):
                    self._replicas.forward(replica, self.name, refusal)
            case Joined(address=address, hello=hello, since=since):
                if all(duplicate.since < since for duplicate in self._duplicates(address, hello)):
                    forward = partial(self._replicas.forward, replica, self.name)
                    self._install(RemoteDevice(replica, address, hello, since, forward))
            case Left(address=address):
                device = self._devices.get(address)
                if isinstance(device, RemoteDevice) and device.replica == replica:
                    self.leave(device)
            case Admitted(since=since) if since > self._roster.since:
                self._admit(update)

    def forget(self, replica: str) -> None:
        for device in self._at(replica):
            self.leave(device)

    def relink(self, replica: str) -> None:
        """Announces that replica's devices again: it lost ours, so their links have ended."""
        for device in self._at(replica):
            for other in self._watchers(device):
                other.enqueue(_presence(device, other, ONLINE))

    def _local(self) -> list[LocalDevice]:
        return [device for device in self._devices.values() if isinstance(device, LocalDevice)]

    def _at(self, replica: str) -> list[RemoteDevice]:
        remote = (device for device in self._devices.values() if isinstance(device, RemoteDevice))
        return [device for device in remote if device.replica == replica]

    def _install(self, device: AnyDevice) -> None:
        for duplicate in self._duplicates(device.address, device.hello):
            reconnected = duplicate.hello.instance == device.hello.instance
            self.leave(duplicate, ErrorCode.CLOSED if reconnected else ErrorCode.REPLACED)
        if device.hello.role == "gateway":
            self._gateway = device
        self._devices[device.address] = device
        for other in self._watchers(device):
            other.enqueue(_presence(device, other, ONLINE))
            device.enqueue(_presence(other, device, ONLINE))

    def _duplicates(self, address: str, hello: Hello) -> list[AnyDevice]:
        duplicates = self._devices.get(address), self._gateway if hello.role == "gateway" else None
        return [duplicate for duplicate in duplicates if duplicate]

    def _admit(self, roster: Admitted) -> None:
        self._roster = roster
        # Guests stay: pairing spends the ticket before its reply is sent.
        for device in self._local():
            if device.hello.role == "member" and not self.knows(device.hello):
                self.leave(device, ErrorCode.REVOKED)

    def _guest_address(self, hello: Hello) -> str:
        """A random address: a guest has not proven its id, so it must displace nobody."""
        holders = sum(each.hello.credential == hello.credential for each in self._devices.values())
        if holders >= self._limits.guests_per_ticket:
            raise LinkError(ErrorCode.BUSY, "Too many connections hold this ticket.")
        return secrets.token_hex(ID_BYTES)

    def _watchers(self, device: AnyDevice) -> list[AnyDevice]:
        if device is self._gateway:
            return [other for other in self._devices.values() if other is not device]
        return [self._gateway] if self._gateway else []


def _forward(frame: Frame, target: AnyDevice | None) -> Frame | None:
    """Queues a frame for `target`, and returns the error that its sender is owed, if any."""
    if (target and target.enqueue(frame)) or frame.dst == RELAY or frame.kind is Kind.ERROR:
        return None
    refusal = ErrorCode.BUSY if target else ErrorCode.OFFLINE
    return Frame(Kind.ERROR, frame.id, frame.dst, frame.src, refusal.encode())


def _later_than(others: Iterable[float]) -> float:
    """Now, unless another replica's clock is ahead."""
    return max(time.time(), max(others, default=0) + 0.001)


def _joined(device: LocalDevice) -> Joined:
    hello = device.hello.model_copy(update={"credential": ""})
    return Joined(address=device.address, hello=hello, since=device.since)


def _presence(about: AnyDevice, to: AnyDevice, state: bytes) -> Frame:
    return Frame(Kind.PRESENCE, src=about.address, dst=to.address, payload=state)
