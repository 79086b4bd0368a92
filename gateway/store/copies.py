"""Copies in the store of the gateway's files, for a standby that has a disk of its own."""

import asyncio
import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from sqlalchemy import select

from gateway.store.rows import Copy
from gateway.store.tables import copies
from gateway.store.transaction import Store, Tx
from relay.private import write_private
from storage.migrate import StoreError

log = logging.getLogger(__name__)

IDENTITY, SPOOL = "identity.pem", "files/"
POLL_SECONDS = 1
_SPOOLED = copies.c.id.startswith(SPOOL)


async def keep_spooled(store: Store, path: Path) -> None:
    """Call this before anything in the store relies on that file."""
    if store.database.shared:
        await store.run(_save, SPOOL + path.name, await asyncio.to_thread(path.read_bytes))


def keep_all(tx: Tx, folder: Path, digests: Iterable[str]) -> None:
    for name in (*_state_files(folder), *(SPOOL + digest for digest in digests)):
        with suppress(FileNotFoundError):
            _save(tx, name, (folder / name).read_bytes())


def lay_out(tx: Tx, folder: Path, digests: Iterable[str]) -> None:
    """Write the key, the channels' files and these spooled files to this machine's folder."""
    missing = (SPOOL + digest for digest in digests if not (folder / SPOOL / digest).exists())
    for name in (*tx.db.scalars(select(copies.c.id).where(~_SPOOLED)), *missing):
        if ".." not in Path(name).parts and (copy := copies.get(tx, name.lstrip("/"))):
            write_private(folder / copy.id, copy.data)


def prune(tx: Tx, before: float, needed: Collection[str]) -> None:
    kept = [SPOOL + digest for digest in needed]
    copies.delete(tx, _SPOOLED, copies.c.at < before, copies.c.id.not_in(kept))


async def follow(store: Store, folder: Path) -> NoReturn:
    """Channels write their few small files by themselves, so changes have to be looked for."""
    kept: dict[str, bytes] = {}
    while True:
        try:
            if (found := await asyncio.to_thread(_read_state, folder)) != kept:
                changed = {name: data for name, data in found.items() if kept.get(name) != data}
                await store.run(_follow, changed, kept.keys() - found.keys())
                kept = found
        except (OSError, StoreError) as error:
            log.debug("The gateway's files are not copied yet: %s", error)
        await asyncio.sleep(POLL_SECONDS)


def _follow(tx: Tx, changed: dict[str, bytes], gone: Collection[str]) -> None:
    copies.delete(tx, copies.c.id.in_(gone))
    for name, data in changed.items():
        _save(tx, name, data)


def _save(tx: Tx, name: str, data: bytes) -> None:
    copies.save(tx, Copy(name, tx.now, data))


def _read_state(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in _state_files(folder)}


def _state_files(folder: Path) -> Iterator[str]:
    """A channel's database is a store in its own right, and a dot marks a draft."""
    for path in (folder / IDENTITY, *folder.glob("channels/**/*")):
        if path.is_file() and not path.name.startswith(".") and ".sqlite" not in path.name:
            yield path.relative_to(folder).as_posix()
