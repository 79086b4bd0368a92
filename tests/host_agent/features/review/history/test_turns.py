"""Snapshots, diffs and undo, on real git."""

import asyncio
import os
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from host_agent.api import invokes
from host_agent.api.review import Redo, ShowDiff, Undo
from host_agent.features.review.history import changesets, snapshots
from relay.files import Blobs
from tests.host_agent.features.review.repository import Repository, counts
from tests.host_agent.rig import SECRET, Rig
from tests.support.leftovers import end_programs
from tests.support.waiting import until

UPHEAVAL = r"""
echo three >> a.txt; chmod +x run; mv old.txt new.txt; rm draft; printf '\0\1' > pic.bin
rm flat; mkdir flat; echo x > flat/x; rm -r deep; ln -s run deep; rm link; ln -s a.txt link
printf 'caf\351\r\n' > latin; echo 1 > '-r *[x] 中文'; echo 2 > "$(printf 'b\377d\nname')"
"""


def patch_of(rig, diff):
    return Blobs(rig.root / "data/files").path(diff.patch.digest)


async def undo_all(rig):
    """A command has run, so it asks first."""
    asked = await rig.order(Undo)
    assert asked.unsure
    undone = await rig.order(Undo, confirms=asked.doubtful_turn)
    assert undone.turn, undone.refusal
    return undone


async def test_a_turn_lists_its_own_changes_and_leaves_the_users_git_alone(repo, host):
    repo.write({"a.txt": "stashed\n"})
    repo.git("stash")
    repo.write({"staged": "s\n", "draft": "d\n"})
    repo.git("add", "staged")
    for name in ("post-index-change", "reference-transaction"):
        repo.write({f".git/hooks/{name}": "#!/bin/sh\ntouch hooked\n"})
        (repo.folder / ".git/hooks" / name).chmod(0o755)
    state = repo.state()

    ended = await host.turn(
        "echo 2 > a.txt; echo e >> draft; echo x > x.log; mkdir .orcalink; echo x > .orcalink/x;"
        "head -c 10000001 /dev/zero > huge; git init -q --template= nested"
    )

    assert counts(ended.changes) == {"a.txt": (1, 2), "draft": (1, 0), "x.log": (1, 0)}
    assert (await host.turn("ls")).changes is None
    assert (await undo_all(host)).unrecorded == ("huge",)
    assert (host.read("a.txt"), host.read("draft")) == ("one\ntwo\n", "d\n")
    assert repo.state() == state and host.read("hooked") is None


async def test_the_patch_applies_and_undo_restores_every_kind_of_change(repo, host, tmp_path):
    repo.commit({"run": "r\n", "old.txt": "moved\n", "flat": "f\n", "deep/x": "y\n", "link": "l\n"})
    repo.git("config", "diff.noprefix", "true")
    repo.write({"draft": "never committed\n"})
    before, copy = repo.files(), Repository(shutil.copytree(repo.folder, tmp_path / "copy"))

    changed = counts((await host.turn(UPHEAVAL)).changes)
    diff = await host.order(ShowDiff)

    assert changed["old.txt → new.txt"] == (0, 0) and changed["pic.bin"] == (None, None)
    assert {"-r *[x] 中文", "b\ufffdd\\nname"} <= changed.keys()
    assert diff.hunks[1].text == "@@ -1,2 +1,3 @@\n one\n two\n+three"
    copy.git("apply", patch_of(host, diff))
    assert copy.files() == repo.files() != before
    after, undone = repo.files(), await undo_all(host)
    assert repo.files() == before
    assert await host.refusal(Redo, turn=undone.turn) is None
    assert repo.files() == after


