"""What the gateway forgets, and when. Nothing that is still under way is ever forgotten."""

from sqlalchemy import select

from gateway.model import UNFINISHED
from gateway.store import copies, tables
from gateway.store.transaction import Tx
from host_agent.api.invokes import Prompt

DAY = 24 * 3600
HISTORY_SECONDS = 30 * DAY  # far longer than any platform redelivers
SESSION_SECONDS = 180 * DAY
AUDIT_SECONDS = 400 * DAY
FILE_SECONDS = DAY


def prune(tx: Tx) -> set[str]:
    """Returns the digests of the files that are still needed."""
    old = tx.now - HISTORY_SECONDS
    turns, sessions, postings = tables.turns, tables.sessions, tables.postings
    tables.inbox.delete(tx, tables.inbox.c.at < old)
    tables.invites.delete(tx, tables.invites.c.expires_at < tx.now)
    tables.link_codes.delete(tx, tables.link_codes.c.expires_at < tx.now)
    tables.viewings.delete(tx, tables.viewings.c.expires_at < tx.now - DAY)
    tables.knocks.delete(tx, tables.knocks.c.at < old)
    tables.audit.delete(tx, tables.audit.c.at < tx.now - AUDIT_SECONDS)
    turns.delete(tx, turns.c.created_at < old, turns.c.phase.not_in(UNFINISHED))
    tables.requests.delete(tx, tables.requests.c.turn.not_in(select(turns.c.id)))
    postings.delete(tx, postings.c.changed_at < old, postings.c.state != "due")
    tables.meanings.delete(tx, tables.meanings.c.posting.not_in(select(postings.c.id)))
    jobs = tables.jobs
    jobs.delete(tx, jobs.c.state == "proposed", jobs.c.created_at < old)
    unused = sessions.c.id.not_in(select(turns.c.session).union(select(jobs.c.session)))
    sessions.delete(tx, sessions.c.used_at < tx.now - SESSION_SECONDS, unused)
    conversations = tables.conversations
    conversations.delete(tx, conversations.c.session.not_in(select(sessions.c.id)))
    needed = needed_files(tx)
    copies.prune(tx, tx.now - FILE_SECONDS, needed)
    return needed


def needed_files(tx: Tx) -> set[str]:
    postings = tables.postings
    unsent = tables.outbox.find(tx, tables.outbox.c.name == Prompt.name)
    files = [file for each in unsent for file in Prompt.model_validate_json(each.body).files]
    files += [each.file for each in postings.find(tx, postings.c.state != "shown") if each.file]
    return {file.digest for file in files}
