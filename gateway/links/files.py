"""Fetches the files that cards are waiting for."""

import logging
from dataclasses import replace

from gateway.board import Chat, FileWanted
from gateway.lanes import Lanes
from gateway.links.line import Line
from gateway.store import copies
from gateway.store.rows import Posting
from gateway.store.tables import postings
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
        waiting = postings.c.fetch_from == wanted.host
        posting = await store.run(postings.first, waiting, by=(postings.c.position,))
        if not posting or not posting.file:
            return None
        try:
            await download(line.link, blobs, posting.file.digest, LARGEST_FILE)
            await copies.keep_spooled(store, blobs.path(posting.file.digest))
        except LinkError as error:
            log.warning("Could not fetch a file: %s", error)
            if error.code in (ErrorCode.TIMEOUT, ErrorCode.CLOSED):
                return RETRY_SECONDS
            said = posting.words("file.not_fetched", name=posting.file.name, why=error)
            posting = replace(posting, file=None, card=notice(said, "failure"))
        await store.run(_make_ready, posting)
        return 0

    lanes, mine = Lanes(fetch_next), FileWanted(line.host)
    with store.listening(FileWanted, lambda wanted: lanes.wake(mine) if wanted == mine else None):
        lanes.wake(mine)
        await lanes.run()


def _make_ready(tx: Tx, posting: Posting) -> None:
    postings.save(tx, replace(posting, fetch_from=None))
    tx.wake(Chat(posting.channel, posting.chat))
