"""How a channel dials a platform, and what it says when it cannot."""

import re

from channels.protocol import UnavailableError


def as_http(address: str) -> str:
    """A WebSocket's address in the form for which aiohttp reads HTTPS_PROXY, not WSS_PROXY."""
    return re.sub("^ws", "http", address, flags=re.IGNORECASE)


def unreachable(platform: str, cause: Exception) -> UnavailableError:
    """A failure to connect. It names only its kind, since its text may quote a secret."""
    if isinstance(cause, TimeoutError):
        return UnavailableError(f"{platform} did not answer in time. Check the network or proxy.")
    kind = type(cause).__name__
    return UnavailableError(f"Cannot reach {platform} ({kind}). Check the network or proxy.")


def lost(platform: str) -> UnavailableError:
    return UnavailableError(
        f"The connection to {platform} closed or went silent. "
        "If this lasts, check the network or proxy."
    )
