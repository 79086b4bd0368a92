"""Removes the folders and package caches that no sandbox has used for a while."""

import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path

DAY = 24 * 3600
DAYS_KEPT = {"sessions": 7, "caches": 30, "supervisors": 30}  # a crash leaves the last behind
MOST_BYTES = 20 * 2**30  # of one that has not been used for a day


def prune(data: Path) -> None:
    """Blocks."""
    for kind, days in DAYS_KEPT.items():
        for folder in (data / "sandbox" / kind).glob("*"):
            with suppress(OSError):
                if _days_idle(folder) > days or (
                    _days_idle(folder) > 1 and _size(folder) > MOST_BYTES and _days_idle(folder) > 1
                ):
                    _remove(folder)


def _days_idle(folder: Path) -> float:
    return (time.time() - folder.stat().st_mtime) / DAY


def _size(folder: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(file.lstat().st_size for file in files)


def _remove(folder: Path) -> None:
    """Renamed first, so that a turn which starts meanwhile makes a new one."""
    doomed = folder.rename(folder.with_name(f"old-{time.time_ns()}"))
    for parent, names, _ in os.walk(doomed):
        for inner in (Path(parent, name) for name in names):
            if not inner.is_symlink():
                inner.chmod(stat.S_IRWXU)  # Go makes its modules read-only
    shutil.rmtree(doomed)
