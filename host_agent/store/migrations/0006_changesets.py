"""Turns snapshots into changesets, with a column for each field."""

import json
from urllib.parse import quote

from sqlalchemy import Boolean, Column, Double, Text

from host_agent.store.migrating import Row, create, required, take

revision = "0006"
down_revision = "0005"

STATES = {"changed": "applied", "missed": "failed", "told": "undone"}


def upgrade() -> None:
    create(
        "changesets",
        map(_changeset, take("snapshots")),
        Column("turn", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("id", "session", "project")),
        *required(Text, "folder state head before after changes unsure unrecorded skipped"),
        *required(Double, "began"),
        *required(Boolean, "all_unsure untold"),
        *(Column(name, Text) for name in ("progress", "later_unrecorded", "problem")),
        indexes=["session", "project"],
    )


def _changeset(row: Row) -> Row:
    is_open = row["state"] == "open"
    excluded = [quote(path, errors="surrogateescape") for path in row["unseen"]]
    return row | {
        "folder": json.dumps(row["folder"]),
        "state": STATES.get(row["state"], row["state"]),
        "began": row["created"],
        "head": "",
        "progress": {"excluded": excluded} if is_open else None,
        "unsure": [],
        "all_unsure": not is_open,
        "unrecorded": [],
        "skipped": [],
        "untold": row["state"] == "undone",
        "later_unrecorded": None,
    }
