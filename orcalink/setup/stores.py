"""Looks at a part's store, without disturbing a process that uses it."""

import sqlite3
from pathlib import Path

from channels.protocol import Finding
from orcalink.admin.databases import check
from orcalink.run_gateway import GatewayConfig
from storage.faults import first_line


def check_sqlite(path: Path) -> Finding:
    if not path.exists():
        return Finding("note", "There is none yet. It is made at the first start.")
    try:
        check(path)
    except sqlite3.Error as error:
        fix = "If it is damaged, keep a copy, and run `orcalink restore`."
        return Finding("fail", f"{path}: {first_line(error)}. {fix}")
    return Finding("ok", f"{path} is sound.")


def postgres_is_held(config: GatewayConfig, url: str) -> bool:
    """Whether some gateway is active. Raises if this one could not be."""
    from storage.postgres.leader_lock import is_held

    config.refuse_unmoved()
    return is_held(url)
