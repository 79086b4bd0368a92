"""The ids by which a turn is followed. They are derived, so every gateway arrives at the same."""

import hashlib

from gateway.model import Turn


def trace_id(turn: str) -> int:
    return int.from_bytes(hashlib.sha256(turn.encode()).digest()[:16])


def span_id(turn: str, part: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{turn} {part}".encode(errors="replace")).digest()[:8])


def ids_of(turn: Turn) -> dict[str, str]:
    return {
        "turn": turn.id,
        "session": turn.session,
        "host": turn.host,
        "channel": turn.place.channel,
    }
