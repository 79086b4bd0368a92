"""A chat that gets a new id keeps its first one here, and so keeps its sessions and cards."""

from gateway.delivery import desired
from gateway.delivery.desired import Chat
from gateway.store.rows import Note
from gateway.store.tables import notes
from gateway.store.transaction import Tx


def record(tx: Tx, old: Chat, new_id: str) -> None:
    first = first_id(tx, old)
    notes.save(tx, Note(f"first-id {old.channel} {new_id}", first))
    notes.save(tx, Note(f"present-id {old.channel} {first}", new_id))
    desired.release(tx, Chat(old.channel, first))


def first_id(tx: Tx, chat: Chat) -> str:
    note = notes.get(tx, f"first-id {chat.channel} {chat.chat}")
    return note.value if note else chat.chat


def present_id(tx: Tx, chat: Chat) -> str:
    note = notes.get(tx, f"present-id {chat.channel} {chat.chat}")
    return note.value if note else chat.chat
