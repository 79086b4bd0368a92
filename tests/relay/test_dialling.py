import pytest
from aiohttp import web

from tests.support.waiting import until


@pytest.mark.parametrize("upgrades", [False, True], ids=["no upgrade", "no welcome"])
async def test_a_dial_that_is_never_answered_is_made_again(rig, gateway, monkeypatch, upgrades):
    visits = []

    async def mute(request):
        visits.append(request)
        if not upgrades:
            await until("the next dial", lambda: len(visits) > 1)
            return web.Response(status=503)
        await (socket := web.WebSocketResponse()).prepare(request)
        async for _ in socket:
            pass
        return socket

    host = await rig.paired(gateway)
    host.membership = host.membership.model_copy(update={"url": await rig.route(mute)})
    monkeypatch.setattr("relay.connection._CONNECT_TIMEOUT", 0.2)
    rig.start(host, heartbeat=600)
    await until("a second dial", lambda: len(visits) > 1)
