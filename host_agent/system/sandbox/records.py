"""What a project's sandboxes remember about its files, between sessions and across a restart."""

import hashlib
from pathlib import Path
from typing import Literal

Fact = Literal["approved", "made", "withheld"]


class Records:
    """One small file each, since several sessions write them at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, fact: Fact, path: Path) -> str:
        file = self._file(fact, path)
        return file.read_text() if file.exists() else ""

    def put(self, fact: Fact, path: Path, value: str) -> None:
        if self.get(fact, path) != value:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(fact, path).write_text(value)

    def _file(self, fact: Fact, path: Path) -> Path:
        return self._folder / f"{fact}-{short_name(path)}"


def short_name(of: str | Path) -> str:
    return hashlib.sha256(str(of).encode(errors="replace")).hexdigest()[:16]
