"""What the lead does with the workers that it has, and what they may know of it."""

from host_agent.features.teams import records, status, tables
from host_agent.features.teams.lifecycle import require_free
from host_agent.features.teams.messaging import Messaging
from host_agent.features.teams.model import LEAD, Member
from host_agent.features.teams.peering import system
from host_agent.features.teams.settings import WithTeams
from host_agent.features.teams.tools import arguments as takes
from host_agent.store import sessions, turns
from host_agent.store.transaction import Transaction
from host_agent.tools.tool import ToolError
from host_agent.workstation.offer import Offer

LONGEST_PAGE = 60_000  # characters of history


def list_workers(tx: Transaction, by: Member, asked: takes.NoArguments) -> object:
    """The team's workers, and how each stands."""
    return [each.model_dump() for each in status.team_view(tx, by.team.id).workers]


def workspace(tx: Transaction, offer: Offer, by: Member) -> dict[str, object]:
    lead = sessions.get(tx, by.team.lead)
    project = offer.settings.projects.get(lead.project)
    agents = offer.described().harnesses
    return status.team_view(tx, by.team.id).model_dump() | {
        "host": offer.settings.name,
        "os": system(),
        "project": lead.project,
        "check": project.check if project else "",
        "agents": [name for name in agents if not offer.harness(name).capabilities.takes_commands],
        "max_workers": WithTeams.of(offer.settings).max_workers,
    }


def worker_status(tx: Transaction, by: Member, asked: takes.OfWorker) -> object:
    """How one worker stands. Do not poll: its report wakes you."""
    worker = records.named(tx, by.team.id, asked.worker_id, archived=True)
    return status.worker_view(tx, worker).model_dump()


def read_worker(tx: Transaction, by: Member, asked: takes.OfWorker) -> str:
    """What a worker last wrote. Do not poll: its report wakes you."""
    worker = records.named(tx, by.team.id, asked.worker_id, archived=True)
    return worker.output or "It has written nothing yet."


def switch_focus(tx: Transaction, by: Member, asked: takes.OfWorker) -> str:
    """Show this worker's output in the user's chat."""
    status.focus(tx, by.team.id, records.named(tx, by.team.id, asked.worker_id).id)
    return "The chat now shows it."


def send_to_worker(
    messaging: Messaging, tx: Transaction, by: Member, asked: takes.WorkerMessage
) -> object:
    """Give a worker a task or an answer. If it is busy, the message is queued."""
    worker = records.named(tx, by.team.id, asked.worker_id)
    busy = turns.unfinished(tx, worker.id)
    turn = messaging.direct(tx, by, worker, asked.message, asked.delivery)
    return {"wake_kind": "queued" if busy else "resumed", "queued_message_id": turn.id}


def interrupt_worker(
    messaging: Messaging, tx: Transaction, by: Member, asked: takes.ToWorker
) -> str:
    """Stop a worker's turn, and put this message first in its queue."""
    worker = records.named(tx, by.team.id, asked.worker_id)
    messaging.direct(tx, by, worker, asked.message, "interrupt")
    return "Its turn is being stopped, and your message is next."


def idle_worker(messaging: Messaging, tx: Transaction, by: Member, asked: takes.OfWorker) -> str:
    """End an idle worker's process. Its history and its worktree stay."""
    worker = records.named(tx, by.team.id, asked.worker_id)
    if turns.unfinished(tx, worker.id):
        raise ToolError("It has work under way or queued. Let it finish, or interrupt it.")
    tables.workers.amend(tx, worker.id, state="idle")
    messaging.release(tx, worker.id)
    status.announce(tx, by.team.id)
    return "Released. It keeps its history, and the next message resumes it."


def update_worker(tx: Transaction, by: Member, asked: takes.WorkerChange) -> str:
    """Change a worker's role or label."""
    worker = records.named(tx, by.team.id, asked.worker_id)
    if (label := asked.label or worker.label) != worker.label:
        require_free(tx, by.team.id, label)
    tables.workers.amend(tx, worker.id, label=label, role=asked.role or worker.role)
    sessions.rename(tx, worker.id, label)
    tasks = {
        name: task.model_copy(update={"assignee": label}) if task.assignee == worker.label else task
        for name, task in by.team.tasks.items()
    }
    tables.teams.amend(tx, by.team.id, tasks=tasks)
    status.announce(tx, by.team.id)
    return "Updated."


def read_lead(tx: Transaction, by: Member, asked: takes.NoArguments) -> str:
    """What the lead last wrote. It does not wake the lead."""
    said = [each.body for each in records.messages(tx, by.team.id) if each.sender == LEAD]
    return said[-1] if said else "The lead has written nothing yet."


def lead_status(tx: Transaction, by: Member, asked: takes.NoArguments) -> object:
    """Whether the lead is in a turn. It does not wake the lead."""
    state = "running" if status.under_way(tx, by.team.lead) else "idle"
    return {"state": state, "queued": len(status.queue_of(tx, by.team.lead))}


def read_lead_history(tx: Transaction, by: Member, asked: takes.Page) -> object:
    """A page of what the lead was told and has said, oldest first."""
    page: list[dict[str, object]] = []
    size, cursor = 0, asked.cursor
    for message in records.messages(tx, by.team.id):
        later = message.position > cursor and message.created_at * 1000 >= asked.from_ms
        if later and LEAD in (message.sender, message.to):
            size += len(message.body)
            if page and (len(page) == asked.limit or size > LONGEST_PAGE):
                return {"messages": page, "next_cursor": cursor}
            page.append(message.model_dump(include={"sender", "to", "body", "created_at"}))
            cursor = message.position
    return {"messages": page, "next_cursor": None}
