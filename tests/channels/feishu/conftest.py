import pytest

from tests.support.platforms.feishu import Feishu


@pytest.fixture
async def platform():
    async with Feishu(time_scale=0) as feishu:
        yield feishu
    assert feishu.refusals == []
