import pytest

from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.wechat import WeChat


@pytest.fixture
async def wechat():
    async with WeChat() as platform:
        platform.reads_on = False
        yield platform
    assert platform.refusals == []


@pytest.fixture
def channel(wechat, tmp_path):
    return wechat.channel(tmp_path)


@pytest.fixture
async def inlet(channel):
    inlet = RecordingInlet()
    async with running(channel, inlet):
        await inlet.healthy()
        yield inlet
