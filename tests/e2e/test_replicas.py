"""Two replicas of the relay behind one address, joined by the real nats-server."""

import asyncio
import re
from contextlib import suppress

import aiohttp
import pytest

from tests.support.deployment import RELAY_TOKEN
from tests.support.nats import PASSWORD, nats_server
from tests.support.waiting import free_port, until

pytestmark = pytest.mark.slow


class Balancer:
    """Sends each new connection to the first of `ports` that takes it."""

    def __init__(self, ports):
        self.ports = ports

    async def serve(self, reader, writer):
        for port in self.ports:
            with suppress(ConnectionRefusedError):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))
                break
        writer.close()

    async def _copy(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()


async def health(port):
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/healthz") as answer:
        return await answer.json()


async def test_each_command_runs_once_while_replicas_and_nats_are_killed(orcalink, chat, tmp_path):
    ports = {"east": free_port(), "west": free_port()}
    balancer, commands = Balancer(list(ports.values())), []

    async def load(count):
        for _ in range(count):
            commands.append(number := len(commands))
            await chat.say(f"echo {number} >> ran; sleep 0.2; echo result-$(({number}))")

    async def all_answered():
        await chat.sees(f"result-{commands[-1]}", seconds=90)
        assert orcalink.read("ran").split() == [str(number) for number in commands]
        shown = (re.findall(r"result-(\d+)", card.text) for card in chat.shown)
        assert [int(number) for each in shown for number in each] == commands

    async with (
        nats_server(tmp_path) as nats,
        await asyncio.start_server(balancer.serve, "127.0.0.1") as front,
    ):
        for name, port in ports.items():
            table = {"listen": f"127.0.0.1:{port}", "gateways": {"team": RELAY_TOKEN}}
            orcalink.configure(name, {"relay": table | {"nats_url": nats.url}})
            orcalink.start(name, "relay")
        await until("both", lambda: all("listening" in orcalink.log(name) for name in ports))
        url = f"http://127.0.0.1:{front.sockets[0].getsockname()[1]}"
        orcalink.gateway["gateway"] |= {"relay_url": url, "relay_token": RELAY_TOKEN}
        orcalink.configure("gateway", orcalink.gateway)
        orcalink.start("gateway")
        await until(
            "the gateway, east", lambda: "Connected to the relay" in orcalink.log("gateway")
        )
        balancer.ports.reverse()
        shell = {"harness": "shell", "mode": "full", "max_mode": "full"}
        orcalink.configure("host", {"host": orcalink.host | shell})
        await chat.say("/pair")
        await orcalink.join("host", chat)
        await load(3)
        await until("work through both", lambda: "0" in orcalink.read("ran"), 60)
        assert await health(ports["west"]) == {"ok": True, "replicas": 2}

        await nats.kill()
        await load(2)
        await nats.start()
        await all_answered()

        await load(3)
        await until("more work", lambda: "5" in orcalink.read("ran"), 60)
        await orcalink.kill("west")
        await load(1)
        await all_answered()
        for part in ("host", "gateway"):
            await orcalink.kill(part)
    assert not any(PASSWORD in orcalink.log(name) for name in ports)
