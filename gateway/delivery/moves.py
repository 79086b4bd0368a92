"""A chat that gets a new id keeps its first one here, and so keeps its sessions and cards."""

from gateway.delivery import desired
from gateway.delivery.desired import Chat
from gateway.store.tables import notes
from gateway.store.transaction import Tx


def record(tx: Tx, old: Chat, new_id: str) -> None:
    first = first_id(tx, old)
    notes.write(tx, f"first-id {old.channel} {new_id}", first)
    notes.write(tx, f"present-id {old.channel} {first}", new_id)
    desired.release(tx, Chat(old.channel, first))


def first_id(tx: Tx, chat: Chat) -> str:
    return notes.read(tx, f"first-id {chat.channel} {chat.chat}") or chat.chat


def present_id(tx: Tx, chat: Chat) -> str:
    return notes.read(tx, f"present-id {chat.channel} {chat.chat}") or chat.chat
