"""Links between members that their gateway has introduced. The one with the lower id dials."""

import asyncio
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from relay.circuit import Circuit
from relay.dialler import Dialler
from relay.envelope import Frame, Kind
from relay.errors import ErrorCode, LinkError
from relay.identity import Identity, Peer
from relay.link import Handler, Link
from relay.responder import Responder

PING = "link.ping"
# The relay tells members nothing of each other's presence, so they ask each other.
PING_SECONDS, PING_TIMEOUT = 5, 15


class Mesh:
    """A host's links to its peers. `changed` is called whenever one of them comes or goes."""

    def __init__(self, handlers: dict[str, Handler], changed: Callable[[], None]) -> None:
        self.links: dict[str, Link] = {}
        self.handlers = handlers
        self.responder = Responder(ChainMap({PING: _pong}, handlers), self._keep_alive)
        self._changed = changed
        self._online: Mapping[str, bool] = {}
        self._circuits: _Circuits | None = None

    def introduce(self, online: Mapping[str, bool]) -> None:
        """Replace the ids that may link, each with whether the gateway sees it now."""
        self._online = online
        if self._circuits:
            self._circuits.allow(online)

    @contextmanager
    def connected(
        self, identity: Identity, send: Callable[[Frame], None]
    ) -> Iterator[Callable[[Frame], None]]:
        """Links over one connection to the relay. Yields what takes other members' frames."""
        self._circuits = circuits = _Circuits(identity, send, self.responder)
        circuits.allow(self._online)
        try:
            yield circuits.receive
        finally:
            self._circuits = None
            circuits.allow({})

    async def _keep_alive(self, link: Link) -> None:
        self.links[link.peer.id] = link
        self._changed()
        try:
            with suppress(LinkError):
                while True:
                    await asyncio.sleep(PING_SECONDS)
                    await link.invoke(PING, b"", timeout=PING_TIMEOUT)
        finally:
            del self.links[link.peer.id]
            link.close()
            self._changed()


async def _pong(_link: Link, _body: bytes) -> bytes:
    return b""


@dataclass(eq=False)
class _Circuits:
    """The circuits of one connection."""

    _identity: Identity
    _send: Callable[[Frame], None]
    _responder: Responder
    _allowed: Mapping[str, bool] = field(default_factory=dict, init=False)
    _dialled: dict[str, Dialler] = field(default_factory=dict, init=False)
    _answered: dict[str, Circuit] = field(default_factory=dict, init=False)

    def allow(self, online: Mapping[str, bool]) -> None:
        self._allowed = online
        for address in self._answered.keys() - online.keys():
            self._answered.pop(address).close()
        for address, dialler in list(self._dialled.items()):
            # A gateway that has just started sees nobody yet. A link that works knows better.
            if address not in online or not (online[address] or dialler.linked):
                self._dialled.pop(address).stop()
        for address in online.keys() - self._dialled.keys():
            if online[address] and self._identity.peer.id < address:
                dialler = Dialler(self._identity, address, self._send, self._responder)
                self._dialled[address] = dialler
                dialler.start()

    def receive(self, frame: Frame) -> None:
        try:
            if frame.kind is Kind.OPEN:
                self._answer(frame)
            elif end := self._dialled.get(frame.src) or self._answered.get(frame.src):
                end.receive(frame)
            elif frame.kind is Kind.DATA:
                raise LinkError(ErrorCode.CLOSED, "This link is from before a restart.")
        except LinkError as error:
            self._send(Frame(Kind.CLOSE, frame.id, dst=frame.src, payload=error.code.encode()))

    def _answer(self, frame: Frame) -> None:
        address, caller = frame.src, Peer(frame.payload.decode(errors="replace"))
        if address not in self._allowed or caller.id != address or address > self._identity.peer.id:
            raise LinkError(ErrorCode.NOT_ALLOWED, "This device may not open a link.")
        if earlier := self._answered.get(address):
            earlier.close()

        def forget(_why: LinkError) -> None:
            self._answered.pop(address, None)

        circuit = Circuit(address, self._send, self._responder, forget)
        circuit.answer(self._identity, frame.id, caller)
        self._answered[address] = circuit
