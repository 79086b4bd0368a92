import asyncio

import pytest

from relay import gateway_client
from relay.errors import ErrorCode, LinkError
from relay.gateway_client import GatewayClient
from relay.identity import Identity


class Losing:
    """A connection that is lost just as its gateway is told to stop."""

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    async def receive(self):
        await asyncio.sleep(0)
        asyncio.get_running_loop().call_soon(asyncio.current_task().cancel)
        raise LinkError(ErrorCode.CLOSED, "Lost.")


async def test_a_gateway_that_is_stopped_together_with_its_relay_stops(monkeypatch, tmp_path):
    connections = [Losing()]
    monkeypatch.setattr(gateway_client, "connect", lambda *_: connections.pop())
    identity = Identity.load_or_create(tmp_path / "identity")
    client = GatewayClient(
        identity, "http://127.0.0.1:1", "token", handlers={}, on_link=None, on_pair=None
    )
    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(client.run())
