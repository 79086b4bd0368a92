"""What the lead does with the workers that it has, and what they may know of it."""

from host_agent.features.teams import records, roster
from host_agent.features.teams.arguments import Nothing, OfWorker, Page, Renaming, Sending, ToWorker
from host_agent.features.teams.model import LEAD, Member
from host_agent.features.teams.post import Post
from host_agent.features.teams.remote.names import system
from host_agent.features.teams.settings import WithTeams
from host_agent.features.teams.staff import require_free
from host_agent.store import sessions, turns
from host_agent.store.transaction import Transaction
from host_agent.tools.tool import ToolError
from host_agent.workstation.offer import Offer

LONGEST_PAGE = 60_000  # characters of history


def list_workers(tx: Transaction, by: Member, _asked: Nothing) -> object:
    return [each.model_dump() for each in roster.team_view(tx, by.team.id).workers]


def workspace(tx: Transaction, offer: Offer, by: Member) -> dict[str, object]:
    lead = sessions.get(tx, by.team.lead)
    project = offer.settings.projects.get(lead.project)
    agents = offer.described().harnesses
    return roster.team_view(tx, by.team.id).model_dump() | {
        "host": offer.settings.name,
        "os": system(),
        "project": lead.project,
        "check": project.check if project else "",
        "agents": [name for name in agents if not offer.harness(name).capabilities.takes_commands],
        "max_workers": WithTeams.of(offer.settings).max_workers,
    }


def worker_status(tx: Transaction, by: Member, asked: OfWorker) -> object:
    worker = records.named(tx, by.team.id, asked.worker_id, archived=True)
    return roster.worker_view(tx, worker).model_dump()


def read_worker(tx: Transaction, by: Member, asked: OfWorker) -> str:
    worker = records.named(tx, by.team.id, asked.worker_id, archived=True)
    return worker.output or "It has written nothing yet."


def switch_focus(tx: Transaction, by: Member, asked: OfWorker) -> str:
    roster.focus(tx, by.team.id, records.named(tx, by.team.id, asked.worker_id).id)
    return "The chat now shows it."


def send(post: Post, tx: Transaction, by: Member, asked: Sending) -> object:
    worker = records.named(tx, by.team.id, asked.worker_id)
    busy = turns.unfinished(tx, worker.id)
    turn = post.direct(tx, by, worker, asked.message, asked.delivery)
    return {"wake_kind": "queued" if busy else "resumed", "queued_message_id": turn.id}


def interrupt(post: Post, tx: Transaction, by: Member, asked: ToWorker) -> str:
    post.direct(tx, by, records.named(tx, by.team.id, asked.worker_id), asked.message, "interrupt")
    return "Its turn is being stopped, and your message is next."


def idle(post: Post, tx: Transaction, by: Member, asked: OfWorker) -> str:
    worker = records.named(tx, by.team.id, asked.worker_id)
    if turns.unfinished(tx, worker.id):
        raise ToolError("It has work under way or queued. Let it finish, or interrupt it.")
    records.change_worker(tx, worker.id, state="idle")
    post.release(tx, worker.id)
    roster.announce(tx, by.team.id)
    return "Released. It keeps its history, and the next message resumes it."


def rename(tx: Transaction, by: Member, asked: Renaming) -> str:
    worker = records.named(tx, by.team.id, asked.worker_id)
    if (label := asked.label or worker.label) != worker.label:
        require_free(tx, by.team.id, label)
    records.change_worker(tx, worker.id, label=label, role=asked.role or worker.role)
    sessions.rename(tx, worker.id, label)
    tasks = {
        name: task.model_copy(update={"assignee": label}) if task.assignee == worker.label else task
        for name, task in by.team.tasks.items()
    }
    records.change_team(tx, by.team.id, tasks=tasks)
    roster.announce(tx, by.team.id)
    return "Updated."


def read_lead(tx: Transaction, by: Member, _asked: Nothing) -> str:
    said = [each.body for each in records.messages(tx, by.team.id).values() if each.sender == LEAD]
    return said[-1] if said else "The lead has written nothing yet."


def lead_status(tx: Transaction, by: Member, _asked: Nothing) -> object:
    state = "running" if roster.under_way(tx, by.team.lead) else "idle"
    return {"state": state, "queued": len(roster.queue_of(tx, by.team.lead))}


def lead_history(tx: Transaction, by: Member, asked: Page) -> object:
    page: list[dict[str, object]] = []
    size, cursor = 0, asked.cursor
    for position, message in records.messages(tx, by.team.id).items():
        later = position > cursor and message.created_at * 1000 >= asked.from_ms
        if later and LEAD in (message.sender, message.to):
            size += len(message.body)
            if page and (len(page) == asked.limit or size > LONGEST_PAGE):
                return {"messages": page, "next_cursor": cursor}
            page.append(message.model_dump(include={"sender", "to", "body", "created_at"}))
            cursor = position
    return {"messages": page, "next_cursor": None}
