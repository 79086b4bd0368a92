"""What every channel promises the gateway, against its platform's stand-in."""

import pytest

from tests.support.inlet import Pace


@pytest.fixture
async def platform(request):
    async with request.param(time_scale=0.02) as platform:
        yield platform
    assert platform.refusals == []


@pytest.fixture
def paced(platform, channel):
    rates = channel.capabilities.chat_rates + channel.capabilities.bot_rates
    return Pace(rates, platform.time_scale)
