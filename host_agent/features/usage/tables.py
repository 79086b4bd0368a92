"""The ledger's tables. A change here needs a revision in the store's `migrations/`."""

from sqlalchemy import Column, Float, Index, Integer, Table, Text, text

from host_agent.store.tables import metadata

ledger = Table(
    "ledger",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("turn", Text, nullable=False, unique=True),
    Column("session", Text, nullable=False),
    Column("person", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("harness", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("day", Text, nullable=False),  # the ISO date on which the turn began
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost_usd", Float),
    Column("estimate_usd", Float),  # stands in for an unknown cost in budgets, and is never shown
    Index("ledger_by_day", "day"),
    Index("ledger_by_session", "session"),
    Index("ledger_priced", "harness", "model", sqlite_where=text("cost_usd IS NOT NULL")),
)

raises = Table(
    "raises",
    metadata,
    Column("budget", Text, primary_key=True),
    Column("holder", Text, primary_key=True),  # a session, or a day and a person
    Column("ceiling", Float, nullable=False),
    Column("day", Text, nullable=False),
)
