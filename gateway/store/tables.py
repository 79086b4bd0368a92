"""The core's tables. A feature declares its own, on this `metadata`.

A change to any of them needs a revision in `migrations/`.
"""

from sqlalchemy import MetaData

from gateway.model import (
    AccessRequest,
    Account,
    AuditEntry,
    Conversation,
    Host,
    LinkCode,
    OpenInvite,
    Person,
    Request,
    Session,
    Turn,
)
from gateway.store.rows import (
    Bundle,
    ChatMessage,
    Copy,
    DesiredCard,
    Draft,
    Note,
    Original,
    QueuedOrder,
    Seen,
    StoredButton,
    Summary,
)
from storage.records import InTransaction, Records


class Notes(Records[Note]):
    def read(self, tx: InTransaction, key: str) -> str | None:
        note = self.get(tx, key)
        return note.value if note else None

    def write(self, tx: InTransaction, key: str, value: str) -> str:
        return self.save(tx, Note(key, value)).value


metadata = MetaData()

notes = Notes(Note, metadata, "notes")
inbox = Records(Seen, metadata, "inbox", "at")
codes = Records(Seen, metadata, "codes")
copies = Records(Copy, metadata, "copies")

people = Records(Person, metadata, "people")
accounts = Records(Account, metadata, "accounts", refers_to={"person": people})
link_codes = Records(LinkCode, metadata, "link_codes", refers_to={"person": people})
access_requests = Records(AccessRequest, metadata, "access_requests")
audit = Records(AuditEntry, metadata, "audit", "position", "at")

hosts = Records(Host, metadata, "hosts", refers_to={"owner": people})
PAIRED = hosts.c.standing != "revoked"
invites = Records(OpenInvite, metadata, "invites", refers_to={"owner": people})
outbox = Records(
    QueuedOrder, metadata, "outbox", "queue position", refers_to={"host": hosts, "person": people}
)

sessions = Records(
    Session,
    metadata,
    "sessions",
    *("person used_at", "chat_id used_at", "parent", "terminals", "used_at"),
    refers_to={"host": hosts, "person": people},
)
conversations = Records(
    Conversation, metadata, "conversations", "session", part_of={"session": sessions}
)
turns = Records(
    Turn,
    metadata,
    "turns",
    *("phase", "origin", "session phase", "created_at"),
    refers_to={"session": sessions, "host": hosts, "person": people},
)
requests = Records(Request, metadata, "requests", "turn", "batch", part_of={"turn": turns})
drafts = Records(Draft, metadata, "drafts", part_of={"id": turns})
originals = Records(Original, metadata, "originals", part_of={"id": turns})
bundles = Records(Bundle, metadata, "bundles", "due_at", refers_to={"person": people})

desired_cards = Records(
    DesiredCard,
    metadata,
    "desired_cards",
    *("position", "state channel chat", "channel chat position", "fetch_from", "changed_at"),
)
stored_buttons = Records(
    StoredButton, metadata, "buttons", "desired_card", part_of={"desired_card": desired_cards}
)
messages = Records(ChatMessage, metadata, "messages", "position", "at")
summaries = Records(Summary, metadata, "summaries")
