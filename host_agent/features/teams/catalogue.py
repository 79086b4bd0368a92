"""The tools that need nothing but the store, as agents are told of them."""

from collections.abc import Callable, Iterable
from functools import partial

from pydantic import BaseModel

from host_agent.features.teams import arguments as takes
from host_agent.features.teams import directing, hive, queues
from host_agent.features.teams.members import Members, Rank
from host_agent.features.teams.post import Post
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


def tools(members: Members, post: Post) -> list[AnyTool]:
    of_lead = (
        ("list_workers", takes.Nothing, directing.list_workers),
        ("worker_status", takes.OfWorker, directing.worker_status),
        ("read_worker", takes.OfWorker, directing.read_worker),
        ("switch_focus", takes.OfWorker, directing.switch_focus),
        ("send_to_worker", takes.Sending, partial(directing.send, post)),
        ("interrupt_worker", takes.ToWorker, partial(directing.interrupt, post)),
        ("idle_worker", takes.OfWorker, partial(directing.idle, post)),
        ("update_worker", takes.Renaming, directing.rename),
        ("get_worker_queue_status", takes.OfQueue, queues.status),
        ("update_queued_message", takes.Rewording, queues.reword),
        ("cancel_queued_message", takes.Queued, queues.cancel),
        ("merge_queued_messages", takes.Merging, queues.merge),
        ("move_queued_message", takes.Moving, queues.move),
        ("steer_queued_message", takes.Queued, partial(queues.steer, post)),
        ("write_board", takes.Document, hive.write_board),
    )
    return [
        *_declare(members, of_lead, "lead"),
        *_declare(members, _about_the_lead(post), "worker"),
        *_declare(members, _of_both(post), "lead", "worker"),
    ]


def of_workers(post: Post) -> tuple[Row, ...]:
    return *_about_the_lead(post), *_of_both(post)


def _about_the_lead(post: Post) -> tuple[Row, ...]:
    return (
        ("send_to_lead", takes.Report, partial(hive.report, post)),
        ("read_lead", takes.Nothing, directing.read_lead),
        ("lead_status", takes.Nothing, directing.lead_status),
        ("read_lead_history", takes.Page, directing.lead_history),
    )


def _of_both(post: Post) -> tuple[Row, ...]:
    return (
        ("send_message", takes.Letter, partial(hive.send, post)),
        ("read_board", takes.Nothing, hive.read_board),
        ("update_task", takes.TaskChange, hive.update_task),
        ("write_memory", takes.Document, hive.write_memory),
    )


def _declare(members: Members, rows: Iterable[Row], *ranks: Rank) -> list[AnyTool]:
    return [members.tool(name, DOES[name], model, work, *ranks) for name, model, work in rows]
