"""Builds every table anew, with NOT NULL and foreign keys, and gives buttons typed actions."""

import json
from typing import Any

from alembic import op
from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    case,
    column,
    inspect,
    literal,
    select,
    table,
)

revision = "0002"
down_revision = "0001"

# By type, each table's columns. `id` is its key, and those with a `?` may be NULL.
TABLES: dict[str, dict[Any, str]] = {
    "access_requests": {Text: "id name place language", Double: "at", Boolean: "answered"},
    "audit": {
        Text: "id person action where host project detail",
        Integer: "position",
        Double: "at",
    },
    "codes": {Text: "id", Double: "at"},
    "copies": {Text: "id", Double: "at", LargeBinary: "data"},
    "desired_cards": {
        Text: "id channel chat place language card document? file? fetch_from? state forms "
        "shown status_shown session withheld_from",
        Integer: "position revision rank",
        Boolean: "retired",
        Double: "not_before changed_at",
    },
    "inbox": {Text: "id", Double: "at"},
    "messages": {Text: "id session desired_card turn", Integer: "position", Double: "at"},
    "notes": {Text: "id value"},
    "people": {Text: "id role language? home? configured timezone standing"},
    "summaries": {Text: "id desired_card prompts", Integer: "count", Double: "at"},
    "accounts": {Text: "id person"},
    "bundles": {Text: "id person place message pieces turn", Double: "arrived_at due_at?"},
    "buttons": {Text: "id desired_card kind fields session? person?"},
    "hosts": {
        Text: "id name owner certificate credential_hash offer? outdated epochs standing",
        Double: "paired_at",
        Boolean: "local online",
        Integer: "offer_at cursor",
    },
    "invites": {Text: "id ticket_hash owner place?", Double: "expires_at"},
    "link_codes": {Text: "id person", Double: "expires_at"},
    "outbox": {
        Text: "id host person queue name body place? state",
        Integer: "position",
        Double: "created_at",
    },
    "sessions": {
        Text: "id host person place chat_id title setup chosen folder terminal_command "
        "commands terminals parent label",
        Double: "used_at",
        Boolean: "quiet",
    },
    "viewings": {
        Text: "id host remote_id person place state pass_hash why?",
        Double: "seconds expires_at",
    },
    "conversations": {Text: "id session"},
    "jobs": {
        Text: "id person place host session timing task state why missed? accounts",
        Double: "created_at due_at computed_at",
    },
    "team_leads": {Text: "id team", Boolean: "busy"},
    "latest_plans": {Text: "id phase"},
    "turns": {
        Text: "id session host person place text origin phase activity job burst",
        Double: "created_at started_at?",
        Boolean: "shell silent",
    },
    "drafts": {Text: "id messages", Boolean: "wants_history", Double: "due_at"},
    "requests": {
        Text: "id turn remote_id asked answers ticked settled? given copies decided_in",
        Boolean: "in_doubt",
    },
}
REFERENCES = {
    "accounts": {"person": "people"},
    "bundles": {"person": "people"},
    "buttons": {"desired_card": "desired_cards CASCADE"},
    "hosts": {"owner": "people"},
    "invites": {"owner": "people"},
    "link_codes": {"person": "people"},
    "outbox": {"host": "hosts", "person": "people"},
    "sessions": {"host": "hosts", "person": "people"},
    "viewings": {"host": "hosts", "person": "people"},
    "conversations": {"session": "sessions CASCADE"},
    "jobs": {"person": "people", "host": "hosts", "session": "sessions CASCADE"},
    "team_leads": {"id": "sessions CASCADE"},
    "latest_plans": {"id": "sessions CASCADE"},
    "turns": {"session": "sessions", "host": "hosts", "person": "people"},
    "drafts": {"id": "turns CASCADE"},
    "requests": {"turn": "turns CASCADE"},
}
INDEXES = {
    "audit": ["at", "position"],
    "desired_cards": [
        "changed_at",
        "channel chat position",
        "fetch_from",
        "position",
        "state channel chat",
    ],
    "inbox": ["at"],
    "messages": ["at", "position"],
    "bundles": ["due_at"],
    "buttons": ["desired_card"],
    "outbox": ["queue position"],
    "sessions": ["chat_id used_at", "parent", "person used_at", "terminals", "used_at"],
    "viewings": ["pass_hash"],
    "conversations": ["session"],
    "jobs": ["state due_at"],
    "turns": ["created_at", "origin", "phase", "session phase"],
    "requests": ["turn"],
}
OLD_NAMES = {"access_requests": "knocks", "desired_cards": "postings", "buttons": "meanings"}
# For the columns that an old table lacks.
SOURCES: dict[str, dict[str, Any]] = {
    "people": {"standing": case((column("removed", Boolean), "removed"), else_="active")},
    "hosts": {"standing": case((column("revoked", Boolean), "revoked"), else_="active")},
    "jobs": {"computed_at": column("reckoned_at")},
    "outbox": {"queue": column("lane")},
    "turns": {"burst": column("id")},
    "requests": {"remote_id": column("host_id"), "in_doubt": literal(False)},
    "viewings": {"remote_id": column("host_id")},
    "desired_cards": {"session": literal(""), "withheld_from": literal("")},
    "buttons": {
        "desired_card": column("posting"),
        "kind": literal(""),
        "fields": column("command"),
    },
}
# A button held a command line. These took their words as these fields, the last one all the rest.
ACTIONS = {
    "admit": "role account",
    "answer": "request question",
    "browse": "skip path",
    "choose": "request question choice",
    "continue": "harness project conversation",
    "cron_continue": "",
    "diff_of": "turn",
    "discard": "confirms",
    "dismiss": "person",
    "go-ahead": "turn mode",
    "halt": "turn",
    "hands": "verb request",
    "join": "",
    "memory_forget": "note",
    "memory_page": "page",
    "merge": "",
    "plan_continue": "plan pause budget",
    "plan_end": "plan",
    "plan_revise": "plan",
    "plan_revise_request": "request",
    "plan_stop": "plan",
    "prompt": "text",
    "pull_request": "",
    "raise-budget": "turn budget",
    "resume": "turn",
    "revoke": "host",
    "run": "turns",
    "submit": "request question",
    "team_archive": "worker",
    "team_evict": "",
    "team_merge": "team branch",
    "team_propose": "team branch",
    "team_stop": "worker",
    "team_tell": "worker",
    "team_view": "worker",
    "undo_anyway": "turn",
    "unshare": "host share",
    "unwatch": "host viewing",
}


