"""Keeps the replicas of a relay in step over a bus that may lose messages. No I/O.

Each replica hears each other one on a numbered stream, which it asks for by name in its beacon. A
stream starts with all that its sender knows. After a gap or a silence the receiver forgets that
sender's devices, which ends their links, and asks for a new stream.
"""

import logging
import secrets
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import BaseModel, TypeAdapter

from relay.envelope import Frame, parse
from relay.replication import Update
from relay.scope import Scope

log = logging.getLogger(__name__)

BEACONS = "orcalink.relay.beacon"
STREAMS = "orcalink.relay.stream"  # then the receiver, the sender and the stream's name
TICK_SECONDS = 1
QUIET_TICKS = 4  # after which a replica counts as gone

_HEAD = struct.Struct("!QBB")  # number, kind, length of the scope's name
_TICK, _UPDATE, _FRAME = range(3)
_UPDATES: TypeAdapter[Update] = TypeAdapter(Update)


class _Beacon(BaseModel):
    replica: str
    wants: dict[str, str]  # a stream's name, by its sender


@dataclass
class _Stream:
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    count: int = 0
    silent: int = 0  # ticks


class Cluster:
    """A cluster of one, until it is given `publish`, which says False when it has no room."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(8)
        self.scopes: dict[str, Scope] = {}
        self.publish: Callable[[str, bytes], bool] = lambda subject, data: False
        self._incoming: dict[str, _Stream] = {}
        self._outgoing: dict[str, _Stream] = {}

    @property
    def others(self) -> int:
        return sum(stream.count > 0 for stream in self._incoming.values())

    def broadcast(self, scope: str, update: Update) -> None:
        for replica in self._outgoing:
            self._send(replica, _UPDATE, scope, update.model_dump_json().encode())

    def forward(self, replica: str, scope: str, frame: Frame) -> bool:
        return replica in self._outgoing and self._send(replica, _FRAME, scope, frame.encode())

    def tick(self) -> None:
        for replica, stream in list(self._incoming.items()):
            stream.silent += 1
            if stream.silent > QUIET_TICKS:
                log.warning("Replica %s has gone quiet", replica)
                self._forget(replica)
        for replica, stream in list(self._outgoing.items()):
            stream.silent += 1
            self._send(replica, _TICK)
            if stream.silent > 2 * QUIET_TICKS:
                del self._outgoing[replica]
        self._beacon()

    def on_beacon(self, data: bytes) -> None:
        beacon = parse(_Beacon, data)
        replica, wanted = beacon.replica, beacon.wants.get(self.id)
        if replica == self.id:
            return
        if replica not in self._incoming:
            self._incoming[replica] = _Stream()
            self._beacon()
        if (current := self._outgoing.get(replica)) and current.name == wanted:
            current.silent = 0
        elif wanted:
            self._outgoing[replica] = _Stream(wanted)
            for name, scope in self.scopes.items():
                for update in scope.snapshot():
                    self._send(replica, _UPDATE, name, update.model_dump_json().encode())
                scope.relink(replica)

    def on_stream(self, subject: str, data: bytes) -> None:
        *_, replica, name = subject.split(".")
        stream = self._incoming.get(replica)
        if not stream or stream.name != name:
            return
        number, kind, length = _HEAD.unpack_from(data)
        if number != stream.count:
            log.warning("Messages from replica %s were lost", replica)
            self._forget(replica)
            return
        stream.count, stream.silent = number + 1, 0
        start = _HEAD.size + length
        if scope := self.scopes.get(data[_HEAD.size : start].decode()):
            body = data[start:]
            scope.apply(
                replica, Frame.decode(body) if kind == _FRAME else _UPDATES.validate_json(body)
            )

    def _forget(self, replica: str) -> None:
        del self._incoming[replica]
        for scope in self.scopes.values():
            scope.forget(replica)

    def _beacon(self) -> None:
        wants = {replica: stream.name for replica, stream in self._incoming.items()}
        self.publish(BEACONS, _Beacon(replica=self.id, wants=wants).model_dump_json().encode())

    def _send(self, replica: str, kind: int, scope: str = "", body: bytes = b"") -> bool:
        stream, name = self._outgoing[replica], scope.encode()
        data = _HEAD.pack(stream.count, kind, len(name)) + name + body
        sent = self.publish(f"{STREAMS}.{replica}.{self.id}.{stream.name}", data)
        # The sender of a frame is told that it was refused. A lost update has to leave a gap.
        stream.count += sent or kind == _UPDATE
        return sent
