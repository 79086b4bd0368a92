"""A device's key and certificate, and the id that others know it by."""

import hashlib
import logging
import secrets
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from relay.errors import ErrorCode, LinkError
from relay.private import write_private

log = logging.getLogger(__name__)

ID_BYTES = 16
LIFE = timedelta(days=365)
RENEW_WITH = timedelta(days=180)  # left; so the gateway's clock may be that far ahead


@dataclass(frozen=True)
class Peer:
    """A device as others see it: its certificate, in PEM."""

    certificate: str

    @cached_property
    def id(self) -> str:
        """The fingerprint of the public key, which a renewed certificate keeps."""
        try:
            key = x509.load_pem_x509_certificate(self.certificate.encode()).public_key()
        except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion) as error:
            raise LinkError(ErrorCode.BAD_REQUEST, "A device's certificate is damaged.") from error
        encoded = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return hashlib.sha256(encoded).digest()[:ID_BYTES].hex()


@dataclass
class Identity:
    """This device. The key stays in its file, since `ssl` loads keys only from files."""

    _path: Path
    _clock: Callable[[], float]
    peer: Peer = field(init=False)  # with the certificate that `path` last held

    def __post_init__(self) -> None:
        self._renew_if_due()

    @classmethod
    def load_or_create(cls, path: Path, clock: Callable[[], float] = time.time) -> "Identity":
        if not path.exists():
            write_private(path, _certified(Ed25519PrivateKey.generate(), clock()))
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(path)
            return cls(path, clock)
        except (ValueError, ssl.SSLError) as error:
            raise LinkError(
                ErrorCode.BAD_REQUEST,
                f"The key file {path} is damaged. Restore it, or delete it and pair again.",
            ) from error

    @property
    def path(self) -> Path:
        """The file for a handshake, renewed first if that is due.

        Only a handshake reads the dates, and a timer would miss the time that a machine slept.
        """
        try:
            self._renew_if_due()
        except (OSError, ValueError) as error:
            log.warning("Cannot check the certificate in %s: %s", self._path, error)
        return self._path

    def _renew_if_due(self) -> None:
        """The key stays, so renewal needs nobody's consent and works after the date too."""
        content, now = self._path.read_bytes(), self._clock()
        certificate = x509.load_pem_x509_certificate(content)
        if (certificate.not_valid_after_utc - RENEW_WITH).timestamp() < now:
            key = serialization.load_pem_private_key(content, None)
            if not isinstance(key, Ed25519PrivateKey):
                raise ValueError("the key is not Ed25519")
            content = _certified(key, now)
            try:
                write_private(self._path, content)
                certificate = x509.load_pem_x509_certificate(content)
            except OSError as error:  # the old one may well be good for months
                log.warning("Cannot renew the certificate in %s: %s", self._path, error.strerror)
        self.peer = Peer(certificate.public_bytes(Encoding.PEM).decode())


def _certified(key: Ed25519PrivateKey, now: float) -> bytes:
    """The key, followed by a new certificate for it."""
    # The relay sees certificates, so the name says nothing.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, secrets.token_hex(16))])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        # Long ago, so that a gateway whose clock is behind accepts it.
        not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
        not_valid_after=datetime.fromtimestamp(now, UTC) + LIFE,
    ).sign(key, None)
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret + certificate.public_bytes(Encoding.PEM)
