import pytest

from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.wecom import WeCom


@pytest.fixture
async def wecom():
    async with WeCom(time_scale=0) as platform:
        yield platform
    assert platform.refusals == []


@pytest.fixture
def channel(wecom, tmp_path):
    return wecom.channel(tmp_path)


@pytest.fixture
async def inlet(channel):
    inlet = RecordingInlet()
    async with running(channel, inlet):
        await inlet.healthy()
        yield inlet


@pytest.fixture
async def chat(wecom, inlet):
    await wecom.say("hello")
    return (await inlet.next()).address
