"""Snapshots as the first release kept them: whole trees under `refs/orcalink/`."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from host_agent.api.review import ShowDiff, Undo

RELEASED = Path(__file__).parents[3] / "store/released_store.sql"


def snapshot(repo, ref):
    repo.git("add", "--all")
    repo.git("update-ref", f"refs/orcalink/{ref}", tree := repo.git("write-tree"))
    repo.git("reset")
    return tree


def store(rig, turn, state, before, after=""):
    record = {"id": turn, "turn": turn, "session": "s", "project": "shop", "state": state}
    record |= {"folder": str(rig.project), "before": before, "after": after, "unseen": []}
    record |= {"changes": {"files": [], "more": 0}, "late": False, "problem": None}
    row = turn, state, json.dumps(record), time.time()
    with closing(sqlite3.connect(rig.data / "host.db")) as db, db:
        columns = "turn, session, project, state, record, created"
        db.execute(f"INSERT INTO snapshots ({columns}) VALUES (?, 's', 'shop', ?, ?, ?)", row)


async def test_released_snapshots_leave_the_repository_and_still_diff_and_undo(repo, rig):
    (rig.data / "indexes").mkdir(parents=True)
    with closing(sqlite3.connect(rig.data / "host.db")) as db, db:
        db.executescript(RELEASED.read_text("utf-8").replace("ROOT", str(rig.root)))
        db.execute("DELETE FROM turns")
        db.execute("UPDATE sessions SET used = ?", [time.time()])
    repo.write({"draft": "first\n", "private": "never added\n"})
    before = snapshot(repo, "old/before")
    repo.write({"draft": "second\n"})
    store(rig, "old", "changed", before, snapshot(repo, "old/after"))
    store(rig, "crashed", "open", snapshot(repo, "crashed/before"))
    (rig.data / "indexes/crashed").write_bytes((repo.folder / ".git/index").read_bytes())
    carried = repo.git("commit-tree", "-m", "State", "-p", "HEAD", snapshot(repo, "stray/before"))
    repo.git("update-ref", "refs/orcalink/carried/team/a", carried)
    repo.write({"half": "h\n"})

    async with rig.running():
        assert repo.git("for-each-ref", "refs/orcalink") == ""
        repo.git("gc", "--prune=now")
        assert repo.git("cat-file", "-t", carried) == "commit"
        assert (await rig.order(Undo)).unsure == ("half",)
        await rig.order(Undo, confirms="crashed")
        assert "-first\n+second" in (await rig.order(ShowDiff, turn="old")).hunks[0].text
        asked = await rig.order(Undo)  # that release did not record whose edits they were
        assert (asked.doubtful_turn, asked.unsure, asked.any_certain) == ("old", ("draft",), False)
        assert (await rig.order(Undo, confirms="old")).turn == "old"
    assert [rig.read(name) for name in ("draft", "half")] == ["first\n", None]
