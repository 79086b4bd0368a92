"""Which files under `data_dir` are a part's state, and so go into a backup and out in a restore."""

import re
from pathlib import Path, PurePath

STORES = {"gateway": "gateway.db", "host": "host.db"}  # by the part's folder
REPLACED = "replaced"  # what restores took away
SERVICE = "service"  # how a service starts on this machine
SCRATCH = "scratch-"  # a prefix
# Worktrees hold people's code, and git knows them by their path. Indexes are scratch space
# with copies of untracked files, credentials among them. The runners' folder holds sockets, and
# a sandbox's holds caches.
_STAYS = ("lock", "worktrees", "indexes", "runners", "sandbox", "set-aside", REPLACED, SERVICE)


def is_state(name: str) -> bool:
    """Whether an entry directly in a part's folder belongs in a backup."""
    return name.lower() not in _STAYS and not name.startswith(SCRATCH)


def parts_in(data_dir: Path) -> list[str]:
    return [part for part, store in STORES.items() if (data_dir / part / store).exists()]


def state_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_state(path.name))


def is_portable(name: str) -> bool:
    """Whether a name has no way up, and nothing that Windows reads as a separator or drive."""
    return bool(re.fullmatch(r"(?!\.+$)[^\\:\x00]+", name))


def is_database(path: PurePath) -> bool:
    """Whether it is a store, by its name: an attached database must keep its very bytes."""
    return path.suffix in (".db", ".sqlite")


def is_temporary(path: PurePath) -> bool:
    """Whether it is one of SQLite's side files, or an unfinished transfer."""
    return path.name.endswith(("-wal", "-shm", "-journal", ".part"))
