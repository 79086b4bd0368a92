"""A backup's format: a zip of each part's folder, and a manifest."""

import shutil
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from pydantic import AwareDatetime, BaseModel, ValidationError

from orcalink.admin import layout
from orcalink.errors import StartError

MANIFEST = "orcalink-backup.json"
FORMAT = 1
LARGEST_MANIFEST = 10_000  # bytes


class Manifest(BaseModel):
    format: int
    created: AwareDatetime


class Archive:
    """A backup whose manifest and names have been checked."""

    def __init__(self, file: Path, archive: ZipFile) -> None:
        self._archive = archive
        self._members = [
            each for each in archive.infolist() if each.filename != MANIFEST and not each.is_dir()
        ]
        self.manifest = _manifest(file, archive)
        if odd := next((each for each in self._members if not _belongs(each)), None):
            raise StartError(f"{file} holds {odd.filename!r}, which no backup does. Use another.")
        self.parts = sorted({each.filename.partition("/")[0] for each in self._members})
        for needed in (f"{part}/{layout.STORES[part]}" for part in self.parts or layout.STORES):
            if needed not in archive.namelist() or not archive.getinfo(needed).file_size:
                raise StartError(f"{file} lacks {needed}. Use another backup.")

    def extract(self, part: str, into: Path) -> None:
        """Writes private, ordinary files, whatever modes the archive names."""
        members = [each for each in self._members if each.filename.startswith(f"{part}/")]
        if (size := sum(each.file_size for each in members)) > shutil.disk_usage(into).free:
            raise StartError(f"The backup needs {size // 10**6:,} MB in {into.parent}. Make room.")
        for member in members:
            *folders, name = member.filename.split("/")[1:]
            folder = into
            for each in folders:
                (folder := folder / each).mkdir(mode=0o700, exist_ok=True)
            (folder / name).touch(mode=0o600, exist_ok=False)
            with self._archive.open(member) as source, (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)


@contextmanager
def open_archive(file: Path) -> Iterator[Archive]:
    try:
        with ZipFile(file) as archive:
            yield Archive(file, archive)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise StartError(f"{file} is damaged, or is no backup ({error}). Use another.") from None


def _manifest(file: Path, archive: ZipFile) -> Manifest:
    if any(each.flag_bits & 1 for each in archive.infolist()):
        raise StartError(f"{file} has a password. Give the file that `orcalink backup` wrote.")
    try:
        with archive.open(MANIFEST) as source:
            manifest = Manifest.model_validate_json(source.read(LARGEST_MANIFEST))
    except (KeyError, ValidationError):
        raise StartError(f"{file} was not made by `orcalink backup`. Check the path.") from None
    if manifest.format > FORMAT:
        raise StartError(f"{file} was written by a newer Orcalink. Upgrade.")
    return manifest


def _belongs(member: ZipInfo) -> bool:
    part, *names = member.filename.split("/")
    return (
        part in layout.STORES
        and bool(names)
        and layout.is_state(names[0])
        and all(map(layout.is_portable, names))
        and not stat.S_ISLNK(member.external_attr >> 16)
    )
