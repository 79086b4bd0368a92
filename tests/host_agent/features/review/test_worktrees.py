"""Sessions in worktrees, and how their work is merged, proposed or discarded."""

import asyncio
import os
import shutil

import pytest

from host_agent.api.events import Noticed, SessionChanged
from host_agent.api.review import ShowDiff, Undo
from host_agent.api.worktree import Discard, Merge, OpenPullRequest
from tests.host_agent.features.review.repository import Repository, counts
from tests.support.waiting import until

FIX = {"branch": "fix/login"}
COMMIT = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Work"


def notices(host):
    return [event.problem.code for event in host.events(Noticed)]


@pytest.fixture
def remote(repo, tmp_path):
    repo.git("clone", "--bare", ".", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    return Repository(tmp_path / "remote.git")


async def test_a_session_on_a_branch_works_apart_and_merges(repo, host):
    ended = await host.turn("echo f > fix; mkdir .orcalink; touch .orcalink/x", setup=FIX)
    [worktree] = repo.worktrees()
    assert counts(ended.changes) == {"fix": (1, 0)} and host.read("fix") is None
    assert host.events(SessionChanged)[-1].folder == str(worktree.folder)
    await host.turn("echo oops > fix")
    assert await host.refusal(Undo) is None
    repo.commit({"meanwhile": "m\n"})

    merged = await host.order(Merge, message="#12 Fix the login")

    assert (merged.into, counts(merged.changes)) == ("main", {"fix": (1, 0)})
    assert (host.read("fix"), repo.git("status", "--short")) == ("f\n", "")
    assert repo.git("log", "-1", "--format=%s", "HEAD^2") == "#12 Fix the login"
    assert await host.refusal(Merge) == "nothing_to_merge"


@pytest.mark.parametrize(
    ("handle", "file", "code"),
    [
        (Repository.commit, "a.txt", "merge_conflict"),
        (Repository.write, "a.txt", "checkout_dirty"),
        (Repository.write, "new", "checkout_dirty"),
        (Repository.write, "run.log", "merge_blocked"),
    ],
)
async def test_a_merge_that_cannot_be_done_leaves_the_checkout_alone(
    repo, host, handle, file, code
):
    await host.turn("echo theirs | tee a.txt new run.log; git add -f run.log", setup=FIX)
    handle(repo, {file: "mine\n"})
    before = repo.files(), repo.git("rev-parse", "HEAD"), repo.git("status")
    refusal = (await host.order(Merge)).refusal
    assert refusal.code == code and file in refusal.detail
    assert (repo.files(), repo.git("rev-parse", "HEAD"), repo.git("status")) == before
    assert repo.worktrees()[0].git("show", "HEAD:new") == "theirs"


async def test_conflict_markers_are_never_committed(repo, host):
    await host.turn(f"echo theirs > a.txt; {COMMIT}", setup=FIX)
    repo.commit({"a.txt": "mine\n"})
    await host.turn("git -c user.name=A -c user.email=a@example.com merge main")
    assert await host.refusal(Merge) == "unresolved_conflict"
    await host.turn("echo both > a.txt; git add a.txt")
    assert await host.refusal(Merge) is None and host.read("a.txt") == "both\n"


async def test_a_branch_that_cannot_be_used_fails_the_turn(repo, host):
    names = dict.fromkeys(["-f", "a b", "../x", "HEAD", "@{-1}", "a\0b"], "worktree_name")
    for branch, code in (names | {"main": "worktree_taken"}).items():
        ended = await host.turn("touch ran", session=ascii(branch), setup={"branch": branch})
        assert ended.problem.code == code
    assert host.read("ran") is None and repo.git("branch") == "* main"


async def test_sessions_that_start_beside_a_running_one_each_get_a_worktree(repo, host):
    await host.turn("true", session="earlier")
    repo.write({"draft": "d\n"})
    await host.prompt("touch started; sleep 300")
    await until("the first session", (host.project / "started").exists)

    turns = [await host.prompt("ls", session=f"new{n}") for n in range(8)]
    endings = [await host.ended(turn) for turn in turns]

    assert [ended.answer for ended in endings] == ["a.txt\ndraft\nstarted\n"] * 8
    assert notices(host) == ["own_worktree"] * 8 and len(repo.worktrees()) == 8
    assert await host.refusal(Merge, session="new0") == "turn_running"
    assert await host.refusal(Merge, session="earlier") == "no_worktree"


@pytest.fixture
def by_default(rig):
    rig.settings["projects"] = {"shop": str(rig.project)}


@pytest.mark.usefixtures("by_default")
@pytest.mark.parametrize("files", [{"a": "1"}, {}, None], ids=["git", "no commit", "no git"])
async def test_a_turn_that_cannot_move_waits_for_the_folder_and_can_be_stopped(host, files):
    if files is not None:
        Repository.create(host.project, files)
    await host.turn("true", session="older")
    first = await host.prompt("touch started; sleep 300")
    await until("the first session", (host.project / "started").exists)
    waiting = []
    for session, shell in ("older", False), ("stopped", True), ("sh", True):
        waiting.append(await host.prompt(f"echo {session} >> order", session=session, shell=shell))
        assert (await host.sees(Noticed, waiting[-1])).problem.code == "checkout_busy"
    await host.stop(waiting[1], session="stopped")
    assert (await host.ended(waiting[1])).outcome == "stopped" and host.read("order") is None

    await host.stop(first)
    await host.ended(waiting[2])
    assert host.read("order") == "older\nsh\n"


async def test_the_owner_can_let_turns_share_a_folder(rig):
    async with rig.running(projects={"shop": {"path": str(rig.project), "concurrent": True}}):
        await rig.prompt("touch started; sleep 300")
        await until("the first session", (rig.project / "started").exists)
        assert (await rig.turn("ls", session="t")).answer == "started\n"


async def test_a_worktree_needs_a_commit(host):
    Repository.create(host.project, {})
    assert (await host.turn("ls", setup=FIX)).problem.code == "worktree_needs_commit"


async def test_a_vanished_worktree_is_made_again_or_reported(repo, host):
    await host.turn(f"echo f > fix; {COMMIT}", setup=FIX)
    shutil.rmtree(repo.worktrees()[0].folder)
    assert (await host.turn("cat fix")).answer == "f\n"
    assert notices(host) == ["worktree_remade"]
    shutil.rmtree(repo.worktrees()[0].folder)
    assert await host.refusal(Merge) == "worktree_remade"

    repo.git("worktree", "remove", repo.worktrees()[0].folder)
    repo.git("branch", "-D", "fix/login")
    assert (await host.turn("touch ran")).problem.code == "worktree_gone"
    assert counts((await host.order(ShowDiff)).changes) == {"fix": (1, 0)}
    assert host.read("ran") is None


async def test_a_subfolder_project_runs_in_that_folder_of_its_worktree(repo, rig):
    repo.commit({"web/page": "p\n"})
    async with rig.running(projects={"web": str(repo.folder / "web")}):
        assert counts((await rig.turn("echo q >> page", setup=FIX)).changes) == {"page": (1, 0)}
        assert await rig.refusal(Merge) is None
    assert rig.read("web/page") == "p\nq\n"


async def test_discard_destroys_only_what_was_confirmed(repo, host):
    await host.turn(f"echo f > fix; {COMMIT}; echo d > draft", setup=FIX)
    loss = (await host.order(Discard)).unconfirmed
    assert (loss.commits, loss.files, loss.keeps_branch) == (1, ("draft",), False)
    await host.turn("echo more >> draft")
    loss = (await host.order(Discard, confirms=loss.fingerprint)).unconfirmed
    assert loss and repo.worktrees()

    assert await host.order(Discard, confirms=loss.fingerprint) == Discard.reply()
    assert repo.worktrees() == [] and repo.git("branch") == "* main"


async def test_discard_keeps_a_branch_that_was_there_before(repo, host):
    repo.git("branch", "fix/login")
    await host.turn(f"echo f > fix; {COMMIT}", setup=FIX)
    loss = (await host.order(Discard)).unconfirmed
    assert (loss.commits, loss.keeps_branch) == (0, True)
    await host.order(Discard, confirms=loss.fingerprint)
    assert repo.worktrees() == [] and repo.git("show", "fix/login:fix") == "f"


async def test_a_branch_that_only_the_remote_has_is_taken_from_there(repo, remote, host):
    remote.git("branch", "fix/login")
    repo.git("fetch")
    repo.commit({"later": "l\n"})
    assert (await host.turn("ls", setup=FIX)).answer == "a.txt\n"


async def test_a_pull_request_needs_a_remote(repo, host):
    await host.turn("echo f > fix", setup=FIX)
    assert await host.refusal(OpenPullRequest) == "no_remote"


@pytest.fixture
def gh(rig, monkeypatch):
    """Only git and a stand-in for `gh` are installed."""
    (folder := rig.root / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setattr(os, "defpath", str(folder))

    def install(script):
        (folder / "gh").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "gh").chmod(0o755)

    return install


async def test_a_pull_request_is_pushed_then_opened_where_a_tool_can(repo, remote, gh, host):
    await host.turn("echo f > fix", setup=FIX)
    assert await host.order(OpenPullRequest) == OpenPullRequest.reply(remote="origin")
    assert remote.git("show", "fix/login:fix") == "f"
    assert (await host.order(Discard)).unconfirmed.commits == 0

    gh("echo 'Log in first' >&2; exit 4")
    assert (await host.order(OpenPullRequest)).detail == "Log in first"
    gh('echo "https://forge.example/$1/$5"')
    pushed = await host.order(OpenPullRequest)
    assert (pushed.opened, pushed.url) == (True, "https://forge.example/pr/fix/login")


async def test_an_order_that_was_cut_off_is_not_run_again(repo, remote, gh, rig):
    gh(f"echo ran >> {rig.project}/runs; /bin/sleep 300")
    async with rig.running():
        await rig.turn("echo f > fix", setup=FIX)
        order = asyncio.create_task(rig.order(OpenPullRequest, key="k"))
        await until("gh to run", lambda: rig.read("runs"))
        order.cancel()
        await asyncio.wait([order])
    async with rig.running():
        assert await rig.refusal(OpenPullRequest, key="k") == "order_interrupted"
    assert rig.read("runs") == "ran\n"
