"""Tells the gateway whenever the journal has more to read."""

import asyncio

from host_agent.api import invokes as api
from host_agent.api.events import Progress, TurnStarted
from host_agent.store import journal
from host_agent.store.transaction import Store, Transaction
from host_agent.system.tasks import until_set
from relay.errors import LinkError
from relay.link import Link

RETRY_SECONDS = 1
# A turn's start waits this long for company. No card shows it so soon, and reading it at once
# would compete with getting the prompt to the agent.
START_SECONDS = 0.25


class Announcer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unread = False  # progress was announced, and the journal not read since

    def read(self, tx: Transaction, invoke: api.ReadJournal) -> api.Entries:
        tx.after(self._note_read)  # which keeps its place among the events
        journal.confirm(tx, invoke.after)
        return journal.read(tx, invoke.after)

    async def announce(self, link: Link) -> None:
        grew, beyond_starts, pressing = asyncio.Event(), asyncio.Event(), False

        def hear(event: object = None) -> None:
            nonlocal pressing
            if isinstance(event, Progress) and self._unread:
                return  # the gateway knows, and will get this too when it comes
            self._unread |= isinstance(event, Progress)
            pressing |= not isinstance(event, Progress)
            grew.set()
            if not isinstance(event, TurnStarted):
                beyond_starts.set()

        hear()
        with self._store.listening(hear):
            while await grew.wait():
                await until_set(beyond_starts, START_SECONDS)
                grew.clear()
                beyond_starts.clear()
                body, pressing = b"" if pressing else api.ONLY_PROGRESS, False
                try:
                    await link.push(api.JOURNAL_GREW, body)
                except LinkError:  # congested; had it closed, this task would be cancelled
                    hear()
                    await asyncio.sleep(RETRY_SECONDS)

    def _note_read(self) -> None:
        self._unread = False
