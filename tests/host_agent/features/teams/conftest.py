import pytest

from host_agent import agent
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.pair import laptop_and_mac
from tests.host_agent.features.teams.puppets import Crew, Puppets


@pytest.fixture
def resting(rig, monkeypatch):
    """A crew whose host the test starts."""
    puppets, load = Puppets(), agent.load_harnesses
    monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": puppets})
    rig.settings |= {"harness": "puppet", "mode": "auto", "max_processes": 12}
    return Crew(rig, puppets, Repository.create(rig.project, {"price.py": "TOTAL = 1\n"}))


@pytest.fixture
async def crew(resting):
    async with resting.rig.running():
        yield resting


@pytest.fixture
async def pair(tmp_path, monkeypatch):
    async with laptop_and_mac(tmp_path, monkeypatch) as both:
        yield both
