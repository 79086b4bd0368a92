"""Feishu's error codes as the protocol's errors, each with its remedy."""

import re

from channels.protocol import (
    ChannelError,
    GoneError,
    QuotaError,
    RejectedError,
    ThrottledError,
    UnavailableError,
)

BAD_CREDENTIALS = (
    "Feishu refuses the app's credentials. Copy `app_id` and `app_secret` again from the "
    "developer console, check that `api_base` is that console's (Feishu or Lark), and restart."
)
APP_DISABLED = "The app is disabled. Have an admin enable it, and publish a version."
NO_QUOTA = (
    "The organisation has used up this month's Feishu API calls. "
    "Ask a Feishu admin for more, or wait for the 1st."
)
QUOTA_SECONDS = 900
REMEDIES = {
    **dict.fromkeys((514, 10003, 10014, 10015, 1000040344, 1000040345), BAD_CREDENTIALS),
    **dict.fromkeys((99991662, 99991673), APP_DISABLED),
    230006: "The app has no bot. Add that feature in the developer console, and publish a version.",
    99991401: "The app's IP allowlist lacks this gateway. Add it in the developer console.",
    1000040350: "The app has too many long connections. Stop the other programs that use it.",
}
# The last two say that the same message is still being sent, and that a card is being pressed.
WAIT = (99991400, 230020, 11232, 11233, 230049, 200810)
INTERNAL = (1, 1500, 2200, 5000, 55001, 300308, 1000040343)
STALE_TOKEN = (99991661, 99991663, 99991664, 99991665, 99991668)
STREAM_CLOSED = (200510, 200850, 300309)
MESSAGE_GONE = (230011, 230031, 230050, 230110, 231003, 200740, 200750)
NO_TOPIC = (230019, 230071, 230072, 230111)


class AuditError(RejectedError):
    """The organisation's content audit found contact details in a message."""


class MissingScopeError(UnavailableError):
    """The app was never granted this kind of call."""


class StaleTokenError(UnavailableError):
    """The tenant token lapsed before its time."""


class StreamClosedError(UnavailableError):
    """A card has left streaming mode."""


class SequenceError(UnavailableError):
    """A card has seen a later sequence number."""


def translate(status: int, code: int, said: str, reset: str = "") -> ChannelError:
    """`reset` is the header that says in how many seconds a rate limit ends."""
    refusal = f"Feishu refused: {said[:300]} (code {code})"
    if code == 99991403:  # it comes with HTTP 429, as a passing limit does
        return QuotaError(NO_QUOTA, QUOTA_SECONDS)
    if status == 429 or code in WAIT:
        return ThrottledError(int(reset) if reset.isdecimal() else 1)
    if code in REMEDIES:
        return UnavailableError(REMEDIES[code])
    if code == 99991672:
        scopes = " or ".join(dict.fromkeys(re.findall(r"\b[a-z]+:[a-z_.:]*[a-z]", said)))
        return MissingScopeError(
            f"The app lacks the scope {scopes}. Add it under Permissions & Scopes in the "
            "developer console, and publish a version."
        )
    if status >= 500 or code in INTERNAL:
        return UnavailableError(f"Feishu is having trouble (HTTP {status}, code {code}).")
    kinds: dict[tuple[int, ...], type[ChannelError]] = {
        STALE_TOKEN: StaleTokenError,
        STREAM_CLOSED: StreamClosedError,
        (230028,): AuditError,
        (300317,): SequenceError,
        MESSAGE_GONE + NO_TOPIC: GoneError,
    }
    return next((kind for codes, kind in kinds.items() if code in codes), RejectedError)(refusal)
