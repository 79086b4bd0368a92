"""Fetches the files that cards are waiting for."""

import logging
from dataclasses import replace

from gateway.delivery.desired import Chat, FileWanted
from gateway.keyed_tasks import KeyedTasks
from gateway.links.line import Line
from gateway.store import copies
from gateway.store.rows import DesiredCard
from gateway.store.tables import desired_cards
from gateway.store.transaction import Store, Tx
from gateway.views.phrases import notice
from relay.errors import ErrorCode, LinkError
from relay.files import Blobs
from relay.transfer import download

log = logging.getLogger(__name__)

LARGEST_FILE = 50_000_000  # bytes
RETRY_SECONDS = 2


async def fetch_files(store: Store, line: Line, blobs: Blobs) -> None:
    """Runs as long as the link."""

    async def fetch_next(wanted: FileWanted) -> float | None:
        waiting = desired_cards.c.fetch_from == wanted.host
        desired_card = await store.run(desired_cards.first, waiting, by=(desired_cards.c.position,))
        if not desired_card or not desired_card.file:
            return None
        try:
            await download(line.link, blobs, desired_card.file.digest, LARGEST_FILE)
            await copies.keep_spooled(store, blobs.path(desired_card.file.digest))
        except LinkError as error:
            log.warning("Could not fetch a file: %s", error)
            if error.code in (ErrorCode.TIMEOUT, ErrorCode.CLOSED):
                return RETRY_SECONDS
            said = desired_card.words("file.not_fetched", name=desired_card.file.name, why=error)
            desired_card = replace(desired_card, file=None, card=notice(said, "failure"))
        await store.run(_make_ready, desired_card)
        return 0

    keyed_tasks, mine = KeyedTasks(fetch_next), FileWanted(line.host)
    with store.listening(
        FileWanted, lambda wanted: keyed_tasks.wake(mine) if wanted == mine else None
    ):
        keyed_tasks.wake(mine)
        await keyed_tasks.run()


def _make_ready(tx: Tx, desired_card: DesiredCard) -> None:
    desired_cards.save(tx, replace(desired_card, fetch_from=None))
    tx.wake(Chat(desired_card.channel, desired_card.chat))
