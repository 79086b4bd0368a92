"""The web chat's store: its records, their tables, and a transaction on them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Concatenate, Literal, ParamSpec, TypeVar

from sqlalchemy import Connection, MetaData

from channels.web.wire import Entry
from storage.database import Database
from storage.records import Records

P = ParamSpec("P")
T = TypeVar("T")
Purpose = Literal["link", "login"]

MIGRATIONS = Path(__file__).with_name("migrations")
RETENTION_SECONDS = 90 * 24 * 3600


@dataclass(frozen=True)
class StoredEntry:
    position: int
    user: str
    id: str  # unique for its user
    revision: int
    at: float
    content: Entry


@dataclass(frozen=True)
class StoredFile:
    position: int
    user: str
    id: str  # unique for its user
    at: float
    data: bytes


@dataclass(frozen=True)
class Secret:
    hash: str
    purpose: Purpose
    user: str
    expires: float


metadata = MetaData()
entries = Records(StoredEntry, metadata, "entries", key="position")
files = Records(StoredFile, metadata, "files", key="position")
secrets = Records(Secret, metadata, "secrets", key="hash")


@dataclass(frozen=True)
class Tx:
    db: Connection


async def transact(
    database: Database, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
) -> T:
    return await database.run(lambda db: work(Tx(db), *args, **kwargs))
