"""Three real processes with everything switched on, and words that must appear nowhere."""

import json

import aiohttp
import pytest

from tests.support.collector import attributes, open_collector, scrape, scraped
from tests.support.deployment import RELAY_TOKEN
from tests.support.model import Say, Shell
from tests.support.waiting import free_port, until

pytestmark = pytest.mark.slow

PROMPT, COMMAND, ANSWER, KEY = (f"canary-{each}" for each in ("prompt", "cmd", "answer", "key"))


def lines(orcalink, part):
    """What is not JSON is what a command prints for its user."""
    return [json.loads(line) for line in orcalink.log(part).splitlines() if line.startswith("{")]


async def test_a_turn_is_followed_through_a_kill_and_none_of_its_words_are(orcalink, chat, model):
    listens = {part: f"127.0.0.1:{free_port()}" for part in ("gateway", "relay", "host")}
    configure = orcalink.configure
    async with open_collector() as collector:
        table = {"log_format": "json", "otlp_endpoint": collector.url}
        table["otlp_headers"] = {"Authorization": f"Bearer {KEY}"}
        orcalink.configure = lambda part, tables: configure(
            part, tables | {"monitoring": table | {"metrics_listen": listens[part]}}
        )
        await orcalink.apart()
        await chat.say(f"{PROMPT} {model.script(Shell(f'touch {COMMAND}'), Say(ANSWER))}")
        card = await chat.sees(button="Allow", seconds=60)
        await collector.span("card request")
        await scraped(listens["gateway"], {"requests_waiting": 1, "gateway_active": 1})
        await scraped(listens["host"], {"host_linked": 1, "host_turns_running": 1})
        await scraped(listens["relay"], {"relay_connections": 2, "relay_replicas": 1})

        await orcalink.kill("gateway")
        await scraped(listens["host"], {"host_linked": 0})
        await chat.tap(card, "Allow")
        orcalink.start("gateway")
        await chat.sees(ANSWER, seconds=60)
        await collector.span("card result")

        spans = {span.name: span for span in collector.spans}
        root, tool, approval = spans["turn"], spans["tool Bash"], spans["approval command"]
        assert {span.trace_id for span in collector.spans} == {root.trace_id}
        assert attributes(root)["harness"] == "claude"
        assert attributes(approval)["outcome"] == "allowed"
        starts = [each.start_time_unix_nano for each in (root, spans["run"], approval)]
        ends = [each.end_time_unix_nano for each in (approval, tool, root, spans["card result"])]
        assert starts + ends == sorted(starts + ends)
        assert {each["Authorization"] for each in collector.headers} == {f"Bearer {KEY}"}

        turn = attributes(root)["turn"]
        [ended] = [line for line in lines(orcalink, "gateway") if line.get("turn") == turn]
        assert (ended["outcome"], ended["trace_id"]) == ("done", root.trace_id.hex())
        on_host = [line for line in lines(orcalink, "host") if line.get("turn") == turn]
        assert [line.get("outcome") for line in on_host] == [None, "done"]

        await scraped(listens["gateway"], {"turns_ended_total done": 1, "requests_waiting": 0})
        await scraped(listens["host"], {"host_turns_running": 0})
        pages = [await scrape(listen) for listen in listens.values()]
        assert all(page["process_resident_memory_bytes"] > 0 for page in pages)
        async with aiohttp.request("GET", f"http://127.0.0.1:{orcalink.port}/metrics") as public:
            assert public.status == 404

        assert (orcalink.project / COMMAND).exists()
        logs = [lines(orcalink, part) for part in listens]
        everything = str([pages, logs, collector.bodies])
        for word in ("canary", chat.token, RELAY_TOKEN, str(orcalink.project)):
            assert word not in everything

        collector.answering.clear()
        exports = len(collector.bodies)
        await chat.say(model.script(Say("Still here.")))
        await chat.sees("Still here.", seconds=60)
        await until("an export that hangs", lambda: len(collector.bodies) > exports)
        orcalink.processes["gateway"].terminate()
        assert await orcalink.exits("gateway") == 0
