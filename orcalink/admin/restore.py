"""Puts a backup in the place of what is under `data_dir`, and keeps what it replaces."""

import asyncio
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from sqlalchemy.exc import SQLAlchemyError

import host_agent.store.restore
from gateway.service import make_restored_safe
from host_agent.system.processes import end_leftovers
from orcalink.admin import layout, revocations
from orcalink.admin.archive import Archive, open_archive
from orcalink.admin.databases import check
from orcalink.errors import StartError
from orcalink.process import claim
from relay.errors import LinkError
from relay.identity import Identity
from storage.database import open_database
from storage.migrate import StoreError


@dataclass(frozen=True)
class Restored:
    parts: Sequence[str]
    created: datetime
    replaced: Sequence[Path]  # the folders that now hold what was there
    code: str  # by which an admin confirms themselves, if a gateway was restored


def restore(data_dir: Path, file: Path) -> Restored:
    """Every part is unpacked, checked and made safe before the first one moves."""
    try:
        with open_archive(file) as archive, ExitStack() as stack:
            folders = [stack.enter_context(claim(data_dir / part)) for part in archive.parts]
            ready, code = {}, ""
            for folder in folders:
                scratch = TemporaryDirectory(prefix=layout.SCRATCH, dir=folder)
                ready[folder] = Path(stack.enter_context(scratch))
                code = _prepare(archive, folder, ready[folder]) or code
            if "host" in archive.parts:  # agents of a killed host belong to the store that goes
                end_leftovers(data_dir / "host")
            return Restored(archive.parts, archive.manifest.created, _swap(ready), code)
    except OSError as error:
        why = f"{error.strerror} ({error.filename or file})"
        raise StartError(f"Nothing was restored: {why}. Mend that, and try again.") from None


def _prepare(archive: Archive, folder: Path, scratch: Path) -> str | None:
    archive.extract(part := folder.name, scratch)
    try:
        for path in list(filter(layout.is_database, scratch.glob("**/*"))):
            check(path)
        if (key := scratch / "identity.pem").exists():
            Identity.load_or_create(key)
        if part == "gateway":
            return asyncio.run(_make_gateway_safe(scratch, folder))
        asyncio.run(host_agent.store.restore.make_safe(scratch))
        return None
    except (sqlite3.Error, SQLAlchemyError, StoreError, LinkError) as error:
        why = str(error).replace(str(scratch), part).splitlines()[0]
        raise StartError(f"Nothing was restored: the backup's {part} is unusable: {why}") from None


async def _make_gateway_safe(restored: Path, replaced: Path) -> str:
    for store in restored.glob(f"channels/*/{revocations.WEB_STORE}"):
        await revocations.end_web_logins(store, open_database)
    since = revocations.known_to(replaced / layout.STORES["gateway"])
    return await make_restored_safe(restored, since=since)


def _swap(ready: dict[Path, Path]) -> list[Path]:
    """Moves every part into place, or on an error none. Returns where the old ones went."""
    kept, moves = [], []
    for folder, scratch in ready.items():
        if old := layout.state_in(folder):
            (folder / layout.REPLACED).mkdir(mode=0o700, exist_ok=True)
            stamp = f"{datetime.now():%Y-%m-%d-%H%M%S}-"
            kept.append(Path(mkdtemp(prefix=stamp, dir=folder / layout.REPLACED)))
            moves += [(path, kept[-1] / path.name) for path in old]
        moves += [(path, folder / path.name) for path in scratch.iterdir()]
    with ExitStack() as undo:
        for source, target in moves:
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()
    return kept
