"""What a project's sandboxes remember about its files, between sessions and across a restart."""

import hashlib
import os
from pathlib import Path
from typing import Literal

Fact = Literal["approved", "made", "restricted", "users", "withheld"]


class Records:
    """One small file each, since several sessions write them at once."""

    def __init__(self, data: Path, project: Path) -> None:
        self._folder = data / "sandbox" / "records" / short_name(project)

    @property
    def exist(self) -> bool:
        """Whether the project has ever had a confined session."""
        return self._folder.is_dir()

    def begin(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get(self, fact: Fact, path: Path) -> str:
        file = self._file(fact, path)
        return os.fsdecode(file.read_bytes()) if file.exists() else ""

    def all(self, fact: Fact) -> list[str]:
        return [os.fsdecode(file.read_bytes()) for file in self._folder.glob(f"{fact}-*")]

    def put(self, fact: Fact, path: Path, value: str) -> None:
        if self.get(fact, path) != value:
            self.begin()
            self._file(fact, path).write_bytes(os.fsencode(value))

    def _file(self, fact: Fact, path: Path) -> Path:
        return self._folder / f"{fact}-{short_name(path)}"


def short_name(of: str | Path) -> str:
    return hashlib.sha256(str(of).encode(errors="replace")).hexdigest()[:16]
