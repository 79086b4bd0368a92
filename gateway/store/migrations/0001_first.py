"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None

# Each table has a text `id` as its key, and then these columns by type.
TABLES: dict[str, dict[Any, str]] = {
    "notes": {Text: "value"},
    "inbox": {Double: "at"},
    "codes": {Double: "at"},
    "people": {Text: "role language home configured timezone", Boolean: "removed"},
    "accounts": {Text: "person"},
    "link_codes": {Text: "person", Double: "expires_at"},
    "knocks": {Text: "name place language", Double: "at", Boolean: "answered"},
    "audit": {Integer: "position", Double: "at", Text: "person action where host project detail"},
    "conversations": {Text: "session"},
    "invites": {Text: "ticket_hash owner place", Double: "expires_at"},
    "hosts": {
        Text: "name owner certificate credential_hash offer outdated epochs",
        Double: "paired_at",
        Boolean: "local revoked online",
        Integer: "offer_at cursor",
    },
    "sessions": {
        Text: "host person place chat_id title setup chosen folder terminal_command "
        "commands terminals parent label",
        Double: "used_at",
        Boolean: "quiet",
    },
    "turns": {
        Text: "session host person place text origin phase activity job",
        Double: "created_at started_at",
        Boolean: "shell silent",
    },
    "requests": {Text: "turn host_id asked answers ticked settled given decided_in copies"},
    "outbox": {
        Integer: "position",
        Text: "host person lane name body place state",
        Double: "created_at",
    },
    "drafts": {Text: "album messages", Boolean: "wants_history", Double: "due_at"},
    "postings": {
        Integer: "position revision rank",
        Text: "channel chat place language card document file fetch_from state forms "
        "shown status_shown",
        Boolean: "retired",
        Double: "not_before changed_at",
    },
    "viewings": {
        Text: "host host_id person place state pass_hash why",
        Double: "seconds expires_at",
    },
    "jobs": {
        Text: "person place host session timing task state why missed accounts",
        Double: "created_at due_at reckoned_at",
    },
    "meanings": {Text: "posting command session person"},
    "copies": {Double: "at", LargeBinary: "data"},
}
INDEXES = {
    "inbox": ["at"],
    "audit": ["at", "position"],
    "conversations": ["session"],
    "sessions": ["chat_id used_at", "parent", "person used_at", "terminals", "used_at"],
    "turns": ["created_at", "origin", "phase", "session phase"],
    "requests": ["turn"],
    "outbox": ["lane position"],
    "postings": [
        "changed_at",
        "channel chat position",
        "fetch_from",
        "position",
        "state channel chat",
    ],
    "viewings": ["pass_hash"],
    "jobs": ["state due_at"],
    "meanings": ["posting"],
}


def upgrade() -> None:
    for table, by_type in TABLES.items():
        columns = (
            Column(name, kind()) for kind, names in by_type.items() for name in names.split()
        )
        op.create_table(table, Column("id", Text, primary_key=True), *columns)
        for index in INDEXES.get(table, ()):
            op.create_index("_".join([table, "by", *index.split()]), table, index.split())
