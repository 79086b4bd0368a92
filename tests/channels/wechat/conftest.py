import pytest

from tests.support.platforms.wechat import WeChat


@pytest.fixture
async def wechat():
    async with WeChat() as platform:
        platform.reads_on = False
        yield platform
    assert platform.refusals == []


@pytest.fixture
def platform(wechat):
    return wechat
