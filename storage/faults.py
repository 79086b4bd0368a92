"""Tells a store's own trouble from a mistake in one statement, and says what to do about it."""

from dataclasses import dataclass

_FULL = "the disk is full. Free some space"
_REFUSED = "{error}. Mend that"
_DAMAGED = "it is damaged ({error}). Keep a copy of it, and restore a backup"

# By SQLite's primary result code, or by PostgreSQL's SQLSTATE or its class.
_TROUBLES = {
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR": "the disk is full or failing ({error}). Check it",
    "SQLITE_READONLY": _REFUSED,
    "SQLITE_CANTOPEN": _REFUSED,
    "SQLITE_BUSY": "another program has locked it. Close that program",
    "SQLITE_CORRUPT": _DAMAGED,
    "SQLITE_NOTADB": _DAMAGED,
    "53100": _FULL,
    "25006": _REFUSED,  # read-only
    "40": _REFUSED,  # deadlock
    "53": _REFUSED,  # resources
    "55": _REFUSED,  # locks
    "57": _REFUSED,  # the operator
    "58": _REFUSED,  # the system
    "XX001": _DAMAGED,
    "XX002": _DAMAGED,
}


@dataclass(frozen=True)
class Fault:
    why: str
    damage: bool = False


def diagnose(error: BaseException) -> Fault | None:
    """The store's trouble that a driver's error shows, or None if the statement is to blame."""
    state = getattr(error, "sqlstate", None) or ""
    result = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
    if not (why := _TROUBLES.get(result or state) or _TROUBLES.get(state[:2])):
        return None
    return Fault(why.format(error=first_line(error)), damage=why == _DAMAGED)


def first_line(error: BaseException) -> str:
    """An error's first line alone, since the others may quote a row."""
    return str(error).partition("\n")[0].rstrip(".")
