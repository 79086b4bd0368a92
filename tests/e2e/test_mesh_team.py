"""A team of the real Claude Code, across workstations that can reach only the relay."""

import pytest

from tests.host_agent.review.repository import Repository
from tests.support.mesh import machines
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_remote_workers_commit_is_reviewed_and_merged_across_a_cut(tmp_path):
    async with machines(tmp_path, "gpu", "mac") as mesh:
        chat, ours, theirs = mesh.platform, mesh.models["laptop"], mesh.models["gpu"]
        repo = Repository.create(mesh.projects["laptop"], {"price.py": "TOTAL = 1\n"})
        Repository.create(mesh.projects["gpu"], {})
        mesh.hosts["laptop"] |= {
            "mode": "full",
            "max_mode": "full",
            "peers": {"gpu": {}, "mac": {}},
        }
        mesh.hosts["gpu"] |= {"max_mode": "ask", "peers": {"laptop": {"projects": ["shop"]}}}
        mesh.hosts["mac"]["peers"] = {"laptop": {}}
        await mesh.apart()

        review = [Call(tool, {"worker_id": "train"}) for tool in ("diff_worker", "merge_worker")]
        report = ours.script(*review, Call("end_team"), Say("It is in."))
        commit = "git -c user.name=W -c user.email=w@example.com commit -qam 'Raise the total'"
        task = theirs.script(
            Shell(f"echo 'TOTAL = 2' > price.py && {commit}"), working := Hold(), Say(report)
        )
        worker = {"label": "train", "role": "developer", "initial_task": task}
        hires = [Call("create_worker", worker | {"host": host}) for host in ("mac", "gpu")]
        await chat.say("/team " + ours.script(*hires, Say(" ")))
        asking = await chat.sees("Raise the total", button="Allow", seconds=90)
        assert "train · gpu" in asking.text
        assert "No project of mac is shared" in ours.heard("result")
        await chat.tap(asking, "Allow")
        await until("its commit", lambda: working.reached, 60)
        await chat.sees("train · claude · gpu · working")

        with mesh.networks["gpu"].cut_off():
            working.release()
            await chat.sees("gpu is offline", seconds=60)
        final = await chat.sees("The team has finished", button="Merge", seconds=90)
        assert "+TOTAL = 2" in ours.heard("result")
        assert (ours.starts(report), theirs.starts(task)) == (1, 1)
        await chat.tap(final, "Merge")
        await chat.sees("into main")
        assert repo.git("log", "-1", "--format=%an: %s") == "W: Raise the total"
        assert (repo.folder / "price.py").read_text() == "TOTAL = 2\n"
