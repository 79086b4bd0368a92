"""Gives sessions, turns, requests and shares a column for each field of their JSON records."""

import json

from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text

from host_agent.store.migrating import Row, create, required, take

revision = "0002"
down_revision = "0001"

# The fields that features had in a session's record. Those that are set become its attributes.
ATTRIBUTES = "branch terminals team runs_on led_from plan delegating"


def upgrade() -> None:
    create(
        "sessions",
        map(_session, take("sessions")),
        *required(Text, "id project folder harness mode model effort parent label"),
        *required(Text, "commands conversations quoted_to always attributes"),
        *required(Double, "used"),
        indexes=["used"],
    )
    turns = [{"continues": "", "joint": "\n"} | row for row in take("turns")]
    create(
        "turns",
        turns,
        *required(Text, "id session state origin person chat sender cap"),
        *required(Text, "text excerpts files continues joint"),
        *required(Boolean, "shell slash steers scheduled"),
        *required(Integer, "position"),
        *required(Double, "changed"),
        indexes=["state session", "position", "changed"],
    )
    known = {turn["id"] for turn in turns}
    create(
        "requests",
        [row for row in take("requests") if row["turn"] in known],
        *required(Text, "id session rule quorums given settled_by"),
        *required(Double, "expires_at"),
        *required(Integer, "questions"),
        Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False),
        Column("settlement", Text),
        indexes=["settlement", "turn"],
    )
    texts = required(Text, "id project person chat rights")
    create("shares", take("shares"), *texts, Column("until", Double))
    columns = *required(Text, "key reply"), *required(Double, "created")
    create("receipts", take("receipts"), *columns, indexes=["created"])


def _session(row: Row) -> Row:
    row["guest_worktree"] = bool(row["led_from"])
    attributes = {name: row[name] for name in [*ATTRIBUTES.split(), "guest_worktree"] if row[name]}
    folder = json.dumps(row["folder"], ensure_ascii=False)
    return row | {"folder": folder, "quoted_to": [], "attributes": attributes}
