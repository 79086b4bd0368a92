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


@pytest.fixture
async def chat(platform, inlet):
    """A direct chat that the person has opened, as some platforms require."""
    await platform.say("hello")
    return (await inlet.next()).address
