"""A private store of files, each named by the SHA-256 of its content."""

import asyncio
import hashlib
import os
import re
import secrets
import threading
import time
from collections.abc import AsyncIterable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from relay.errors import ErrorCode, LinkError


@dataclass(frozen=True)
class Blob:
    digest: str
    size: int


class Blobs:
    """A folder of blobs. All methods but `path` and `put` block: call them in a thread."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._extending = threading.Lock()

    def path(self, digest: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise LinkError(ErrorCode.BAD_REQUEST, "That is not a file's SHA-256 digest.")
        return self._folder / digest

    async def put(self, chunks: AsyncIterable[bytes], limit: int) -> Blob:
        draft = self._folder / f"{secrets.token_hex(16)}.part"
        digest, size = hashlib.sha256(), 0
        try:
            with _append_to(draft) as file:
                async for chunk in chunks:
                    size += len(chunk)
                    check_limit(size, limit)
                    digest.update(chunk)
                    await asyncio.to_thread(file.write, chunk)
            await asyncio.to_thread(_commit, draft, self.path(digest.hexdigest()))
        finally:
            draft.unlink(missing_ok=True)
        return Blob(digest.hexdigest(), size)

    def read(self, digest: str, offset: int, count: int) -> tuple[Blob, bytes]:
        try:
            with self.path(digest).open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(min(offset, size))
                return Blob(digest, size), file.read(count)
        except FileNotFoundError:
            text = "That file is no longer kept. Send or ask for it again."
            raise LinkError(ErrorCode.NOT_FOUND, text) from None

    def held(self, digest: str) -> int:
        """How many bytes an unfinished transfer has left here."""
        try:
            return self.path(digest).with_suffix(".part").stat().st_size
        except FileNotFoundError:
            return 0

    def extend(self, blob: Blob, offset: int, chunk: bytes) -> int:
        """Add `chunk` if it is the next one of `blob`, and return how many bytes are held."""
        path = self.path(blob.digest)
        draft = path.with_suffix(".part")
        with self._extending:
            if path.exists():
                path.touch()
                return blob.size
            with _append_to(draft) as file:
                if file.tell() == offset:
                    file.write(chunk[: max(0, blob.size - offset)])
                held = file.tell()
            if held >= blob.size:
                _verify(draft, blob)
                _commit(draft, path)
            return held

    def used(self) -> int:
        """The disk that the store takes, counting at least a block for each file."""
        return sum(max(status.st_size, 4096) for _, status in self._files())

    def prune(self, older_than_seconds: float, keep: Collection[str] = ()) -> None:
        cutoff = time.time() - older_than_seconds
        for path, status in self._files():
            if status.st_mtime < cutoff and path.stem not in keep:
                path.unlink(missing_ok=True)

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                yield path, path.stat()


def check_limit(size: int, limit: int) -> None:
    if size > limit:
        text = f"The file is over the limit of {limit:,} bytes. Send a smaller one."
        raise LinkError(ErrorCode.TOO_LARGE, text)


def _append_to(path: Path) -> BinaryIO:
    path.touch(mode=0o600)
    return path.open("ab")


def _verify(draft: Path, blob: Blob) -> None:
    with draft.open("rb") as file:
        found = Blob(hashlib.file_digest(file, "sha256").hexdigest(), file.tell())
    if found != blob:
        draft.unlink()
        raise LinkError(ErrorCode.BAD_REQUEST, "The file arrived damaged. Send it again.")


def _commit(draft: Path, path: Path) -> None:
    with draft.open("ab") as file:
        os.fsync(file.fileno())
    draft.replace(path)
