"""Work goes from a worktree to the team's branch, and from there to the owner's checkout."""

import asyncio

import pytest

from host_agent.api import team as api
from host_agent.api.values import Action
from host_agent.features.teams.branches import Branches
from host_agent.features.teams.scripts import OUTPUT_KEPT
from tests.host_agent.features.teams.puppets import Refused
from tests.host_agent.rig import SECRET
from tests.support.programs import program
from tests.support.waiting import until


def project(crew, **table):
    return {"shop": {"path": str(crew.rig.project)} | table}


async def test_a_conflict_goes_back_until_no_marker_is_left(crew):
    before = crew.repo.state()
    lead = await crew.lead("a", "b")
    await crew.finish("a", {"price.py": "TOTAL = 2\n"})
    await crew.finish("b", {"price.py": "TOTAL = 3\n", "new.py": "x\n"})
    assert "+++ b/new.py" in await lead.call("diff_worker", worker_id="b")
    assert "Merged" in await lead.call("merge_worker", worker_id="a")
    for files in ({}, {"price.py": "TOTAL = 5\n"}):
        assert "conflict in:\nprice.py" in await lead.call("merge_worker", worker_id="b")
        resolving = await crew.finish("b", files)
        assert "price.py" in resolving.text
    assert "Merged" in await lead.call("merge_worker", worker_id="b")
    await lead.call("end_team")
    lead.end("Done")
    await crew.rig.ended(crew.first)
    assert crew.repo.state()[0] == before[0] and crew.rig.read("price.py") == "TOTAL = 1\n"
    assert crew.repo.worktrees() == []

    team = await crew.view()
    merged = await crew.rig.order(api.MergeTeam, team=team.id, branch=team.branch)
    assert merged.into == "main" and merged.changes == team.changes
    assert crew.rig.read("price.py") == "TOTAL = 5\n"


async def test_the_check_runs_on_the_merged_result_and_a_failure_moves_nothing(resting):
    check = "test -e ready && if [ -e a ] && [ -e b ]; then echo clash; exit 3; fi"
    resting.repo.commit({".gitignore": "ready\n"})
    async with resting.rig.running(projects=project(resting, setup="touch ready", check=check)):
        lead = await resting.lead("a", "b")
        for label in "ab":
            assert ((await resting.finish(label, {label: "x"})).tree.folder / "ready").exists()
        assert "Merged" in await lead.call("merge_worker", worker_id="a")
        assert "check failed" in await lead.call("merge_worker", worker_id="b")
        assert "clash\n(exit code 3)" in (await resting.turn("b")).text
        files = resting.repo.git("ls-tree", "--name-only", (await resting.view()).branch).split()
        assert "a" in files and "b" not in files


async def test_a_failed_check_tells_no_agent_a_secret_or_half_of_one(resting):
    printed = resting.rig.root / "printed"
    printed.write_text(f"{SECRET} {'x' * (OUTPUT_KEPT - len(SECRET) - 20)} {SECRET}")
    async with resting.rig.running(projects=project(resting, check=f"cat {printed}; false")):
        lead = await resting.lead("a")
        await resting.finish("a", {"a": "x"})
        told = await lead.call("merge_worker", worker_id="a"), (await resting.turn("a")).text
        assert all("xxx" in each and SECRET[-15:] not in each for each in told)


async def test_set_up_and_check_stay_in_the_sandbox(resting):
    program("bwrap", "bubblewrap")
    outside = f"touch {resting.rig.project}/escaped; touch ran"
    table = project(resting, sandbox=True, setup=outside, check=outside)
    async with resting.rig.running(projects=table):
        lead = await resting.lead("a")
        assert ((await resting.finish("a", {"a": "x"})).tree.folder / "ran").exists()
        assert "Merged" in await lead.call("merge_worker", worker_id="a")
        assert resting.rig.read("escaped") is None


async def test_a_failed_set_up_is_reported(resting):
    async with resting.rig.running(projects=project(resting, setup="echo no disk; false")):
        (await resting.lead("a")).end()
        assert "no disk" in (await resting.turn("lead")).text


async def test_a_merge_waits_for_the_turn_that_reported(crew):
    lead = await crew.lead("a")
    worker = await crew.turn("a")
    await worker.call("send_to_lead", message="Done")
    merging = asyncio.create_task(lead.call("merge_worker", worker_id="a"))
    await worker.call("read_board")
    worker.tree.write({"late.py": "x\n"})
    worker.end()
    assert "Merged" in await merging
    assert [file.path for file in (await crew.view()).changes.files] == ["late.py"]


async def test_a_check_that_outlasts_a_stop_does_not_restart_the_worker(resting):
    begun, go = resting.rig.root / "begun", resting.rig.root / "go"
    check = f"touch {begun}; until [ -e {go} ]; do sleep 0.05; done; false"
    async with resting.rig.running(projects=project(resting, check=check)) as rig:
        lead = await resting.lead("a")
        await resting.finish("a", {"a": "x"})
        merging = asyncio.create_task(lead.call("merge_worker", worker_id="a"))
        await until("the check", begun.exists)
        await rig.order(api.StopWorkers)
        go.touch()
        with pytest.raises(Refused, match="was stopped"):
            await merging
        assert (await resting.view()).workers[0].state == "done"


