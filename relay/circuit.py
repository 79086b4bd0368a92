"""One link's life as frames: open, TLS handshake, accept, data, close."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from relay.envelope import Frame, Kind
from relay.errors import ErrorCode, LinkError
from relay.identity import Identity, Peer
from relay.link import Link
from relay.responder import Responder
from relay.stream import MAX_BODY, Stream
from relay.tls import Tunnel

HANDSHAKE_TIMEOUT = 15


class State(Enum):
    DIALLING = auto()
    ANSWERING = auto()
    OPEN = auto()
    CLOSED = auto()


@dataclass(eq=False)
class Circuit:
    """One end of a link. Start it with `dial` or `answer`, then give it each of its frames."""

    _address: str
    _send: Callable[[Frame], None]
    _responder: Responder
    _on_close: Callable[[LinkError], None]
    _max_body: int = MAX_BODY
    _state: State = field(default=State.CLOSED, init=False)
    link: Link | None = field(default=None, init=False)

    def dial(self, identity: Identity, kind: Kind = Kind.OPEN) -> None:
        self._begin(State.DIALLING, secrets.randbits(64), Tunnel.client(identity, self._address))
        self._emit(kind, identity.peer.certificate.encode())
        self._decrypt(b"")

    def answer(self, identity: Identity, number: int, caller: Peer) -> None:
        self._begin(State.ANSWERING, number, Tunnel.server(identity, caller))

    def receive(self, frame: Frame) -> None:
        if self._state is State.CLOSED or frame.id != self._number:
            return
        try:
            if frame.kind is Kind.DATA:
                self._decrypt(frame.payload)
            elif frame.kind is Kind.ACCEPT and self._state is State.DIALLING:
                self._open()
            elif frame.kind is Kind.CLOSE:
                self._end(LinkError(frame.code, f"The other device hung up ({frame.code})."))
            elif frame.kind is Kind.ERROR:
                self.close(LinkError(frame.code, f"The relay could not deliver ({frame.code})."))
        except LinkError as error:
            self.close(error)

    def close(self, why: LinkError | None = None) -> None:
        if self._state is not State.CLOSED:
            why = why or LinkError(ErrorCode.CLOSED, "The link closed.")
            self._emit(Kind.CLOSE, why.code.encode())
            self._end(why)

    def _begin(self, state: State, number: int, tunnel: Tunnel) -> None:
        self._state, self._number, self._tunnel = state, number, tunnel
        late = LinkError(ErrorCode.TIMEOUT, "The other device did not finish the handshake.")
        self._deadline = asyncio.get_running_loop().call_later(HANDSHAKE_TIMEOUT, self.close, late)

    def _decrypt(self, records: bytes) -> None:
        plaintext = self._tunnel.decrypt(records)
        if reply := self._tunnel.unsent():
            self._emit(Kind.DATA, reply)
        if self._state is State.ANSWERING and self._tunnel.peer:
            self._emit(Kind.ACCEPT)
            self._open()
        if not plaintext:
            return
        if self.link is None:
            raise LinkError(ErrorCode.BAD_REQUEST, "Data came before the link was accepted.")
        for request in self.link.receive(plaintext):
            self._responder.serve(self.link, request)

    def _open(self) -> None:
        if self._tunnel.peer is None:
            raise LinkError(ErrorCode.BAD_REQUEST, "The link was accepted before its handshake.")
        self._state = State.OPEN
        self._deadline.cancel()
        self.link = Link(self._tunnel.peer, Stream(self._max_body), self._write, self.close)
        self._responder.opened(self.link)

    def _end(self, why: LinkError) -> None:
        self._state = State.CLOSED
        self._deadline.cancel()
        if self.link:
            self.link.close()
        self._on_close(why)

    def _write(self, plaintext: bytes) -> None:
        self._emit(Kind.DATA, self._tunnel.encrypt(plaintext))

    def _emit(self, kind: Kind, payload: bytes = b"") -> None:
        self._send(Frame(kind, self._number, dst=self._address, payload=payload))
