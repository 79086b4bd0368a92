"""Files over a link's bulk lane. Called again on a new link, a transfer goes on where it was."""

import asyncio
import struct
from typing import Any

from relay.errors import ErrorCode, LinkError
from relay.files import Blob, Blobs, check_limit
from relay.link import Handler, Link

WRITE, READ = "file.write", "file.read"
CHUNK = 512 * 1024

_WRITE = struct.Struct("!32sQQ")
_READ = struct.Struct("!32sQ")
_COUNT = struct.Struct("!Q")
_CHUNK_TIMEOUT = 120
_FILES_KEPT = 20
_LEAST_QUOTA = 64 * 1024 * 1024
_STALE_SECONDS = 7 * 24 * 3600


def file_handlers(blobs: Blobs, limit: int, quota: int | None = None) -> dict[str, Handler]:
    """Serve `blobs`, taking files of up to `limit` bytes while it holds under `quota` in all."""
    room = quota or max(_FILES_KEPT * limit, _LEAST_QUOTA)

    async def write(_: Link, body: bytes) -> bytes:
        digest, size, offset = _unpack(_WRITE, body)
        check_limit(size, limit)
        blob, chunk = Blob(digest.hex(), size), body[_WRITE.size :]
        await asyncio.to_thread(_make_room, blobs, blob, size - offset, room)
        return _COUNT.pack(await asyncio.to_thread(blobs.extend, blob, offset, chunk))

    async def read(_: Link, body: bytes) -> bytes:
        digest, offset = _unpack(_READ, body)
        blob, chunk = await asyncio.to_thread(blobs.read, digest.hex(), offset, CHUNK)
        return _COUNT.pack(blob.size) + chunk

    return {WRITE: write, READ: read}


async def upload(link: Link, blobs: Blobs, digest: str) -> None:
    """Return once the peer holds the whole file and has checked its hash."""
    # The first chunk is empty: it asks how much the peer has already.
    offset, count = 0, 0
    while True:
        blob, chunk = await asyncio.to_thread(blobs.read, digest, offset, count)
        body = _WRITE.pack(bytes.fromhex(digest), blob.size, offset) + chunk
        (held,) = _unpack(_COUNT, await link.invoke(WRITE, body, timeout=_CHUNK_TIMEOUT, bulk=True))
        if held >= blob.size:
            return
        if count and held <= offset:
            raise _stuck()
        offset, count = held, CHUNK


async def download(link: Link, blobs: Blobs, digest: str, limit: int) -> Blob:
    """Return once `blobs` holds the whole file, with its hash checked."""
    path, offset = blobs.path(digest), await asyncio.to_thread(blobs.held, digest)
    while not path.exists():
        body = _READ.pack(bytes.fromhex(digest), offset)
        reply = await link.invoke(READ, body, timeout=_CHUNK_TIMEOUT, bulk=True)
        (size,) = _unpack(_COUNT, reply)
        check_limit(size, limit)
        chunk = reply[_COUNT.size :]
        held = await asyncio.to_thread(blobs.extend, Blob(digest, size), offset, chunk)
        if held == offset < size:
            raise _stuck()
        offset = held
    path.touch()
    return Blob(digest, path.stat().st_size)


def _make_room(blobs: Blobs, blob: Blob, needed: int, quota: int) -> None:
    if blobs.path(blob.digest).exists() or blobs.used() + needed <= quota:
        return
    blobs.prune(_STALE_SECONDS)
    if blobs.used() + needed > quota:
        text = "The workstation's file store is full. Empty it, or wait for old files to expire."
        raise LinkError(ErrorCode.TOO_LARGE, text)


def _unpack(layout: struct.Struct, body: bytes) -> tuple[Any, ...]:
    if len(body) < layout.size:
        raise LinkError(ErrorCode.BAD_REQUEST, "A file transfer's message was malformed.")
    return layout.unpack_from(body)


def _stuck() -> LinkError:
    return LinkError(ErrorCode.INTERNAL, "The file transfer made no progress. Try again.")
