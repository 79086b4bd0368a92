"""Checking that the web chat can listen."""

import asyncio

from channels.protocol import Finding, Setup, Surroundings
from channels.web.settings import WebSettings


async def check(settings: WebSettings, around: Surroundings) -> list[Finding]:
    bound, loop = settings.bound, asyncio.get_running_loop()
    try:
        server = await loop.create_server(asyncio.Protocol, bound.host, bound.port or 0)
    except OSError as error:
        fix = f"Free it, or change channels.{around.name}.listen."
        return [Finding("fail", f"Cannot listen on {settings.listen}: {error.strerror}. {fix}")]
    server.close()
    return [Finding("ok", f"The web chat can listen on {settings.listen}.")]


SETUP = Setup(
    title="Web chat, on this machine (needs no account)",
    steps="Once it runs, a link that signs you in is shown.",
    questions={},
    check=check,
    exclusive=True,
)
