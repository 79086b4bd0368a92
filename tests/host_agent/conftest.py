import pytest

from tests.host_agent.bench import Bench
from tests.support.model import scripted_model


@pytest.fixture
async def model():
    async with scripted_model() as model:
        yield model


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
async def host(bench):
    async with bench.running():
        yield bench
