"""Fetches the files that cards are waiting for."""

import logging

from sqlalchemy import bindparam

from gateway.delivery.desired import Chat, FileWanted
from gateway.keyed_tasks import KeyedTasks
from gateway.links.host_link import HostLink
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

_WANTED = desired_cards.all.where(desired_cards.c.fetch_from == bindparam("host"))
_NEXT = _WANTED.order_by(desired_cards.c.position).limit(1)


async def fetch_files(store: Store, link: HostLink, blobs: Blobs) -> None:
    """Fetch one workstation's files in turn, for as long as its link lasts."""

    async def fetch_next(wanted: FileWanted) -> float | None:
        stored = await store.run(desired_cards.first_of, _NEXT, host=wanted.host)
        if not stored or not stored.file:
            return None
        try:
            await download(link.raw, blobs, stored.file.digest, LARGEST_FILE)
            await copies.keep_spooled(store, blobs.path(stored.file.digest))
        except LinkError as error:
            log.warning("Could not fetch a file: %s", error)
            if error.code in (ErrorCode.TIMEOUT, ErrorCode.CLOSED):
                return RETRY_SECONDS
            said = stored.words("file.not_fetched", name=stored.file.name, why=error)
            await store.run(desired_cards.amend, stored.id, file=None, card=notice(said, "failure"))
        await store.run(_make_ready, stored)
        return 0

    tasks, mine = KeyedTasks(fetch_next), FileWanted(link.host)
    with store.listening(FileWanted, lambda wanted: tasks.wake(mine) if wanted == mine else None):
        tasks.wake(mine)
        await tasks.run()


def _make_ready(tx: Tx, stored: DesiredCard) -> None:
    desired_cards.amend(tx, stored.id, fetch_from=None)
    tx.wake(Chat(stored.channel, stored.chat))
