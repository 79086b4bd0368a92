import pytest

from tests.host_agent.rig import Rig
from tests.support.model import scripted_model


@pytest.fixture
async def model():
    async with scripted_model() as model:
        yield model


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


@pytest.fixture
async def host(rig):
    async with rig.running():
        yield rig
