import pytest

from host_agent import agent
from tests.host_agent.features.plans.stage import Cast, Stage
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.rig import Rig


@pytest.fixture
def set_up(monkeypatch):
    def set_up(root):
        rig, cast, load = Rig(root, harness="puppet", mode="auto"), Cast(), agent.load_harnesses
        monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": cast})
        return Stage(rig, cast, Repository.create(rig.project, {"price.py": "TOTAL = 1\n"}))

    return set_up


@pytest.fixture
def resting(set_up, tmp_path):
    """A stage whose host the test starts."""
    return set_up(tmp_path)


@pytest.fixture
async def stage(resting):
    async with resting.rig.running():
        yield resting
