"""Two gateways on one PostgreSQL, each with a disk of its own, and whatever can befall them."""

import re
import signal

import aiohttp
import pytest

from tests.support.model import Hold, Say
from tests.support.postgres import PASSWORD, Cable, ask, cluster
from tests.support.waiting import free_port, until

pytestmark = pytest.mark.slow

WAITING, DEPOSED = "Standing by", "has stopped serving"


class Pair:
    def __init__(self, orcalink, url):
        self.orcalink, self.url = orcalink, url
        self.ports = {"gateway": orcalink.port, "standby": free_port()}
        self.scripts = []

    def said(self, part, line):
        return self.orcalink.log(part).count(line)

    async def says(self, part, line, times):
        await until(f"{part} to say {line!r}", lambda: self.said(part, line) >= times)

    async def health(self, part):
        async with aiohttp.request("GET", f"http://127.0.0.1:{self.ports[part]}/healthz") as answer:
            return answer.status, await answer.json()

    async def prompt(self, *first):
        answer = Say(f"Answer {len(self.scripts)}.")
        self.scripts.append(self.orcalink.model.script(*first, answer))
        await self.orcalink.platform.say(self.scripts[-1])

    async def all_answered_once(self):
        chat, count = self.orcalink.platform, len(self.scripts)
        await chat.sees(f"Answer {count - 1}.", seconds=90)
        # Between a send and its record, a crash may show a card twice.
        due = "SELECT id FROM gateway.desired_cards WHERE state = 'due'"
        await until("the record", lambda: not ask(self.url, due))
        results = " ".join(shown.text for shown in chat.shown if " out · " in shown.text)
        assert re.findall(r"Answer (\d+)\.", results) == [str(n) for n in range(count)]
        assert [self.orcalink.model.starts(script) for script in self.scripts] == [1] * count


async def test_every_prompt_is_answered_once_whatever_befalls_the_active_gateway(orcalink, chat):
    pair = Pair(orcalink, url := cluster().new_database())
    async with Cable(url) as cable:
        orcalink.gateway["gateway"]["database_url"] = cable.url
        await orcalink.apart()
        own = {"listen": f"127.0.0.1:{pair.ports['standby']}", "database_url": url}
        table = orcalink.gateway["gateway"] | own
        orcalink.configure("standby", orcalink.gateway | {"gateway": table})
        orcalink.start("standby", "gateway")
        await pair.says("standby", WAITING, 1)
        assert await pair.health("standby") == (503, {"ok": False, "failing": [], "standby": True})

        # Killed, with one turn running, some queued and more arriving.
        await pair.prompt(working := Hold())
        await until("the turn", lambda: working.reached)
        assert not pair.said("standby", "relay") and not pair.said("standby", "Channel")
        for _ in range(3):
            await pair.prompt()
        await orcalink.kill("gateway")
        working.release()
        await pair.prompt()
        await pair.all_answered_once()
        assert await pair.health("standby") == (200, {"ok": True, "failing": []})

        # Frozen, and thawed once the other has taken over.
        orcalink.start("gateway")
        await pair.says("gateway", WAITING, 1)
        orcalink.processes["standby"].send_signal(signal.SIGSTOP)
        try:
            await pair.prompt()
            await pair.all_answered_once()
        finally:
            orcalink.processes["standby"].send_signal(signal.SIGCONT)
        await pair.says("standby", WAITING, 2)

        # Cut off from the database, but not from the platform or the relay.
        cable.cut()
        await pair.prompt()
        await pair.says("gateway", DEPOSED, 1)
        await pair.all_answered_once()
        await pair.says("gateway", "Retrying", 1)
        assert (await pair.health("gateway"))[1]["standby"]
        cable.mend()

        # The database crashes, and returns.
        cluster().crash()
        try:
            await pair.prompt()
            await pair.says("standby", "Cannot reach PostgreSQL", 1)
            assert (await pair.health("standby"))[1]["failing"] == ["store"]
        finally:
            cluster().start()
        await pair.all_answered_once()
        assert sorted([(await pair.health(part))[0] for part in pair.ports]) == [200, 503]
    assert not any(pair.said(part, PASSWORD) for part in pair.ports)