async def test_a_long_diff_is_cut_for_the_phone_and_keeps_no_secret(repo, host):
    repo.write({".env": SECRET})
    await host.turn("seq 5000 > big; cp .env copied; for n in $(seq 60); do echo $n > f$n; done")
    diff = await host.order(ShowDiff)
    assert (len(diff.changes.files), diff.changes.more, len(diff.hunks)) == (50, 12, 8)
    assert sum(len(hunks.text) for hunks in diff.hunks) <= 2800
    assert diff.hunks[0].text.count("\n") + diff.hunks[0].more == 5000
    assert diff.hunks[1].text.endswith("+[redacted]")
    assert "+5000\n" in (patch := patch_of(host, diff).read_text()) and SECRET not in patch


@pytest.mark.parametrize("path", ["a.txt", "new", "gone"])
async def test_undo_changes_nothing_if_one_of_the_files_has_changed_since(repo, host, path):
    repo.write({"gone": "g\n"})
    await host.turn("echo 2 > a.txt; echo n > new; rm gone")
    repo.write({path: "mine\n"})
    files = repo.files()
    refusal = (await host.order(Undo)).refusal
    assert (refusal.code, refusal.detail) == ("changed_since", path)
    assert repo.files() == files


async def test_undo_steps_back_once_for_each_key_and_keeps_other_edits(repo, rig):
    async with rig.running():
        first = await rig.prompt("echo 1 > a.txt")
        await rig.turn("echo 2 > a.txt")
        repo.write({"mine": "m\n"})
        repo.git("gc", "--prune=now")
        replies = await asyncio.gather(*(rig.order(Undo, key="k") for _ in range(3)))
    async with rig.running():
        assert replies == [await rig.order(Undo, key="k")] * 3 and not replies[0].refusal
        assert rig.read("a.txt") == "1\n"
        assert "+1" in (await rig.order(ShowDiff, turn=first)).hunks[0].text
        assert await rig.refusal(Undo) is None
        assert (rig.read("a.txt"), rig.read("mine")) == ("one\ntwo\n", "m\n")
        assert await rig.refusal(Undo) == "nothing_to_undo"


async def test_undo_never_deletes_a_file_that_the_first_snapshot_left_out(repo, host):
    repo.write({".env": "key\n", "notes": "n\n", "huge": "x" * 10_000_001})
    repo.write({os.fsdecode(b"\xff.log"): ""})
    ended = await host.turn("echo notes > .gitignore; echo small > huge")
    assert list(counts(ended.changes)) == [".gitignore"]
    assert await host.refusal(Undo) is None
    assert [host.read(name) for name in (".env", "notes", "huge")] == ["key\n", "n\n", "small\n"]


async def test_a_turn_can_be_undone_once_it_is_stopped(repo, host):
    await host.turn("echo 1 > first")
    turn = await host.prompt("echo half > half; sleep 300")
    await until("the write", lambda: host.read("half"))
    assert await host.refusal(Undo) == "turn_running"
    await host.stop(turn)
    assert counts((await host.ended(turn)).changes) == {"half": (1, 0)}
    await undo_all(host)
    assert (host.read("half"), host.read("first")) == (None, "1\n")


@pytest.mark.slow
async def test_a_turn_that_died_with_its_host_is_undone_after_a_warning(repo, rig):
    command = sys.executable, "-m", "tests.host_agent.features.review.history.test_turns", rig.root
    process = await asyncio.create_subprocess_exec(*command, cwd=Path(__file__).parents[5])
    try:
        await until("the write", lambda: rig.read("half"), 60)
    finally:
        process.kill()
        await process.wait()
        await end_programs(rig.data)
    async with rig.running():
        ended = await rig.ended("doomed")
        assert (ended.outcome, counts(ended.changes)) == ("interrupted", {"half": (1, 0)})
        assert counts((await rig.order(ShowDiff)).changes) == {"half": (1, 0)}
        assert (await rig.order(Undo)).doubtful_turn == "doomed" and rig.read("half")
        assert await rig.refusal(Undo, confirms="another") == "snapshot_expired"
        assert await rig.refusal(Undo, confirms="doomed") is None
        assert rig.read("half") is None


