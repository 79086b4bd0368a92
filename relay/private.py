"""Keeping secrets: files for their owner alone, and hashes that stand in for a secret."""

import hashlib
import os
import tempfile
from pathlib import Path


def hash_secret(secret: str) -> str:
    # Secrets here are random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def write_private(path: Path, content: bytes) -> None:
    """Replace `path` whole or not at all, with mode 0600."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
