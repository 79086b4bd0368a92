"""What a channel remembers between calls, kept from growing without end."""

from typing import TypeVar

T = TypeVar("T")


def keep(memory: dict[str, T], key: str, value: T, most: int) -> T:
    """Past `most` entries, the one that was kept longest ago is forgotten."""
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > most:
        del memory[next(iter(memory))]
    return value
