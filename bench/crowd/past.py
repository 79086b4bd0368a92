"""Gives a store a long past: copies of its real rows, under new keys and spread over time."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from gateway.upkeep import retention
from host_agent.store import journal, sessions

HOUR = 3600  # by which the oldest are overdue, so that a prune has its usual work


@dataclass(frozen=True)
class Kept:
    keys: str  # the columns that name this row or another
    dates: str = ""
    seconds: float = 0


GATEWAY = {
    "inbox": Kept("id", "at", retention.HISTORY_SECONDS),
    "codes": Kept("id"),
    "audit": Kept("id", "at", retention.AUDIT_SECONDS),
    "sessions": Kept("id", "used_at", retention.SESSION_SECONDS),
    "conversations": Kept("id session"),
    "turns": Kept("id session origin burst", "created_at", retention.HISTORY_SECONDS),
    "requests": Kept("id turn"),
    "desired_cards": Kept("id", "changed_at", retention.HISTORY_SECONDS),
    "messages": Kept("id session desired_card", "at", retention.HISTORY_SECONDS),
    "buttons": Kept("id desired_card session"),
}
HOST = {
    "receipts": Kept("key", "created", journal.RETENTION_SECONDS),
    "sessions": Kept("id", "used", sessions.KEPT_SECONDS),
    "turns": Kept("id session", "changed", journal.RETENTION_SECONDS),
    "requests": Kept("id turn"),
    "ledger": Kept("turn session"),
}
# The agents here report no usage. This books their turns as an agent without prices would.
BOOK = """INSERT OR IGNORE INTO ledger
    (turn, session, person, project, harness, model, day, input_tokens, output_tokens)
    SELECT id, session, 'ada', 'shop', 'echo', '', date('now', '-1 day'), 900, 90 FROM turns"""


def lengthen(data: Path, copies: int) -> None:
    """`data` is the data_dir of an `orcalink up` that is not running."""
    multiply(data / "gateway/gateway.db", GATEWAY, copies)
    multiply(data / "host/host.db", HOST, copies, first=BOOK)


def multiply(path: Path, tables: Mapping[str, Kept], copies: int, first: str = "") -> None:
    with closing(sqlite3.connect(path)) as store, store:
        store.execute("PRAGMA cache_size = -200000")
        store.execute(first)
        store.execute("CREATE TEMP TABLE ages (age, tag DEFAULT (hex(randomblob(6))))")
        store.executemany("INSERT INTO ages (age) VALUES (?)", zip(range(copies, 0, -1)))
        for table, kept in tables.items():
            columns = [row[1] for row in store.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(_copied(column, kept, copies) for column in columns)
            store.execute(f"INSERT INTO {table} SELECT {values} FROM ages CROSS JOIN {table}")


def _copied(column: str, kept: Kept, copies: int) -> str:
    if column in kept.keys.split():
        return f'tag || "{column}"'
    if column in kept.dates.split():
        return f'"{column}" - age * {(kept.seconds + HOUR) / copies}'
    return "position - age * 1000" if column == "position" else f'"{column}"'
