"""Getting a WeCom bot, and checking its id and secret."""

import asyncio

from channels.protocol import Finding, Setup, Surroundings
from channels.wecom.connection import Connection, Timing
from channels.wecom.settings import WeComSettings
from channels.wecom.wire import Callback


async def check(settings: WeComSettings, _: Surroundings) -> list[Finding]:
    async def ignore(_request: str, _callback: Callback) -> None:
        pass

    reports: asyncio.Queue[str | None] = asyncio.Queue()
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(Connection(settings, Timing()).run(ignore, reports.put_nowait))
        trouble = await reports.get()
        running.cancel()
    return [Finding("fail", trouble) if trouble else Finding("ok", "WeCom accepts the bot.")]


SETUP = Setup(
    title="WeCom",
    steps=(
        "In WeCom, create an AI bot (智能机器人) in API mode, choose the long connection (长连接), "
        "and copy its id and secret."
    ),
    questions={"bot_id": "Bot ID", "secret": "Secret"},
    check=check,
    exclusive=True,
)
