"""What is known of a team once it has ended, and what its cards can still do."""

from host_agent.api import team as api
from host_agent.api.events import FeatureEvent
from host_agent.features.teams import branches
from tests.host_agent.features.review.repository import Repository


def shown(*diffs):
    return "\n".join(hunks.text for diff in diffs for hunks in diff.hunks)


async def end(crew, lead):
    await lead.call("end_team")
    lead.end("Done")
    await crew.rig.ended(crew.first)
    return await crew.view()


async def test_each_workers_own_changes_outlast_its_worktree(crew):
    lead = await crew.lead("a", "b", "c", "d")
    await crew.finish("a", {"price.py": "TOTAL = 2\n"})
    await crew.finish("b", {"b.py": "first\n"})
    await crew.finish("c", {"price.py": "TOTAL = 3\n"})
    await crew.finish("d", {})
    for label in "abc":
        await lead.call("merge_worker", worker_id=label)
    await crew.finish("c", {})  # it leaves the conflict as it is
    await lead.call("send_to_worker", worker_id="b", message="More")
    await crew.finish("b", {"late.py": "second\n", ".env": "KEY=hunter2hunter2\n"})
    team = await end(crew, lead)

    told = {w.label: (w.task, w.ever_merged, w.unmerged, w.rejected) for w in team.workers}
    assert told == {
        "a": ("Do a", True, False, ""),
        "b": ("Do b", True, True, ""),
        "c": ("Do c", False, True, "conflict"),
        "d": ("Do d", False, False, ""),
    }
    a, b, *_ = team.workers
    assert not a.kept and [file.path for file in a.changes.files] == ["price.py"]
    assert {"b.py", "late.py"} <= {file.path for file in b.changes.files}

    of_b = await crew.rig.order(api.ShowTeamDiff, team=team.id, worker="b")
    assert "+first" in shown(of_b.merged) and "TOTAL" not in shown(of_b.merged, of_b.unmerged)
    assert "+second" in shown(of_b.unmerged) and "hunter2" not in of_b.model_dump_json()
    assert await crew.rig.refusal(api.ShowTeamDiff, worker="d") == "worker_unchanged"

    await crew.rig.order(api.MergeTeam, team=team.id)
    for folder in crew.repo.git("worktree", "list", "--porcelain").split("worktree ")[2:]:
        crew.repo.git("worktree", "remove", "--force", folder.splitlines()[0])
    crew.repo.git("branch", "-D", team.branch, b.branch)
    crew.repo.git("gc", "--quiet", "--prune=now")
    again = await crew.rig.order(api.ShowTeamDiff, worker="b")
    assert again.unmerged.hunks == of_b.unmerged.hunks and again.unmerged.withheld == (".env",)
    of_a = await crew.rig.order(api.ShowTeamDiff, team=team.id, worker=a.id)
    assert "+TOTAL = 2" in shown(of_a.merged) and of_a.unmerged is None
    whole = shown((await crew.rig.order(api.ShowTeamDiff)).merged)
    assert "+TOTAL = 2" in whole and "+first" in whole and "second" not in whole


async def test_an_earlier_teams_orders_do_not_reach_the_present_one(crew):
    lead = await crew.lead("a")
    await crew.finish("a", {})
    old = await end(crew, lead)
    await crew.lead("a")
    await crew.reaches(a="running")
    worker = old.workers[0].id
    for kind, fields in (
        (api.EndTeam, {"team": old.id}),
        (api.StopWorkers, {"team": old.id}),
        (api.StartTeam, {"team": old.id, "goal": "Another"}),
        (api.StopWorkers, {"worker": worker}),
        (api.ArchiveWorker, {"worker": worker}),
        (api.TellWorker, {"worker": worker, "text": "Hello"}),
    ):
        assert await crew.rig.refusal(kind, **fields) == "team_over"
    now = await crew.view()
    assert (now.state, now.goal, now.workers[0].state) == ("active", "Ship it", "running")


async def test_a_credential_file_that_a_worker_commits_is_neither_shown_nor_merged_nor_lost(crew):
    lead = await crew.lead("a")
    a = await crew.finish("a", {})
    a.tree.commit({"a.py": "x\n", ".env": "KEY=hunter2hunter2\n"})
    diff = await lead.call("diff_worker", worker_id="a")
    assert "+x" in diff and ".env" in diff and "hunter2" not in diff
    assert ".env" in await lead.call("merge_worker", worker_id="a")
    team = await end(crew, lead)
    assert [file.path for file in team.changes.files] == ["a.py"]
    assert "hunter2" in (a.tree.folder / ".env").read_text()
    assert "hunter2" not in crew.repo.git("log", "-p", "--branches")
    assert (await crew.rig.order(api.MergeTeam, team=team.id)).left_out == (".env",)


async def test_work_inside_a_submodule_is_reviewed_and_shown_like_any_other(crew):
    (library := crew.rig.root / "library").mkdir()
    Repository.create(library, {"tax.py": "RATE = 1\n"})
    crew.repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "lib")
    crew.repo.commit({})
    lead = await crew.lead("a", "b")
    await crew.finish("a", {"lib/tax.py": "RATE = 2\n"})
    await crew.finish("b", {"lib/new.py": "x\n"})
    assert "+RATE = 2" in await lead.call("diff_worker", worker_id="a")
    await lead.call("merge_worker", worker_id="a")
    team = await end(crew, lead)
    told = [(w.changes.files[0].path, w.unmerged) for w in team.workers]
    assert told == [("lib/tax.py", False), ("lib/new.py", True)]
    assert "+RATE = 2" in shown((await crew.rig.order(api.ShowTeamDiff)).merged)


async def test_a_merge_in_a_terminal_is_announced(resting, monkeypatch):
    monkeypatch.setattr(branches, "WATCH_SECONDS", 0.1)
    async with resting.rig.running() as rig:
        lead = await resting.lead("a")
        await resting.finish("a", {"a.py": "x\n"})
        await lead.call("merge_worker", worker_id="a")
        team = await end(resting, lead)
        assert not team.merged_into
        await rig.catch_up()
        seen = len(rig.events(FeatureEvent))
        resting.repo.git("merge", team.branch)
        resting.repo.git("branch", "--delete", team.branch)
        assert (await rig.sees(FeatureEvent, count=seen + 1)).team["merged_into"] == "main"


async def test_work_that_comes_from_another_host_after_the_end_is_in_the_workers_diff(pair):
    laptop, mac = pair.laptop, pair.mac
    laptop.repo.write({"draft": "DRAFT\n"})
    lead, ios = await pair.hired()
    await mac.sleep()
    await laptop.shows(presence="offline")
    ios.tree.write({"late.swift": "let a = 1\n"})
    ios.end("Ready")
    assert not (await end(laptop, lead)).workers[0].unmerged
    await mac.wake()
    await laptop.shows(unmerged=True, left_on="")
    late = (await laptop.rig.order(api.ShowTeamDiff, worker="ios")).unmerged
    assert [file.path for file in late.changes.files] == ["late.swift"]
