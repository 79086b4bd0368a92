import pytest

from host_agent import agent
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.puppets import Crew, Puppets
from tests.host_agent.rig import Rig


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, mode="full")


@pytest.fixture
def repo(rig):
    return Repository.create(rig.project, {"a.txt": "one\ntwo\n", ".gitignore": "*.log\n.env\n"})


@pytest.fixture
def crew(rig, repo, monkeypatch):
    puppets, load = Puppets(), agent.load_harnesses
    monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": puppets})
    rig.settings["harness"] = "puppet"
    repo.write({"draft": "d\n"})
    return Crew(rig, puppets, repo)
