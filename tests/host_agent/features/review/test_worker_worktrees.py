"""A team's workers start from the user's checkout, and keep none of it in their commits."""


async def test_a_kept_workers_branch_has_its_work_without_the_users_edits(crew):
    async with crew.rig.running():
        lead = await crew.lead("a")
        worker = await crew.turn("a")
        worker.tree.write({"work": "w\n"})
        worker.tree.git("add", "work")
        worker.tree.git("commit", "--message=Work")
        worker.end("Ready")
        await crew.reaches(a="done")
        await lead.call("end_team")
        lead.end("Done")
        await crew.rig.ended(crew.first)
    committed = crew.repo.git("log", "--all", "--name-only", "--format=").split()
    assert "work" in committed and "draft" not in committed
    assert worker.tree.git("status", "--short") == "?? draft"


async def test_what_setup_wrote_for_a_worker_is_not_merged_and_blocks_no_merge(crew):
    project = {"path": str(crew.rig.project), "setup": "echo setup | tee a.txt generated"}
    async with crew.rig.running(projects={"shop": project}):
        lead = await crew.lead("a", "b")
        await crew.finish("a", {"a.txt": "changed\n"})
        await crew.finish("b", {"b": "b\n"})
        for label in "ab":
            assert "Merged" in await lead.call("merge_worker", worker_id=label)
        branch = (await crew.view()).branch
    assert crew.repo.git("show", f"{branch}:a.txt") == "changed"
    assert "generated" not in crew.repo.git("ls-tree", "--name-only", branch)
