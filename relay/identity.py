"""A device's key and certificate, and the id that others know it by."""

import hashlib
import secrets
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from relay.errors import ErrorCode, LinkError
from relay.private import write_private

ID_BYTES = 16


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


@dataclass(frozen=True)
class Identity:
    """This device. The key stays in its file, since `ssl` loads keys only from files."""

    path: Path
    peer: Peer

    @classmethod
    def load_or_create(cls, path: Path) -> "Identity":
        if not path.exists():
            write_private(path, _new_key_and_certificate())
        try:
            certificate = x509.load_pem_x509_certificate(path.read_bytes())
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(path)
        except (ValueError, ssl.SSLError) as error:
            raise LinkError(
                ErrorCode.BAD_REQUEST,
                f"The key file {path} is damaged. Restore it, or delete it and pair again.",
            ) from error
        return cls(path, Peer(certificate.public_bytes(Encoding.PEM).decode()))


def _new_key_and_certificate() -> bytes:
    key = Ed25519PrivateKey.generate()
    # The relay sees certificates, so the name says nothing.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, secrets.token_hex(16))])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        # Trust ends by revocation; a date would only let a wrong clock cut a device off.
        not_valid_before=datetime(2000, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
    ).sign(key, None)
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret + certificate.public_bytes(Encoding.PEM)
