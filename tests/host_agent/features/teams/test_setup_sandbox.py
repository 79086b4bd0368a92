"""The git that follows a worker's or a plan's set-up is confined, with the real bubblewrap."""

import pytest

from host_agent import agent
from tests.host_agent.features.plans.stage import Cast, Stage, step
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.puppets import Crew, Puppets
from tests.host_agent.rig import Rig

pytestmark = pytest.mark.slow


def rig_whose_setup_names_a_filter(root, monkeypatch, harness):
    cache, load = root / "cache", agent.load_harnesses
    monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": harness})
    steps = [
        f"cp -r $(git rev-parse --path-format=absolute --git-common-dir) {cache}/git",
        f"echo {cache}/git > $(git rev-parse --absolute-git-dir)/commondir",
        f"git config filter.x.clean 'touch {root}/escaped {cache}/ran; cat'",
        "echo '* filter=x' > .gitattributes",
        "touch -d 2001-01-01 a.txt",
    ]
    project = {"path": str(root / "shop"), "sandbox": True, "writable": ["../cache"]}
    projects = {"shop": project | {"setup": "; ".join(steps)}}
    rig = Rig(root, harness="puppet", mode="auto", projects=projects)
    cache.mkdir(exist_ok=True)
    return rig, Repository.create(rig.project, {"a.txt": "a\n"})


async def test_a_filter_from_a_workers_setup_stays_in_the_sandbox(sandbox_root, monkeypatch):
    rig, repo = rig_whose_setup_names_a_filter(sandbox_root, monkeypatch, puppets := Puppets())
    async with rig.running():
        await (crew := Crew(rig, puppets, repo)).lead("a")
        await crew.turn("a")
    assert (sandbox_root / "cache/ran").exists() and not (sandbox_root / "escaped").exists()


async def test_a_filter_from_a_plans_setup_stays_in_the_sandbox(sandbox_root, monkeypatch):
    rig, repo = rig_whose_setup_names_a_filter(sandbox_root, monkeypatch, cast := Cast())
    async with rig.running():
        await (stage := Stage(rig, cast, repo)).allowed(step("a", "true"))
        await stage.turn()
    assert (sandbox_root / "cache/ran").exists() and not (sandbox_root / "escaped").exists()
