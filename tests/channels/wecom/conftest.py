import pytest

from tests.support.platforms.wecom import WeCom


@pytest.fixture
async def wecom():
    async with WeCom(time_scale=0) as platform:
        yield platform
    assert platform.refusals == []


@pytest.fixture
def platform(wecom):
    return wecom
