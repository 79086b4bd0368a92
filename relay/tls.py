"""Mutual TLS 1.3 in memory, with the other end pinned by its key."""

import ssl
from contextlib import suppress

from relay.errors import ErrorCode, LinkError
from relay.identity import Identity, Peer

_RECORD = 16 * 1024


class Tunnel:
    """A TLS session with no socket. `peer` is set once the other end is proven."""

    def __init__(self, context: ssl.SSLContext, pin: str) -> None:
        self.peer: Peer | None = None
        self._pin = pin
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        server_side = context.protocol == ssl.PROTOCOL_TLS_SERVER
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=server_side)

    @classmethod
    def client(cls, identity: Identity, pin: str) -> "Tunnel":
        context = _context(ssl.PROTOCOL_TLS_CLIENT, identity)
        # There is no authority to consult. TLS still makes the server prove that it holds the
        # key in its certificate, and that key is held to the pin before any plaintext moves.
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return cls(context, pin)

    @classmethod
    def server(cls, identity: Identity, caller: Peer) -> "Tunnel":
        context = _context(ssl.PROTOCOL_TLS_SERVER, identity)
        context.verify_mode = ssl.CERT_REQUIRED
        context.num_tickets = 0
        try:
            context.load_verify_locations(cadata=caller.certificate)
        except (ssl.SSLError, TypeError, ValueError) as error:
            raise LinkError(ErrorCode.BAD_REQUEST, "The caller's certificate is bad.") from error
        return cls(context, caller.id)

    def decrypt(self, records: bytes) -> bytes:
        """Advance the handshake, and return whatever plaintext is now complete."""
        self._incoming.write(records)
        parts = []
        try:
            with suppress(ssl.SSLWantReadError):
                if self.peer is None:
                    self._tls.do_handshake()
                    self.peer = self._pinned_peer()
                while part := self._tls.read(_RECORD):
                    parts.append(part)
                raise LinkError(ErrorCode.CLOSED, "The other device closed the link.")
        except ssl.SSLError as error:
            raise LinkError(
                ErrorCode.BAD_REQUEST, f"The link's encryption check failed ({error.reason})."
            ) from error
        return b"".join(parts)

    def encrypt(self, plaintext: bytes) -> bytes:
        self._tls.write(plaintext)
        return self.unsent()

    def unsent(self) -> bytes:
        return self._outgoing.read()

    def _pinned_peer(self) -> Peer:
        peer = Peer(ssl.DER_cert_to_PEM_cert(self._tls.getpeercert(binary_form=True) or b""))
        if peer.id != self._pin:
            raise wrong_peer()
        return peer


def wrong_peer() -> LinkError:
    return LinkError(
        ErrorCode.WRONG_PEER,
        "The device that answered does not have the expected fingerprint, so it was told nothing. "
        "Ask for a new invite with /pair; if this happens again, do not trust the relay.",
    )


def _context(protocol: int, identity: Identity) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    try:
        context.load_cert_chain(identity.path)
    except OSError as error:
        text = f"The key file {identity.path} can no longer be read. Restore it."
        raise LinkError(ErrorCode.INTERNAL, text) from error
    return context
