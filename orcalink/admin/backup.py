"""Writes a consistent copy of what is under `data_dir`, while it is in use."""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from orcalink.admin import layout
from orcalink.admin.archive import FORMAT, MANIFEST, Manifest, open_archive
from orcalink.admin.databases import check
from orcalink.errors import StartError


def back_up(data_dir: Path, file: Path) -> list[str]:
    """Writes `file`, whole or not at all, and returns the parts that it found."""
    try:
        if not (parts := layout.parts_in(data_dir)):
            raise StartError(f"{data_dir} holds nothing to back up. Check --config and data_dir.")
        _check_target(data_dir, file)
        with TemporaryDirectory(prefix=".orcalink-", dir=file.parent) as scratch:
            _write(data_dir, parts, Path(scratch)).replace(file)
    except OSError as error:
        why = f"{error.strerror} ({error.filename or file})"
        raise StartError(f"No backup was written: {why}. Mend that, and try again.") from None
    return parts


def _check_target(data_dir: Path, file: Path) -> None:
    if not file.parent.is_dir():
        raise StartError(f"There is no folder {file.parent}. Make it, or name another file.")
    if any(file.resolve().is_relative_to((data_dir / part).resolve()) for part in layout.STORES):
        raise StartError(f"{file} is among the files to back up. Put it outside {data_dir}.")
    if file.exists():
        try:
            with open_archive(file):
                pass
        except (StartError, IsADirectoryError):
            raise StartError(f"{file} exists, and is no backup. Name another file.") from None


def _write(data_dir: Path, parts: list[str], scratch: Path) -> Path:
    draft = scratch / "draft"
    draft.touch(mode=0o600)
    manifest = Manifest(format=FORMAT, created=datetime.now(UTC))
    with draft.open("wb") as output:
        with ZipFile(output, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json())
            for folder in (data_dir / part for part in parts):
                # Stores first: a file is written before the record that names it.
                for path in filter(layout.is_database, _files(folder)):
                    _add_database(archive, path, path.relative_to(data_dir), scratch / "copy")
                for path in (each for each in _files(folder) if not layout.is_database(each)):
                    with suppress(FileNotFoundError):  # pruned meanwhile
                        archive.write(path, path.relative_to(data_dir))
        output.flush()
        os.fsync(output.fileno())
    return draft


def _files(folder: Path) -> list[Path]:
    found = (path for top in layout.state_in(folder) for path in (top, *sorted(top.glob("**/*"))))
    files = [path for path in found if path.is_file() and not layout.is_temporary(path)]
    for path in files:
        if not all(map(layout.is_portable, path.relative_to(folder).parts)):
            raise StartError(f"No backup was written: a restore would refuse {path}. Rename it.")
    return files


def _add_database(archive: ZipFile, path: Path, name: Path, copy: Path) -> None:
    copy.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(copy)) as target:
            live.backup(target)  # in one step, so it is one moment's state however busy the writer
        check(copy)
    except sqlite3.Error as error:
        raise StartError(f"No backup was written: {path}: {error}. Keep your older ones.") from None
    archive.write(copy, name)
    copy.unlink()
