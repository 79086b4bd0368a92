"""The tools that need nothing but the store, as agents are told of them."""

from collections.abc import Callable, Iterable
from functools import partial

from pydantic import BaseModel

from host_agent.features.teams.members import Members, Role
from host_agent.features.teams.messaging import Messaging
from host_agent.features.teams.tools import arguments as takes
from host_agent.features.teams.tools import queues, shared, workers
from host_agent.tools.tool import AnyTool

Row = tuple[str, type[BaseModel], Callable[..., object]]

DOES = {
    "list_workers": "The team's workers, and how each stands.",
    "worker_status": "How one worker stands. Do not poll: its report wakes you.",
    "read_worker": "What a worker last wrote. Do not poll: its report wakes you.",
    "switch_focus": "Show this worker's output in the user's chat.",
    "send_to_worker": "Give a worker a task or an answer. If it is busy, the message is queued.",
    "interrupt_worker": "Stop a worker's turn, and put this message first in its queue.",
    "idle_worker": "End an idle worker's process. Its history and its worktree stay.",
    "update_worker": "Change a worker's role or label.",
    "get_worker_queue_status": "The messages that wait for a worker, or for you.",
    "update_queued_message": "Replace the text of a message that you queued.",
    "cancel_queued_message": "Withdraw a message that you queued.",
    "merge_queued_messages": "Replace adjacent messages that you queued with a single one.",
    "move_queued_message": "Move a message within its queue.",
    "steer_queued_message": "Hand a queued message to the turn that is running.",
    "write_board": "Replace the team's board: the plan and decisions that every worker can read.",
    "send_to_lead": "Report to the lead, once, when your task is done or you are blocked.",
    "read_lead": "What the lead last wrote. It does not wake the lead.",
    "lead_status": "Whether the lead is in a turn. It does not wake the lead.",
    "read_lead_history": "A page of what the lead was told and has said, oldest first.",
    "send_message": (
        "Write to others in the team. request, query and propose expect a reply; inform, agree, "
        "refuse and done must not get one. needs_human also shows it in the user's chat."
    ),
    "read_board": "The team's goal, board, task ledger and workers.",
    "update_task": "Add a task to the team's ledger, or change one.",
    "write_memory": "Replace your memory.md, the notes that you are given whenever you start.",
}


def tools(members: Members, messaging: Messaging) -> list[AnyTool]:
    of_lead = (
        ("list_workers", takes.NoArguments, workers.list_workers),
        ("worker_status", takes.OfWorker, workers.worker_status),
        ("read_worker", takes.OfWorker, workers.read_worker),
        ("switch_focus", takes.OfWorker, workers.switch_focus),
        ("send_to_worker", takes.WorkerMessage, partial(workers.send, messaging)),
        ("interrupt_worker", takes.ToWorker, partial(workers.interrupt, messaging)),
        ("idle_worker", takes.OfWorker, partial(workers.idle, messaging)),
        ("update_worker", takes.WorkerChange, workers.rename),
        ("get_worker_queue_status", takes.OfQueue, queues.list_queue),
        ("update_queued_message", takes.QueuedText, queues.reword),
        ("cancel_queued_message", takes.Queued, queues.cancel),
        ("merge_queued_messages", takes.QueuedMerge, queues.merge),
        ("move_queued_message", takes.QueuedPosition, queues.move),
        ("steer_queued_message", takes.Queued, partial(queues.steer, messaging)),
        ("write_board", takes.Document, shared.write_board),
    )
    return [
        *_declare(members, of_lead, "lead"),
        *_declare(members, _about_the_lead(messaging), "worker"),
        *_declare(members, _of_both(messaging), "lead", "worker"),
    ]


def of_workers(messaging: Messaging) -> tuple[Row, ...]:
    return *_about_the_lead(messaging), *_of_both(messaging)


def _about_the_lead(messaging: Messaging) -> tuple[Row, ...]:
    return (
        ("send_to_lead", takes.Report, partial(shared.report, messaging)),
        ("read_lead", takes.NoArguments, workers.read_lead),
        ("lead_status", takes.NoArguments, workers.lead_status),
        ("read_lead_history", takes.Page, workers.lead_history),
    )


def _of_both(messaging: Messaging) -> tuple[Row, ...]:
    return (
        ("send_message", takes.NewMessage, partial(shared.send, messaging)),
        ("read_board", takes.NoArguments, shared.read_board),
        ("update_task", takes.TaskChange, shared.update_task),
        ("write_memory", takes.Document, shared.write_memory),
    )


def _declare(members: Members, rows: Iterable[Row], *roles: Role) -> list[AnyTool]:
    return [members.tool(name, DOES[name], model, work, *roles) for name, model, work in rows]
