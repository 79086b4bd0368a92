import pytest

from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.telegram import Telegram


@pytest.fixture
async def telegram():
    async with Telegram(time_scale=0) as platform:
        yield platform


@pytest.fixture
def channel(telegram, tmp_path):
    return telegram.channel(tmp_path)


@pytest.fixture
async def inlet(channel):
    inlet = RecordingInlet()
    async with running(channel, inlet):
        await inlet.healthy()
        yield inlet
