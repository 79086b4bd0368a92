"""The lead's view of a queue, and its changes to the messages that it put there."""

from host_agent.features.teams import records, status
from host_agent.features.teams.messaging import Messaging, withdraw
from host_agent.features.teams.model import HOST, HUMAN, LEAD, Member
from host_agent.features.teams.tools import arguments as takes
from host_agent.store import turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord
from host_agent.tools.tool import ToolError

PREVIEW = 2000  # characters of a message


def get_worker_queue_status(tx: Transaction, by: Member, asked: takes.OfQueue) -> object:
    """The messages that wait for a worker, or for you."""
    session = _session(tx, by, asked.worker_id)
    queue = [
        {"queued_message_id": turn.id, "from": turn.sender or HUMAN, "message": turn.text[:PREVIEW]}
        for turn in status.queue_of(tx, session)
    ]
    return {"running": bool(status.under_way(tx, session)), "queue": queue}


def update_queued_message(tx: Transaction, by: Member, asked: takes.QueuedText) -> str:
    """Replace the text of a message that you queued."""
    turn = _own(tx, by, asked.worker_id, asked.queued_message_id)
    turns.reword(tx, turn.id, asked.message)
    turns.lower_cap(tx, turn.id, by.cap)
    return "Updated."


def cancel_queued_message(tx: Transaction, by: Member, asked: takes.Queued) -> str:
    """Withdraw a message that you queued."""
    withdraw(tx, _own(tx, by, asked.worker_id, asked.queued_message_id))
    status.announce(tx, by.team.id)
    return "Withdrawn."


def merge_queued_messages(tx: Transaction, by: Member, asked: takes.QueuedMerge) -> str:
    """Replace adjacent messages that you queued with a single one."""
    chosen = [_own(tx, by, asked.worker_id, each) for each in asked.queued_message_ids]
    first, *others = chosen
    queue = status.queue_of(tx, first.session)
    if queue[queue.index(first) :][: len(chosen)] != chosen:
        raise ToolError("QUEUE_CHANGED: those are not adjacent and in order. Nothing was changed.")
    turns.reword(tx, first.id, asked.message)
    turns.lower_cap(tx, first.id, by.cap, *(each.cap for each in chosen))
    for turn in others:
        withdraw(tx, turn)
    status.announce(tx, by.team.id)
    return f"Merged into {first.id}."


def move_queued_message(tx: Transaction, by: Member, asked: takes.QueuedPosition) -> str:
    """Move a message within its queue."""
    turn = _own(tx, by, asked.worker_id, asked.queued_message_id, reports=True)
    queue = [each for each in status.queue_of(tx, turn.session) if each != turn]
    queue.insert(position := min(asked.position, len(queue)), turn)
    turns.requeue(tx, queue)
    return f"It is now at position {position}."


def steer_queued_message(
    messaging: Messaging, tx: Transaction, by: Member, asked: takes.Queued
) -> str:
    """Hand a queued message to the turn that is running."""
    turn = _own(tx, by, asked.worker_id, asked.queued_message_id, reports=True)
    if not status.under_way(tx, turn.session):
        raise ToolError("NO_ACTIVE_TURN: there is no turn to join, so it stays queued.")
    messaging.steer(tx, turn)
    status.announce(tx, by.team.id)
    return "It joins the running turn if that agent can take it, and otherwise stays queued."


def _session(tx: Transaction, by: Member, name: str) -> str:
    return records.named(tx, by.team.id, name).id if name else by.team.lead


def _own(
    tx: Transaction, by: Member, name: str, message: str, *, reports: bool = False
) -> TurnRecord:
    turn = turns.find(tx, message)
    if turn is None or turn.session != _session(tx, by, name):
        raise ToolError("That queue has no such message. See get_worker_queue_status.")
    if turn.sender != LEAD and not (reports and turn.sender == HOST):
        raise ToolError("NOT_LEAD_MESSAGE: you can change only what you sent.")
    if turn.state != "queued":
        raise ToolError("MESSAGE_CONSUMING: it has left the queue. Send another message.")
    return turn
