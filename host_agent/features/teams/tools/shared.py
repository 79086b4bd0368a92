"""What a team's agents share: messages with speech acts, a board, tasks and memories."""

from host_agent.api.team import HumanNeeded
from host_agent.errors import ProblemError
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.messaging import Messaging, host_notice
from host_agent.features.teams.model import (
    EVERYONE,
    EXPECT_A_REPLY,
    HUMAN,
    LEAD,
    Member,
    Message,
    Task,
    Worker,
    new_id,
)
from host_agent.features.teams.tools import arguments as takes
from host_agent.sessions.quoting import envelope
from host_agent.store import turns
from host_agent.store.transaction import Transaction
from host_agent.tools.tool import ToolError

MOST_HOPS = 12
MOST_TASKS = 200
ARBITRATE = """\
Workers have exchanged {hops} messages without you, so the host holds back any more. The last, \
from {sender} to {to}, was not delivered. Decide the matter and tell them with send_to_worker.
{message}"""


def send_to_lead(messaging: Messaging, tx: Transaction, by: Member, asked: takes.Report) -> str:
    """Report to the lead, once, when your task is done or you are blocked."""
    records.log(tx, by.team.id, Message(sender=by.name, to=LEAD, act="inform", body=asked.message))
    _tell_lead(messaging, tx, by, envelope("worker_report", asked.message, worker=by.name))
    return "The lead has your report. End your turn unless you have more to do."


def send_message(messaging: Messaging, tx: Transaction, by: Member, asked: takes.NewMessage) -> str:
    """Write to others in the team.

    request, query and propose expect a reply; inform, agree, refuse and done must not get one.
    needs_human also shows it in the user's chat.
    """
    if earlier := asked.id and records.find_message(tx, by.team.id, asked.id):
        if earlier.sender != by.name:
            raise ToolError("Another agent has used that id. Choose another, or omit it.")
        return f"Already sent as {asked.id}; nothing was sent again."
    readers = _readers(tx, by, asked.to)
    message = _compose(tx, by, asked, readers)
    records.log(tx, by.team.id, message)
    if message.needs_human:
        asker = "" if by.name == LEAD else _self(tx, by).id
        tx.append(by.team.lead, "", HumanNeeded(worker=asker, label=by.name, text=message.body))
    if message.hops > MOST_HOPS:
        return _escalate(messaging, tx, by, message)
    if asked.to == LEAD:
        _tell_lead(messaging, tx, by, _wrapped(message))
    for reader in readers:
        messaging.deliver(tx, by, reader, _wrapped(message))
        hops = 0 if by.name == LEAD else max(reader.hops, message.hops)
        tables.workers.amend(tx, reader.id, hops=hops)
    if readers and by.name != LEAD:
        _mark_forwarded(tx, by)
    status.announce(tx, by.team.id)
    return f"Sent as {message.id}. Any reply comes as a new turn, so do not wait for it."


def read_board(tx: Transaction, by: Member, asked: takes.NoArguments) -> object:
    """The team's goal, board, task ledger and workers."""
    team = by.team
    return {
        "goal": team.goal,
        "board": team.board,
        "tasks": {name: task.model_dump() for name, task in team.tasks.items()},
        "workers": {each.label: each.role for each in records.present(tx, team.id)},
    }


def write_board(tx: Transaction, by: Member, asked: takes.Document) -> str:
    """Replace the team's board: the plan and decisions that every worker can read."""
    tables.teams.amend(tx, by.team.id, board=asked.text)
    status.announce(tx, by.team.id)
    return "The board is replaced."


