"""Runs each test of this folder on the real binary of every harness in `tests/support/agents/`."""

import pytest

from tests.host_agent.rig import Rig
from tests.support.harnesses import agents


def pytest_collection_modifyitems(items):
    """A test marked `needs` is left out for a harness that declares that it lacks the feature."""

    def applies(item):
        needed = {name for mark in item.iter_markers("needs") for name in mark.args}
        return not (needed and needed & agents()[item.callspec.params["agent"]].LACKS)

    items[:] = filter(applies, items)


@pytest.fixture(scope="module", params=list(agents()))
def agent(request):
    return request.param


@pytest.fixture
def rig(agent, tmp_path, model):
    table = agents()[agent].table(model, tmp_path / "home")
    return Rig(tmp_path, harness=agent, harnesses={agent: table})
