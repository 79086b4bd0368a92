import pytest

from tests.support.platforms.telegram import Telegram


@pytest.fixture
async def telegram():
    async with Telegram(time_scale=0) as platform:
        yield platform


@pytest.fixture
def platform(telegram):
    return telegram
