import pytest

from tests.support.deployment import Deployment
from tests.support.model import scripted_model
from tests.support.platforms.telegram import Telegram


@pytest.fixture
async def model():
    async with scripted_model() as model:
        yield model


@pytest.fixture
async def chat():
    async with Telegram() as telegram:
        yield telegram
    # A gateway that was killed does not know how much it had sent, and may be told to wait.
    assert [each for each in telegram.refusals if "Too Many" not in each] == []


@pytest.fixture
async def orcalink(tmp_path, model, chat):
    deployment = Deployment(tmp_path, model, chat)
    yield deployment
    await deployment.close()
