import pytest

from host_agent.api import desktop as api
from tests.host_agent.features.desktop.desk import connected, press
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_video_and_keys_stop_when_the_gateway_no_longer_vouches(desk, screen, monkeypatch):
    viewing = await desk.open(lease_seconds=600)
    async with connected(desk, viewing) as viewer:
        await until("the picture", lambda: viewer.frames and viewer.heard)
        viewer.send(api.Key(key="Control", down=True))
        await until("the key", lambda: screen.held)
        with monkeypatch.context() as later:
            later.setattr("host_agent.features.desktop.limits.Limits.lease_over", lambda *_: True)
            await until("the end of the video", lambda: viewer.channel.readyState == "closed")
            await until("the release", lambda: not screen.held)
    assert await desk.invoke(api.RenewLease(viewing=viewing)) == api.Live()
    await desk.send(viewing, *press("b"))
    await until("input through the gateway", lambda: screen.text == "b")
