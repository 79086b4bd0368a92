"""Spares a long-running part some memory and CPU. It comes before the part is imported."""

import gc
import sys
from importlib import import_module

# Python's own 700 has it search for cycles all through the imports, and several times in a turn.
OBJECTS_BETWEEN_COLLECTIONS = 10_000


def reduce_footprint() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if "click" not in sys.modules:
        # If it finds click, httpx loads its own command line too, with rich and pygments: 4 MB.
        sys.modules["click"] = None  # type: ignore[assignment]
        try:
            import_module("httpx")
        finally:
            del sys.modules["click"]
