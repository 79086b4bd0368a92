import pytest

from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.slack import Slack


@pytest.fixture
async def slack():
    async with Slack(time_scale=0) as slack:
        yield slack
    assert slack.refusals == []


@pytest.fixture
def channel(slack, tmp_path):
    return slack.channel(tmp_path)


@pytest.fixture
async def inlet(channel):
    inlet = RecordingInlet()
    async with running(channel, inlet):
        await inlet.healthy()
        yield inlet
