import pytest

from host_agent import agent
from tests.host_agent.features.teams.puppets import Crew, Puppets


@pytest.fixture
def crew(rig, monkeypatch):
    """The test plays the agent."""
    puppets = Puppets()
    monkeypatch.setattr(agent, "load_harnesses", lambda *_: {"puppet": puppets})
    rig.settings |= {"harness": "puppet", "mode": "full"}
    return Crew(rig, puppets, None)
