"""What an attached server's tool is called: by rules and people, and by the model."""

import re
from collections.abc import Container
from itertools import chain, count

LONGEST = 64 - len("mcp__orca__")  # models take 64 characters, and harnesses add the prefix


def ruled_name(server: str, tool: str) -> str:
    return f"mcp__{server}__{tool}"


def offered_name(server: str, tool: str, taken: Container[str]) -> str:
    """`SERVER-TOOL`: `orca`'s own have no hyphen, and `__` would mean another server."""
    plain = re.sub(r"[^A-Za-z0-9-]+", "_", f"{server}-{tool}")
    endings = chain([""], (f"-{number}" for number in count(2)))
    names = (plain[: LONGEST - len(ending)] + ending for ending in endings)
    return next(name for name in names if name not in taken)
