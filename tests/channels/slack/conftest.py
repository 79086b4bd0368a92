import pytest

from tests.support.platforms.slack import Slack


@pytest.fixture
async def slack():
    async with Slack(time_scale=0) as slack:
        yield slack
    assert slack.refusals == []


@pytest.fixture
def platform(slack):
    return slack