def upgrade() -> None:
    db = op.get_bind()
    old = {name: [each["name"] for each in found] for (_, name), found in _columns().items()}
    for name in old:
        op.rename_table(name, f"old_{name}")
    made = {name: _create(name) for name in TABLES}
    for name, new in made.items():
        if (old_name := OLD_NAMES.get(name, name)) in old:
            # SQLite keeps rows in order by itself. On PostgreSQL a used table has such a column.
            numbered = db.dialect.name == "sqlite" or "rowid" in old[old_name]
            _copy(old_name, new, made, numbered=numbered)
    for name in old:
        op.drop_table(f"old_{name}")
    for name, indexes in INDEXES.items():
        for index in indexes:
            op.create_index("_".join([name, "by", *index.split()]), name, index.split())
    _type_buttons(made["buttons"])
    _index_shown_cards(made)
    op.execute(  # a plan was running if its checklist was live
        "INSERT INTO latest_plans (id, phase) SELECT sessions.id, 'working' FROM sessions JOIN "
        "desired_cards ON desired_cards.id = 'plan:' || sessions.id || '\\:live' WHERE NOT retired"
    )


def _columns() -> dict[Any, Any]:
    found = inspect(op.get_bind()).get_multi_columns()
    return {key: columns for key, columns in found.items() if key[1] != "alembic_version"}


def _create(name: str) -> Table:
    columns = []
    for kind, names in TABLES[name].items():
        for each in names.split():
            bare = each.removesuffix("?")
            target, _, on_delete = REFERENCES.get(name, {}).get(bare, "").partition(" ")
            links = [ForeignKey(f"{target}.id", ondelete=on_delete or None)] if target else []
            columns.append(
                Column(bare, kind, *links, primary_key=each == "id", nullable=each != bare)
            )
    return op.create_table(name, *columns)


def _copy(old_name: str, new: Table, made: dict[str, Table], *, numbered: bool) -> None:
    """A row whose parent is gone could not be read before either, and is left behind."""
    values = {
        each.name: SOURCES.get(new.name, {}).get(each.name, column(each.name)) for each in new.c
    }
    rows = select(*values.values()).select_from(table(f"old_{old_name}"))
    for name, target in REFERENCES.get(new.name, {}).items():
        rows = rows.where(values[name].in_(select(made[target.split()[0]].c.id)))
    rows = rows.order_by(column("rowid")) if numbered else rows
    op.execute(new.insert().from_select(list(values), rows))


def _type_buttons(buttons: Table) -> None:
    db = op.get_bind()
    for key, line in db.execute(select(buttons.c.id, buttons.c.fields)).all():
        kind, fields = _action(line)
        written = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
        db.execute(buttons.update().where(buttons.c.id == key).values(kind=kind, fields=written))


def _action(line: str) -> tuple[str, dict[str, Any]]:
    name, _, argument = line.partition(" ")
    if name not in ACTIONS:
        return "command", {"name": name, "argument": argument}
    names = ACTIONS[name].split()
    words = argument.split("\n" if name == "continue" else " ", len(names) - 1)
    fields: dict[str, Any] = dict(zip(names, words, strict=False))
    if name == "run":
        fields["turns"] = words
    elif name == "unshare":
        fields["share"] = json.loads(fields["share"])
    return name, fields


def _index_shown_cards(made: dict[str, Table]) -> None:
    """A reply to a card that is already in a chat finds its session too."""
    db, cards = op.get_bind(), made["desired_cards"].c

    def read(name: str, key: str, value: str) -> dict[str, str]:
        return {row[0]: row[1] for row in db.execute(select(*made[name].c[key, value]))}

    of_turn = read("turns", "id", "session")
    of_request = {code: of_turn[turn] for code, turn in read("requests", "id", "turn").items()}
    of_buttons = read("buttons", "desired_card", "session")
    rows = {}
    wanted = select(*cards["id", "channel", "chat", "shown", "position", "changed_at"])
    for key, channel, chat, shown, position, at in db.execute(wanted):
        name = [*key.split(":"), ""][1]
        session = of_turn.get(name) or of_request.get(name) or of_buttons.get(key) or ""
        known = {
            "position": position,
            "at": at,
            "session": session,
            "desired_card": key,
            "turn": "",
        }
        for each in json.loads(shown):
            message = f"{channel} {chat} {each['message'].partition(' ')[0]}"
            rows[message] = known | {"id": message}
    if rows:
        db.execute(made["messages"].insert(), list(rows.values()))
