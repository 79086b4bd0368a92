import pytest

from tests.host_agent.review.repository import Repository
from tests.host_agent.rig import Rig


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, mode="full")


@pytest.fixture
def repo(rig):
    return Repository.create(rig.project, {"a.txt": "one\ntwo\n", ".gitignore": "*.log\n.env\n"})
