"""Plans as they are stored. A change to the table needs a revision in the store's `migrations/`."""

import time

from sqlalchemy import JSON, Column, ColumnElement, Float, Integer, Table, Text, delete, select
from sqlalchemy.dialects.sqlite import insert

from host_agent.errors import ProblemError
from host_agent.features.plans.model import Plan
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction

KEPT_SECONDS = 90 * 24 * 3600  # once a plan has ended

plans = Table(
    "plans",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("home", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Column("changed", Float, nullable=False),
)


def get(tx: Transaction, plan: str) -> Plan:
    if found := find(tx, plan):
        return found
    raise ProblemError("no_plan")


def find(tx: Transaction, plan: str) -> Plan | None:
    return next(iter(_where(tx, plans.c.id == plan)), None)


def latest(tx: Transaction, home: str) -> Plan | None:
    return next(iter(_where(tx, plans.c.home == home)), None)


def unfinished(tx: Transaction) -> list[Plan]:
    return _where(tx, plans.c.phase != "ended")


def save(tx: Transaction, plan: Plan) -> None:
    row = plan.model_dump(include={"id", "home", "phase"})
    row |= {"record": plan.model_dump(mode="json"), "changed": time.time()}
    tx.execute(insert(plans).values(row).on_conflict_do_update(["id"], set_=row))


def forget(tx: Transaction, now: float) -> None:
    tx.execute(delete(plans).where(plans.c.phase == "ended", plans.c.changed < now - KEPT_SECONDS))


def _where(tx: Transaction, condition: ColumnElement[bool]) -> list[Plan]:
    """The latest first."""
    query = select(plans.c.record).where(condition).order_by(plans.c.position.desc())
    return list(map(Plan.model_validate, tx.execute(query).scalars()))
