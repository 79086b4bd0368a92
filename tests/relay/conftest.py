import pytest

from tests.relay.rig import Rig


@pytest.fixture
async def rig(tmp_path):
    async with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture
async def gateway(rig):
    return await rig.gateway()


@pytest.fixture
async def host(rig, gateway):
    return await rig.host(gateway)
