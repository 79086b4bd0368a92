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
    assert telegram.refusals == []


@pytest.fixture
async def orcalink(tmp_path, model, chat):
    deployment = Deployment(tmp_path, model, chat)
    yield deployment
    await deployment.close()
