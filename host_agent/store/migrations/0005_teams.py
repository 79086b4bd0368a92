"""Teams and workers get a column for each field, and remote and guest workers their own tables."""

import time

from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text

from host_agent.store.migrating import Row, create, required, take

revision = "0005"
down_revision = "0004"

NEW_TEXTS = dict.fromkeys(("tip", "target", "merged_into", "task", "rejected", "base"), "")
NEW_NULLS = dict.fromkeys(("diff", "merged_diff", "unmerged_diff", "changes"))
NEW: Row = NEW_TEXTS | NEW_NULLS | {"failed": False, "merges": []}


def upgrade() -> None:
    teams, workers, mail, news = map(take, ("teams", "workers", "mail", "news"))
    known = {team["id"] for team in teams}
    ours = [NEW | each for each in workers if each["team"] in known]
    guests = {each["id"]: _guest(each) for each in workers if each["visit"]}
    create(
        "teams",
        map(_team, teams),
        *required(Text, "id lead goal actor cap worker_mode state base tip target merged_into"),
        *required(Text, "changes focus dispatched_in unread unread_cap board tasks memory"),
        *required(Integer, "wakes retries"),
        *required(Double, "ended_at retry_at"),
        *(Column(name, Text) for name in ("diff", "lead_usage")),
    )
    create(
        "workers",
        ours,
        *required(Text, "id label role memory state task turn output steps rejected merges base"),
        *required(Integer, "requests hops added removed"),
        *required(Boolean, "prepared reported failed merged kept"),
        *(Column(name, Text) for name in ("usage", "merged_diff", "unmerged_diff", "changes")),
        _part_of("team", "teams"),
        indexes=["team"],
    )
    create(
        "remote_workers",
        [each | each["away"] for each in ours if each["away"]],
        _part_of("id", "workers"),
        *required(Text, "peer host project cap presence branch"),
        *required(Boolean, "stranded dismissed"),
        *required(Integer, "heard"),
        Column("state", Text),
    )
    create(
        "team_messages",
        [each for each in mail if each["team"] in known],
        Column("position", Integer, primary_key=True),
        Column("id", Text, nullable=False),
        *required(Text, "sender to act body subject conversation in_reply_to"),
        *required(Integer, "hops"),
        *required(Boolean, "needs_human"),
        *required(Double, "created_at"),
        _part_of("team", "teams"),
        indexes=["team"],
    )
    create(
        "guest_workers",
        guests.values(),
        *required(Text, "id label role memory peer worker actor"),
        *required(Boolean, "prepared reported vetted evicted"),
        *required(Integer, "told"),
        *required(Double, "archived_at"),
    )
    create(
        "guest_updates",
        [
            each | {"position": position, "guest": each["visitor"], "content": each["record"]}
            for position, each in enumerate(news, 1)
            if each["visitor"] in guests
        ],
        Column("position", Integer, primary_key=True),
        *required(Text, "kind content"),
        *required(Integer, "number"),
        _part_of("guest", "guest_workers"),
        indexes=["guest"],
    )


def _team(row: Row) -> Row:
    ended_at = row["changed"] if row["state"] == "ended" else 0
    return NEW | row | {"ended_at": ended_at, "retry_at": row["retry_at"] or 0}


def _guest(row: Row) -> Row:
    archived_at = time.time() if row["state"] == "archived" else 0
    return {**row, **row["visit"], "archived_at": archived_at}


def _part_of(name: str, table: str) -> Column[str]:
    whole = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Text, whole, nullable=False, primary_key=name == "id")
