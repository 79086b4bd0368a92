"""The tools that do all their work in one transaction, and who is offered each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from host_agent.features.teams.members import Members, Role, as_text, offered_to
from host_agent.features.teams.messaging import Messaging
from host_agent.features.teams.model import Member
from host_agent.features.teams.tools import queues, shared, workers
from host_agent.store.transaction import Transaction
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, Tool, conclude, declared


@dataclass(frozen=True)
class StoreTool:
    """A tool that takes a member instead of a caller, and so can run a remote worker's call."""

    name: str
    description: str
    arguments: type[BaseModel]
    work: Callable[[Transaction, Member, BaseModel], object]

    def offered_to(self, role: Role, members: Members) -> AnyTool:
        def work(tx: Transaction, caller: Caller, asked: BaseModel) -> str:
            answer = as_text(self.work(tx, members.agent(tx, caller), asked))
            return conclude(tx, caller, members.store.redactor.text(answer))

        async def run(caller: Caller, asked: BaseModel) -> str:
            return await members.store.run(work, caller, asked)

        return Tool(self.name, self.description, self.arguments, run, offered_to(role), atomic=True)


def of_lead(messaging: Messaging) -> list[StoreTool]:
    return [
        _tool(workers.list_workers),
        _tool(workers.worker_status),
        _tool(workers.read_worker),
        _tool(workers.switch_focus),
        _tool(workers.send_to_worker, messaging),
        _tool(workers.interrupt_worker, messaging),
        _tool(workers.idle_worker, messaging),
        _tool(workers.update_worker),
        _tool(queues.get_worker_queue_status),
        _tool(queues.update_queued_message),
        _tool(queues.cancel_queued_message),
        _tool(queues.merge_queued_messages),
        _tool(queues.move_queued_message),
        _tool(queues.steer_queued_message, messaging),
        _tool(shared.write_board),
        *_of_both(messaging),
    ]


def of_workers(messaging: Messaging) -> list[StoreTool]:
    return [
        _tool(shared.send_to_lead, messaging),
        _tool(workers.read_lead),
        _tool(workers.lead_status),
        _tool(workers.read_lead_history),
        *_of_both(messaging),
    ]


def _of_both(messaging: Messaging) -> list[StoreTool]:
    return [
        _tool(shared.send_message, messaging),
        _tool(shared.read_board),
        _tool(shared.update_task),
        _tool(shared.write_memory),
    ]


def _tool(function: Callable[..., object], *given: Messaging) -> StoreTool:
    return StoreTool(*declared(function), partial(function, *given))
