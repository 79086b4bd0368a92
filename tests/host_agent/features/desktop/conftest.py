import pytest

from tests.host_agent.features.desktop.desk import Desk
from tests.support.screen import xvfb


@pytest.fixture(autouse=True)
def ice_on_loopback(monkeypatch):
    monkeypatch.setattr("aioice.ice.get_host_addresses", lambda **_: ["127.0.0.1"])


@pytest.fixture
async def screen():
    async with xvfb(800, 600) as screen:
        yield screen


@pytest.fixture
def idle_desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
async def desk(idle_desk, screen):
    async with idle_desk.showing(screen.environment):
        yield idle_desk
