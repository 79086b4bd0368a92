"""The table of plans, and what ties a session to one."""

import time
from dataclasses import replace

from host_agent.errors import ProblemError
from host_agent.features.plans.model import Plan
from host_agent.store import sessions
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction
from storage.records import Records

KEPT_SECONDS = 90 * 24 * 3600  # once a plan has ended
PLAN = sessions.Attribute("plan", str, "")  # the one that a session is drafting, or was made for

plans = Records(Plan, metadata, "plans", "parent", part_of={"parent": sessions.records})
find = plans.get


def get(tx: Transaction, plan: str) -> Plan:
    if found := find(tx, plan):
        return found
    raise ProblemError("no_plan")


def latest(tx: Transaction, parent: str) -> Plan | None:
    return next(reversed(plans.find(tx, plans.c.parent == parent)), None)


def unfinished(tx: Transaction) -> list[Plan]:
    return plans.find(tx, plans.c.phase != "ended")


def save(tx: Transaction, plan: Plan) -> None:
    plans.save(tx, replace(plan, changed=time.time()))


def forget(tx: Transaction, now: float) -> None:
    plans.delete(tx, plans.c.phase == "ended", plans.c.changed < now - KEPT_SECONDS)
