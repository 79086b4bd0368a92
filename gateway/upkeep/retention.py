"""What the gateway forgets, and when. Nothing that is still under way is ever forgotten."""

from sqlalchemy import exists

from gateway.model import UNFINISHED
from gateway.sessions import handoff
from gateway.store import copies, tables
from gateway.store.transaction import Tx
from host_agent.api.invokes import Prompt

DAY = 24 * 3600
HISTORY_SECONDS = 30 * DAY  # far longer than any platform redelivers
SESSION_SECONDS = 180 * DAY
AUDIT_SECONDS = 400 * DAY
FILE_SECONDS = DAY


def prune(tx: Tx) -> set[str]:
    """Delete what has expired, and return the digests of the files that are still needed.

    Everyone waits meanwhile, so it goes by indexes to what has expired, and reads no more.
    """
    old = tx.now - HISTORY_SECONDS
    turns, sessions, desired_cards = tables.turns, tables.sessions, tables.desired_cards
    tables.inbox.delete(tx, tables.inbox.c.at < old)
    tables.messages.delete(tx, tables.messages.c.at < old)
    tables.summaries.delete(tx, tables.summaries.c.at < tx.now - DAY)
    bundles = tables.bundles
    bundles.delete(tx, bundles.c.due_at.is_(None), bundles.c.arrived_at < tx.now - DAY)
    tables.invites.delete(tx, tables.invites.c.expires_at < tx.now)
    tables.link_codes.delete(tx, tables.link_codes.c.expires_at < tx.now)
    tables.access_requests.delete(tx, tables.access_requests.c.at < old)
    tables.audit.delete(tx, tables.audit.c.at < tx.now - AUDIT_SECONDS)
    turns.delete(tx, turns.c.created_at < old, turns.c.phase.not_in(UNFINISHED))
    desired_cards.delete(tx, desired_cards.c.changed_at < old, desired_cards.c.state != "due")
    kept = set[str]().union(*(hooks.prune(tx) for hooks in tx.hooks))
    unused = (
        sessions.c.used_at < tx.now - SESSION_SECONDS,
        ~exists().where(turns.c.session == sessions.c.id),
        sessions.c.id.not_in(kept),
    )
    for session in sessions.find(tx, *unused):
        handoff.forget(tx, session.id)
    sessions.delete(tx, *unused)
    needed = needed_files(tx)
    copies.prune(tx, tx.now - FILE_SECONDS, needed)
    return needed


def needed_files(tx: Tx) -> set[str]:
    desired_cards = tables.desired_cards
    unsent = tables.outbox.find(tx, tables.outbox.c.name == Prompt.name)
    files = [file for each in unsent for file in Prompt.model_validate_json(each.body).files]
    files += [file for each in tables.originals.find(tx) for file in each.prompt.files]
    unshown = desired_cards.find(tx, desired_cards.c.state.in_(["due", "held"]))
    files += [each.file for each in unshown if each.file]
    return {file.digest for file in files}
