"""Remembers what was read from a folder's listing, until a name in that folder changes."""

import os
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

MOST_FOLDERS = 30_000
SETTLED_SECONDS = 2  # a second change within one tick of a file system's clock would not show
# Those that may not stamp a folder when its listing changes.
FOREIGN = ("fuse", "9p", "virtiofs", "vboxsf", "cifs", "smb", "nfs", "vfat", "exfat", "ntfs")


def remembered(read: Callable[[str, K], T]) -> Callable[[str, K], T]:
    """For a function of a folder's listing and one more value. Its results are shared.

    An `OSError` is not remembered, so the function has to let it through.
    """

    @lru_cache(MOST_FOLDERS)
    def at(folder: str, given: K, _stamp: tuple[int, int, int]) -> T:
        return read(folder, given)

    def current(folder: str, given: K) -> T:
        facts = os.stat(folder)  # noqa: PTH116 (a Path would cost more than the call)
        if time.time() - facts.st_ctime < SETTLED_SECONDS or _is_foreign(facts.st_dev):
            return read(folder, given)
        return at(folder, given, (facts.st_dev, facts.st_ino, facts.st_ctime_ns))

    return current


@cache
def _is_foreign(device: int) -> bool:
    with suppress(OSError):
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
        number = f"{os.major(device)}:{os.minor(device)}"
        kinds = (each.partition(" - ")[2] for each in mounts if each.split()[2] == number)
        return any(kind.startswith(FOREIGN) for kind in kinds)
    return True
