"""Finds the conversations that harnesses had in a terminal, and makes one a session."""

import asyncio
import logging
import time

from host_agent.api.attach import Attach, Attached, ListPast, Past, PastList
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Conversation
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.offer import Offer

log = logging.getLogger(__name__)

MOST_LISTED = 10
TIMEOUT = 60  # seconds for one harness, in all projects


async def list_past(store: Store, offer: Offer, _order: ListPast) -> PastList:
    found: list[Past] = []

    async def look(harness: str) -> None:
        try:
            async with asyncio.timeout(TIMEOUT):
                for project, settings in offer.settings.projects.items():
                    if settings.path.is_dir():
                        found.extend(
                            Past(
                                project=project,
                                harness=harness,
                                id=each.id,
                                title=store.redactor.text(each.title)[:200],
                                seconds_ago=max(0, time.time() - each.changed_at),
                            )
                            for each in await offer.harness(harness).past(settings.path)
                        )
        except Exception as error:  # one harness must not hide the others' conversations
            log.warning("Could not list the conversations of %s: %r", harness, error)

    await asyncio.gather(*map(look, offer.described().harnesses))
    ours = await store.run(sessions.conversation_ids)
    theirs = sorted((each for each in found if each.id not in ours), key=lambda e: e.seconds_ago)
    return PastList(conversations=tuple(theirs[:MOST_LISTED]))


async def attach(store: Store, offer: Offer, order: Attach) -> Attached:
    session = offer.new_session(order.session, order.setup)
    known = await offer.harness(session.harness).past(session.folder)
    if not (past := next((each for each in known if each.id == order.conversation), None)):
        raise ProblemError("unknown_conversation")
    fork = past.maybe_open or past.id in await store.run(sessions.conversation_ids)
    await store.run(_create, session, Conversation(past.id, fork=fork))
    return Attached(title=store.redactor.text(past.title)[:200], forked=fork)


def _create(tx: Transaction, session: SessionRecord, conversation: Conversation) -> None:
    if sessions.find(tx, session.id):  # this is a repeat
        return
    harness = session.harness
    quoting = (
        each.conversations.get(harness) for each in sessions.every(tx) if harness in each.quoted_to
    )
    sessions.save(tx, session)
    sessions.remember(tx, session.id, harness, conversation)
    if any(each and each.id == conversation.id for each in quoting):
        sessions.note_quotation(tx, session.id)