async def test_archiving_keeps_what_is_uncommitted_or_unmerged(crew):
    lead = await crew.lead("dirty", "ahead", "clean")
    dirty = await crew.finish("dirty", {"notes.md": "mine"})
    ahead = await crew.finish("ahead", {})
    ahead.tree.commit({"work.py": "mine"})
    clean = await crew.finish("clean", {})
    assert await crew.rig.refusal(api.ArchiveWorker, worker="dirty") is None
    with pytest.raises(Refused, match="archived"):
        await lead.call("send_to_worker", worker_id="dirty", message="More")
    assert len((await lead.call("end_team"))["unmerged_and_kept"]) == 2
    assert (dirty.tree.folder / "notes.md").exists() and (ahead.tree.folder / "work.py").exists()
    assert not clean.tree.folder.exists()


async def test_a_project_without_a_commit_gets_no_worker(crew):
    crew.repo.git("update-ref", "-d", "HEAD")
    lead = await crew.lead()
    with pytest.raises(Refused, match="needs commit"):
        await lead.call("create_worker", label="a", role="dev", initial_task="Go")
    assert await lead.call("list_workers") == []


async def test_an_ended_team_leaves_only_its_branch_even_after_a_pull_request(resting):
    remote = resting.rig.root / "remote.git"
    resting.repo.git("init", "--bare", str(remote))
    resting.repo.git("remote", "add", "origin", str(remote))
    async with resting.rig.running(projects=project(resting, check="touch coverage.xml")) as rig:
        lead = await resting.lead("a")
        await resting.finish("a", {"a": "x"})
        await lead.call("merge_worker", worker_id="a")
        await lead.call("end_team")
        assert resting.repo.worktrees() == []
        team = await resting.view()
        assert (await rig.order(api.ProposeTeam, team=team.id)).remote == "origin"
        assert resting.repo.worktrees() == []
        assert resting.repo.git("show", f"{team.branch}:a") == "x"


async def test_the_final_card_has_a_merge_whose_record_was_cut_off(crew):
    lead = await crew.lead("a")
    await crew.finish("a", {})
    branch = (await crew.view()).branch
    [bench] = [
        t for t in crew.repo.worktrees() if t.git("branch", "--show-current").strip() == branch
    ]
    bench.commit({"a": "x"})
    await lead.call("end_team")
    assert [file.path for file in (await crew.view()).changes.files] == ["a"]


async def test_a_stop_while_a_worker_is_being_made_leaves_no_worktree_of_its(crew, monkeypatch):
    branch_off = Branches.branch_off

    async def stopped_meanwhile(*given):
        folder = await branch_off(*given)
        await crew.rig.order(api.StopWorkers)
        await crew.rig.ended(crew.first)
        return folder

    monkeypatch.setattr(Branches, "branch_off", stopped_meanwhile)
    lead = await crew.lead()
    with pytest.raises(Refused, match="was stopped"):
        await lead.call("create_worker", label="api", role="dev", initial_task="Go")
    assert "api" not in crew.repo.git("branch") and len(crew.repo.worktrees()) == 1  # the team's


async def test_a_lead_changes_the_owners_checkout_only_with_approval_even_in_full(crew):
    await crew.rig.configure(mode="full")
    lead = await crew.lead("a")
    edit = Action(kind="edit", tool="Write", target="price.py")
    assert await lead.turn.permit(Action(kind="command", tool="Bash", detail="git log")) is None
    editing = asyncio.create_task(lead.turn.permit(edit))
    await crew.rig.decide(await crew.rig.asked(crew.first), "deny")
    assert (await editing).cause == "denied"

    await crew.finish("a", {})
    await lead.call("end_team")
    assert await lead.turn.permit(edit) is None


async def test_a_team_starts_from_the_users_edits_and_lands_its_own_work_through_hooks(crew):
    repo, seen = crew.repo, crew.rig.root / "seen"
    repo.commit({".gitignore": "out/\n"})
    hook = ".git/hooks/pre-commit"
    repo.write({"draft": "DRAFT\n", hook: f"#!/bin/sh\ngit diff --cached --name-only > {seen}\n"})
    (repo.folder / hook).chmod(0o755)
    lead = await crew.lead("a", "b")
    a = await crew.finish("a", {"a.py": "a\n", "out/results.csv": "42\n"})
    b = await crew.finish("b", {"b.py": "b\n", ".env": "KEY\n"})
    assert (a.tree.folder / "draft").exists()
    assert "Merged" in await lead.call("merge_worker", worker_id="a")
    assert ".env" in await lead.call("merge_worker", worker_id="b")
    await lead.call("end_team")
    lead.end("Done")
    await crew.rig.ended(crew.first)
    assert (a.tree.folder / "out/results.csv").exists() and (b.tree.folder / ".env").exists()

    team = await crew.view()
    assert team.target == "main" and "DRAFT" not in repo.git("log", "-p", team.branch)
    merged = await crew.rig.order(api.MergeTeam, team=team.id, branch=team.branch)
    assert merged.changes == team.changes and merged.left_out == (".env",)
    assert seen.read_text() == "a.py\nb.py\n" and repo.git("status", "--short") == "?? draft"