async def test_a_project_in_a_subfolder_sees_only_itself(repo, rig):
    (folder := repo.folder / "apps/[web]").mkdir(parents=True)
    async with rig.running(projects={"web": str(folder)}):
        ended = await rig.turn("echo x > page; echo out > ../../a.txt")
        assert counts(ended.changes) == {"page": (1, 0)}
        assert await rig.refusal(Undo) is None
    assert list(folder.iterdir()) == [] and rig.read("a.txt") == "out\n"


async def test_a_project_works_without_git_and_without_commits(host):
    assert (await host.turn("echo 1 > a")).changes is None
    assert await host.refusal(ShowDiff) == await host.refusal(Undo) == "needs_git"
    Repository.create(host.project, {})
    assert await host.refusal(ShowDiff) == "no_changes"
    assert counts((await host.turn("echo 2 > a")).changes) == {"a": (1, 1)}
    assert await host.refusal(Undo) is None and host.read("a") == "1\n"


async def test_turns_run_where_git_is_not_installed(repo, rig, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(os, "defpath", str(rig.home))
        async with rig.running():
            ended = await rig.turn("echo 1 > a.txt")
            assert (ended.outcome, ended.changes) == ("done", None)
            assert await rig.refusal(Undo) == "needs_git"


async def test_a_turn_in_the_middle_of_a_conflict_is_recorded(repo, host):
    repo.git("switch", "-c", "other")
    repo.commit({"a.txt": "theirs\n"})
    repo.git("switch", "main")
    repo.commit({"a.txt": "ours\n"})
    await host.turn("git -c user.name=A -c user.email=a@example.com merge other")
    assert counts((await host.turn("echo ours > a.txt")).changes) == {"a.txt": (0, 4)}


@pytest.mark.parametrize("removed_by_hand", [False, True])
async def test_undo_keeps_a_conflicted_file_as_the_turn_found_it(repo, host, removed_by_hand):
    repo.commit({"kept": "1\n"})
    repo.git("switch", "-c", "other")
    repo.git("rm", "kept")
    repo.commit({"a.txt": "theirs\n"})
    repo.git("switch", "main")
    repo.commit({"a.txt": "ours\n", "kept": "2\n"})
    await host.turn("git -c user.name=A -c user.email=a@example.com merge other")
    if removed_by_hand:
        (repo.folder / "a.txt").unlink()
    before = repo.files()
    changes = (await host.turn("echo x > new")).changes
    assert await host.refusal(Undo) is None
    assert repo.files() == before and counts(changes) == {"new": (1, 0)}


async def test_a_turn_runs_though_the_index_cannot_be_copied(repo, host, monkeypatch):
    monkeypatch.setattr(shutil, "copy2", Mock(side_effect=OSError("No space left on device")))
    assert (await host.turn("echo x > new")).outcome == "done"
    assert await host.refusal(ShowDiff) == "git_failed"


async def test_undo_does_not_skip_over_a_turn_too_large_to_record(repo, host, monkeypatch):
    monkeypatch.setattr(snapshots, "MOST_FILES", 2)
    await host.turn("echo 1 > a.txt")
    assert (await host.turn("touch b c d")).outcome == "done"
    assert await host.refusal(Undo) == "too_much_to_record"


async def test_old_snapshots_are_let_go(repo, host, monkeypatch):
    monkeypatch.setattr(changesets, "KEPT_TURNS", 1)
    oldest = await host.prompt("echo 1 > a.txt")
    for command in ("echo 2 > a.txt", "echo 3 > a.txt", "true"):
        await host.turn(command)
    assert await host.refusal(ShowDiff, turn=oldest) == "snapshot_expired"
    assert len(list((host.root / "data/snapshots").iterdir())) == 1
    assert list((host.root / "data/indexes").iterdir()) == []


async def doomed_host(root):
    async with Rig(root, mode="full").running() as host:
        await host.order(invokes.Prompt, key="doomed", text="echo half > half; sleep 300")
        await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(doomed_host(Path(sys.argv[1])))
