"""Keeps commits and trees in a repository, by name, where neither `git gc` nor a push reaches.

A ref would be sent by `git push --mirror`. So the objects go into a pack, which git leaves alone
for as long as a `.keep` file lies beside it. That file holds the object's id.
"""

import hashlib
import os
from pathlib import Path

from host_agent.features.review.git import Checkout


async def keep(checkout: Checkout, name: str, wanted: str) -> None:
    """Keeps the object under this name. With nothing `wanted`, lets go of the name."""
    older = set(_markers(checkout, name))
    if wanted:
        head = await checkout.resolve("HEAD")
        base = checkout.objects / "pack" / _stem(name)
        digest = await checkout.pack(base, wanted, *([f"^{head}"] if head else []))
        marker = base.with_name(f"{base.name}-{digest}.keep")
        marker.write_text(wanted)
        older.discard(marker)
    for marker in older:  # the pack itself is git's to remove: a branch may have come to need it
        marker.unlink(missing_ok=True)


def find(checkout: Checkout, name: str) -> str:
    """The id of the object that is kept under this name, or nothing."""
    markers = _markers(checkout, name)
    return max(markers, key=lambda each: each.stat().st_mtime_ns).read_text() if markers else ""


def _markers(checkout: Checkout, name: str) -> list[Path]:
    return list((checkout.objects / "pack").glob(f"{_stem(name)}-*.keep"))


def _stem(name: str) -> str:
    return f"orcalink-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}"
