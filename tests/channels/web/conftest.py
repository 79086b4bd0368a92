import pytest

from tests.support.platforms.web import Web


@pytest.fixture
async def platform():
    async with Web() as platform:
        yield platform