def update_task(tx: Transaction, by: Member, asked: takes.TaskChange) -> str:
    """Add a task to the team's ledger, or change one."""
    tasks = by.team.tasks
    task, changes = tasks.get(asked.task_id), asked.model_dump(exclude_none=True)
    del changes["task_id"]
    if asked.assignee:
        changes["assignee"] = records.named(tx, by.team.id, asked.assignee).label
    if task and by.name != LEAD and task.assignee not in ("", by.name):
        raise ToolError(f"That task belongs to {task.assignee}. Write to it, or to the lead.")
    if task is None and len(tasks) >= MOST_TASKS:
        raise ToolError(f"The ledger has its limit of {MOST_TASKS} tasks. Reuse one that is done.")
    task = (task or Task(title=asked.task_id)).model_copy(update=changes)
    tables.teams.amend(tx, by.team.id, tasks=tasks | {asked.task_id: task})
    status.announce(tx, by.team.id)
    return f"Task {asked.task_id} is {task.status}."


def write_memory(tx: Transaction, by: Member, asked: takes.Document) -> str:
    """Replace your memory.md, the notes that you are given whenever you start."""
    if by.name == LEAD:
        tables.teams.amend(tx, by.team.id, memory=asked.text)
    else:
        tables.workers.amend(tx, _self(tx, by).id, memory=asked.text)
    status.announce(tx, by.team.id)
    return "Your memory is replaced. You get it whenever you start."


def _self(tx: Transaction, by: Member) -> Worker:
    return records.named(tx, by.team.id, by.name)


def _readers(tx: Transaction, by: Member, to: str) -> list[Worker]:
    if to == HUMAN or to == LEAD != by.name:
        return []
    try:
        present = records.present(tx, by.team.id)
        addressed = present if to == EVERYONE else [records.named(tx, by.team.id, to)]
    except ProblemError as error:
        raise ToolError(f"Bounced. {ToolError.of(error.problem)}") from error
    if readers := [each for each in addressed if each.label != by.name]:
        return readers
    raise ToolError("Bounced: that reaches nobody but you.")


def _compose(
    tx: Transaction, by: Member, asked: takes.NewMessage, readers: list[Worker]
) -> Message:
    """The message to log. The host counts its hops, whatever thread the sender claims."""
    hops = 0
    if readers and by.name != LEAD:
        sender = _self(tx, by)
        tables.workers.amend(tx, sender.id, hops=(hops := sender.hops + 1))
    answered = records.find_message(tx, by.team.id, asked.in_reply_to)
    message_id = asked.id or new_id()
    return Message(
        **asked.model_dump(include={"act", "body", "subject", "in_reply_to"}),
        id=message_id,
        sender=by.name,
        to=readers[0].label if readers and asked.to != EVERYONE else asked.to,
        conversation=asked.conversation or (answered and answered.conversation) or message_id,
        hops=hops,
        needs_human=asked.needs_human or asked.to == HUMAN,
    )


def _escalate(messaging: Messaging, tx: Transaction, by: Member, message: Message) -> str:
    if message.hops == MOST_HOPS + 1:
        facts = {"hops": MOST_HOPS, "sender": by.name, "to": message.to}
        notice = ARBITRATE.format(**facts, message=_wrapped(message))
        _tell_lead(messaging, tx, by, host_notice(notice))
    return "Not delivered: this exchange has gone on too long. The lead decides; end your turn."


def _tell_lead(messaging: Messaging, tx: Transaction, by: Member, text: str) -> None:
    tables.workers.amend(tx, _self(tx, by).id, reported=True)
    messaging.wake_lead(tx, by.team.id, by.cap, text)


def _mark_forwarded(tx: Transaction, by: Member) -> None:
    """Counts a worker's turn as reported, so that only the last of a chain wakes the lead."""
    turn = turns.find(tx, by.turn)
    if turn and turn.sender not in (LEAD, HUMAN):
        tables.workers.amend(tx, _self(tx, by).id, reported=True)


def _wrapped(message: Message) -> str:
    return envelope(
        "team_message",
        f"{message.subject}\n{message.body}".strip(),
        **message.model_dump(include={"id", "sender", "act", "conversation", "in_reply_to"}),
        reply="expected" if message.act in EXPECT_A_REPLY else "not expected",
    )
