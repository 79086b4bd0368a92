"""The typed errors of DeviceLink."""

from enum import StrEnum


class ErrorCode(StrEnum):
    NOT_ALLOWED = "not_allowed"
    NOT_FOUND = "not_found"
    BAD_REQUEST = "bad_request"
    TOO_LARGE = "too_large"
    BUSY = "busy"
    TIMEOUT = "timeout"
    CLOSED = "closed"
    OFFLINE = "offline"
    INTERNAL = "internal"
    UNKNOWN_CREDENTIAL = "unknown_credential"
    WRONG_PEER = "wrong_peer"
    REVOKED = "revoked"
    REPLACED = "replaced"
    VERSION_MISMATCH = "version_mismatch"

    @classmethod
    def _missing_(cls, value: object) -> "ErrorCode":
        # A newer peer may know more codes.
        return cls.INTERNAL


class LinkError(Exception):
    """A failure whose text is fit to show a person."""

    def __init__(self, code: ErrorCode, text: str) -> None:
        super().__init__(text)
        self.code = code
