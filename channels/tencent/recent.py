"""A bounded memory among a channel's notes: each entry has one slot, which a later one may take."""

import zlib

from channels.protocol import Inlet

SLOTS = 4096


def remember(name: str, value: str) -> dict[str, str]:
    """The note to commit."""
    return {_slot(name): f"{name}\n{value}"}


async def recall(inlet: Inlet, name: str) -> str | None:
    owner, _, value = (await inlet.note(_slot(name)) or "").partition("\n")
    return value if owner == name else None


def _slot(name: str) -> str:
    return f"recent:{zlib.crc32(name.encode()) % SLOTS}"
