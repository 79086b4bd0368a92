"""Looks at the gateway's store, without disturbing a gateway that uses it."""

import sqlite3

from channels.protocol import Finding
from orcalink.care.databases import check
from orcalink.run_gateway import GatewayPlan
from storage.faults import first_line


def check_sqlite(plan: GatewayPlan) -> Finding:
    if not plan.sqlite.exists():
        return Finding("note", "There is none yet. The gateway makes it when it starts.")
    try:
        check(plan.sqlite)
    except sqlite3.Error as error:
        fix = "If it is damaged, keep a copy, and run `orcalink restore`."
        return Finding("fail", f"{plan.sqlite}: {first_line(error)}. {fix}")
    return Finding("ok", f"{plan.sqlite} is sound.")


def postgres_is_held(plan: GatewayPlan, url: str) -> bool:
    """Whether some gateway is active. Raises if this one could not be."""
    from storage.postgres.tenure import is_held

    plan.refuse_unmoved()
    return is_held(url)
