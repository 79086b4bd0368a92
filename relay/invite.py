"""An invite: all that a new workstation needs to find and trust a gateway, as one word."""

import base64
import re
import secrets
import struct
import unicodedata
import zlib
from dataclasses import dataclass, field

from relay.errors import ErrorCode, LinkError
from relay.identity import ID_BYTES, Peer
from relay.private import hash_secret

_PREFIX = "orca1"
_TICKET_BYTES, _SECRET_BYTES = 12, 16
_FIELDS = struct.Struct(f"{ID_BYTES}s{_TICKET_BYTES}s{_SECRET_BYTES}s")
_MAX_TEXT = 4096


@dataclass(frozen=True)
class Invite:
    url: str
    gateway_id: str
    ticket: str = field(repr=False)
    secret: str = field(repr=False)

    @classmethod
    def new(cls, url: str, gateway: Peer) -> "Invite":
        ticket, secret = secrets.token_hex(_TICKET_BYTES), secrets.token_hex(_SECRET_BYTES)
        return cls(url, gateway.id, ticket, secret)

    @property
    def ticket_hash(self) -> str:
        return hash_secret(self.ticket)

    @property
    def secret_hash(self) -> str:
        return hash_secret(self.secret)

    def __str__(self) -> str:
        # Only letters and digits: nothing for a shell or a chat app's Markdown to interpret.
        data = bytes.fromhex(self.gateway_id + self.ticket + self.secret) + self.url.encode()
        return _PREFIX + base64.b32encode(_checksum(data) + data).decode().rstrip("=").lower()

    @classmethod
    def parse(cls, text: str) -> "Invite":
        if len(text) > _MAX_TEXT:
            raise _refusal("That is too long to be an invite.")
        word = re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKC", text).lower())
        word = word.removeprefix("orcalinkpair")
        if re.match(r"orca[2-9]", word):
            advice = "This invite is from a newer gateway. Upgrade Orcalink on this machine."
            raise LinkError(ErrorCode.VERSION_MISMATCH, advice)
        if not word.startswith(_PREFIX):
            raise _refusal(f"That is not an invite: one starts with {_PREFIX}.")
        try:
            return cls._decode(word.removeprefix(_PREFIX))
        except (ValueError, struct.error):
            raise _refusal("This invite was cut short or mistyped.") from None

    @classmethod
    def _decode(cls, letters: str) -> "Invite":
        raw = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
        checksum, data = raw[:4], raw[4:]
        if checksum != _checksum(data):
            raise ValueError("wrong checksum")
        gateway, ticket, secret = _FIELDS.unpack_from(data)
        return cls(data[_FIELDS.size :].decode(), gateway.hex(), ticket.hex(), secret.hex())


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _refusal(cause: str) -> LinkError:
    remedy = "Copy the whole line that the bot sent in answer to /pair."
    return LinkError(ErrorCode.BAD_REQUEST, f"{cause} {remedy}")
