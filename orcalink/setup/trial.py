"""The end of `orcalink init`: runs everything, links the admin and waits for a round trip."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from gateway.service import Gateway
from orcalink.errors import StartError
from orcalink.process import announce, claim
from orcalink.run_gateway import GatewayConfig, running_gateway
from orcalink.run_host import HostConfig, join, serve
from orcalink.setup.editing import command_line, document_at, save, table_in

# The comment makes it ask in the sandbox, and the variable where there is none.
ASKS = "!sh echo hello $USER # outside the sandbox"
LOOK_SECONDS = 0.2
HINT_SECONDS = 45
STEP_SECONDS = 600  # as long as a code lasts
RESULT_SECONDS = 4  # for the result's card. One that is later is sent at the next start


async def run_trial(gateway: GatewayConfig, host: HostConfig, admin: str) -> None:
    logging.disable(logging.INFO)
    async with AsyncExitStack() as stack:
        stack.enter_context(claim(host.folder))
        running = await stack.enter_async_context(running_gateway(gateway, with_own_host=True))
        pairing = await join(host, await running.invite(admin))
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        announce("\nStarting…")
        serving = tasks.create_task(serve(host, pairing, gateway.secrets, quiet=True))
        await Trial(running, gateway, admin, host.settings_file).run()
        serving.cancel()
    up, service = (command_line(each, host.settings_file) for each in ("up", "service install"))
    announce(f"\nAll set. Start the bot with: {up}\nTo start it at each login: {service}")


@dataclass
class Trial:
    _gateway: Gateway
    _config: GatewayConfig
    _admin: str
    _path: Path
    _since: float = field(default_factory=time.time)

    async def run(self) -> None:
        await self._wait("The bot did not connect", self._receiving)
        if not self._config.people[self._admin].accounts:  # else the channel signs them in itself
            await self._link()
        announce(f"\nTo try it out, send the bot this, and allow it when asked:\n\n  {ASKS}\n")
        await self._wait("No decision arrived", self._decided)
        announce("Your message and your decision both arrived.")
        document = document_at(self._path)
        table_in(document, "people", self._admin)["accounts"] = await self._accounts()
        save(document, self._path)
        await asyncio.sleep(RESULT_SECONDS)

    async def _link(self) -> None:
        line = f"!link {await self._gateway.link_code(self._admin)}"
        if known := await self._accounts():
            announce(f"\nThe bot knows you as {', '.join(known)}. From elsewhere, send: {line}")
            return
        announce(f"\nTo become its admin, send the bot this in a direct chat:\n\n  {line}\n")
        await self._wait("The code did not arrive", self._accounts)
        announce(f"You are the admin, as {', '.join(await self._accounts())}.")

    async def _receiving(self) -> bool:
        return not self._gateway.troubles()

    async def _accounts(self) -> list[str]:
        """The admin's accounts on these channels. The store may also hold an earlier set-up's."""
        accounts = await self._gateway.accounts_of(self._admin)
        return [each for each in accounts if each.partition(":")[0] in self._config.channels]

    async def _decided(self) -> bool:
        entries = await self._gateway.audit(self._since)
        return any(each.action in ("approved", "denied") for each in entries)

    async def _wait(self, failure: str, reached: Callable[[], Awaitable[object]]) -> None:
        if await _within(HINT_SECONDS, reached):
            return
        troubles = [f"{name}: {why}" for name, why in self._gateway.troubles().items()]
        hints = [choice.kind.setup.if_silent for choice in self._config.channels.values()]
        announce("\n".join(filter(None, ["Still waiting.", *(troubles or hints)])))
        if not await _within(STEP_SECONDS - HINT_SECONDS, reached):
            again = command_line("init", self._path)
            raise StartError(f"{failure} within ten minutes. To go on from here, run: {again}")


async def _within(seconds: float, reached: Callable[[], Awaitable[object]]) -> bool:
    deadline = time.monotonic() + seconds
    while not await reached():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(LOOK_SECONDS)
    return True
