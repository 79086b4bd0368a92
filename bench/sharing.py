"""What borrowing a model adds to its first token.

A relay, a gateway and two hosts run as processes on loopback. After one real turn on the lent
model, that turn's own request is sent again and again: straight to the server, and through the
address and token that the harness was given, in turns.
"""

import json
import time
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import median

import aiohttp

from bench.figure import Figure
from tests.support.deployment import Deployment
from tests.support.model import Say, scripted_model
from tests.support.platforms.telegram import Telegram
from tests.support.waiting import until

CALLS = 300


async def first_token(http: aiohttp.ClientSession, url: str, body: bytes) -> float:
    start = time.perf_counter()
    async with http.post(f"{url}/v1/messages", data=body) as response:
        await response.content.readuntil(b"text_delta")
        milliseconds = (time.perf_counter() - start) * 1000
        assert b"message_stop" in await response.read()
    return milliseconds


async def lend(orcalink: Deployment, chat: Telegram) -> dict[str, str]:
    """Returns the environment of a harness that has worked on the lent model."""
    model = orcalink.model
    offer = {"peers": {"laptop": {"services": "local"}}, "services": {"local": {"url": model.url}}}
    orcalink.configure("gpu", {"host": orcalink.host | {"name": "gpu"} | offer})
    orcalink.host["peers"] = {"gpu": {}}
    await orcalink.apart()
    await chat.say("/pair")
    await orcalink.join("gpu", chat)
    await until("both hosts", lambda: orcalink.log("gateway").count("is online") == 2, 90)
    for line in ("/host laptop", "/model scripted@gpu/local", model.script(Say("Lent."))):
        await chat.say(line)
    await chat.sees("Lent.")
    environments = (process.environ() for process in orcalink.working_in_project())
    return next(each for each in environments if each.get("ANTHROPIC_AUTH_TOKEN"))


async def measure(folder: Path) -> list[Figure]:
    async with scripted_model() as model, Telegram() as chat:
        orcalink = Deployment(folder, model, chat)
        try:
            given = await lend(orcalink, chat)
            body, direct, shared = json.dumps(model.requests[-1]).encode(), [], []
            token = {"authorization": f"Bearer {given['ANTHROPIC_AUTH_TOKEN']}"}
            async with aiohttp.ClientSession(headers=token) as http:
                for _ in range(CALLS):
                    direct.append(await first_token(http, model.url, body))
                    shared.append(await first_token(http, given["ANTHROPIC_BASE_URL"], body))
        finally:
            with redirect_stdout(StringIO()):  # the logs
                await orcalink.close()
    beside = f"{median(shared):.1f} ms against {median(direct):.1f} ms, {len(body) // 1000} kB sent"
    added = median(shared) - median(direct)
    return [Figure("Model sharing adds to the first token, p50", added, "ms", 10, beside)]
