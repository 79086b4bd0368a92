"""Which task each chat message belongs to, messages in pieces, summaries, and restored access."""

import json

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, Text, column, select, table

revision = "0002"
down_revision = "0001"

NEW_TABLES = {
    "messages": {Integer: "position", Double: "at", Text: "session posting turn"},
    "bundles": {Text: "person place message pieces turn", Double: "arrived_at due_at"},
    "summaries": {Text: "posting prompts", Integer: "count", Double: "at"},
}
NEW_COLUMNS = [
    ("people", "unconfirmed", Boolean, False),
    ("hosts", "unconfirmed", Boolean, False),
    ("requests", "in_doubt", Boolean, False),
    ("postings", "session", Text, ""),
    ("turns", "burst", Text, column("id")),
]
NEW_INDEXES = [
    ("messages", "position"),
    ("messages", "at"),
    ("bundles", "due_at"),
]


def upgrade() -> None:
    for name, by_type in NEW_TABLES.items():
        columns = (
            Column(each, kind()) for kind, names in by_type.items() for each in names.split()
        )
        op.create_table(name, Column("id", Text, primary_key=True), *columns)
    for name, added, kind, value in NEW_COLUMNS:
        op.add_column(name, Column(added, kind()))
        op.execute(table(name, column(added, kind())).update().values({added: value}))
    for name, by in NEW_INDEXES:
        op.create_index(f"{name}_by_{by}", name, [by])
    with op.batch_alter_table("drafts") as drafts:
        drafts.drop_column("album")
    _index_shown_cards()


def _index_shown_cards() -> None:
    """A reply to a card that is already in a chat finds its session too."""
    db = op.get_bind()

    def read(name: str, columns: str) -> dict[str, str]:
        wanted = table(name, *(column(each, Text) for each in columns.split()))
        return {row[0]: row[1] for row in db.execute(select(wanted))}

    of_turn = read("turns", "id session")
    of_request = {code: of_turn.get(turn) for code, turn in read("requests", "id turn").items()}
    of_buttons = read("meanings", "posting session")
    texts = (column(name, Text) for name in ("id", "channel", "chat", "shown"))
    postings = table("postings", *texts, column("position"), column("changed_at"))
    rows = {}
    for key, channel, chat, shown, position, at in db.execute(select(postings)):
        name = [*key.split(":"), ""][1]
        session = of_turn.get(name) or of_request.get(name) or of_buttons.get(key) or ""
        known = {"position": position, "at": at, "session": session, "posting": key, "turn": ""}
        for each in json.loads(shown):
            message = f"{channel} {chat} {each['message'].partition(' ')[0]}"
            rows[message] = known | {"id": message}
    if rows:
        texts = (column(name, Text) for name in ("id", "session", "posting", "turn"))
        messages = table("messages", *texts, column("position", Integer), column("at", Double))
        db.execute(messages.insert(), list(rows.values()))
