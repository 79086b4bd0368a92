import pytest

from tests.support.inlet import RecordingInlet, running


@pytest.fixture
def channel(platform, tmp_path):
    return platform.channel(tmp_path)


@pytest.fixture
async def inlet(channel):
    inlet = RecordingInlet()
    async with running(channel, inlet):
        await inlet.healthy()
        yield inlet
