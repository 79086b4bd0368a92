"""Keeps the bot typing while a turn works, where nothing else shows that it does."""

import asyncio
import logging
from contextlib import suppress

from channels.protocol import Address, Channel
from gateway.store.tables import requests, turns
from gateway.store.transaction import Store, Tx
from storage.migrate import StoreError

log = logging.getLogger(__name__)


async def keep_typing(store: Store, name: str, channel: Channel) -> None:
    async def show(to: Address) -> None:
        store.database.vouch()
        await channel.acknowledge(to, "")

    while seconds := channel.capabilities.typing_seconds:
        await asyncio.sleep(seconds)
        with suppress(StoreError):  # which the store has logged
            places = await store.run(_at_work, name)
            for failure in await asyncio.gather(*map(show, places), return_exceptions=True):
                if failure:
                    log.debug("No typing on %s: %s", name, failure)


def _at_work(tx: Tx, channel: str) -> set[Address]:
    """The chats in which a turn is running, and not waiting for someone's decision."""
    return {
        Address(turn.place.chat, turn.place.thread)
        for turn in turns.find(tx, turns.c.phase == "running")
        if turn.place.channel == channel
        and not turn.silent
        and all(request.settled for request in requests.find(tx, requests.c.turn == turn.id))
    }
