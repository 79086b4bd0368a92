"""What the teams' tools take."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from host_agent.api.values import Mode
from host_agent.features.teams.model import LONGEST_MESSAGE, RESERVED, Act, folded


def _fold(value: object) -> object:
    return folded(value) if isinstance(value, str) else value


def _unreserved(label: str) -> str:
    if label in RESERVED:
        raise ValueError("that name is reserved; choose another")
    return label


Folded = BeforeValidator(_fold)
Label = Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,32}$"), Folded, AfterValidator(_unreserved)]
Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{0,64}$")]
Line = Annotated[str, Field(max_length=200)]
Text = Annotated[str, Field(max_length=LONGEST_MESSAGE)]
Said = Annotated[str, Field(min_length=1, max_length=LONGEST_MESSAGE)]
WorkerId = Annotated[str, Field(description="The worker's label or id")]
HostName = Annotated[str, Folded, Field(description="One of get_workspace_info's other_hosts")]


class NoArguments(BaseModel):
    pass


class TeamOptions(BaseModel):
    worker_permission_mode: Mode = Field("full", description="Never above your own mode")


class NewWorker(BaseModel):
    label: Label
    role: Line
    agent: Annotated[str, Folded] = Field("", description="Such as claude, codex or pi")
    initial_task: Text = Field("", description="Complete by itself: it has none of your context")
    model: Line = ""
    effort: Line = ""
    host: HostName = ""
    project: Annotated[str, Folded] = Field("", description="That host's, if not named like yours")


class NewWorkers(BaseModel):
    workers: list[NewWorker] = Field(min_length=1, max_length=32)


class OfAgent(BaseModel):
    agent: Annotated[str, Folded] = ""
    host: HostName = ""


class OfWorker(BaseModel):
    worker_id: WorkerId


class WorkerChange(OfWorker):
    role: Line = ""
    label: Label | None = None


class ToWorker(OfWorker):
    message: Said


class WorkerMessage(ToWorker):
    delivery: Literal["queue", "steer"] = Field("queue", description="steer joins a running turn")


class OfQueue(BaseModel):
    worker_id: str = Field("", description="The worker's label or id; omit it for your own queue")


class Queued(OfQueue):
    queued_message_id: str


class QueuedText(Queued):
    message: Said


class QueuedPosition(Queued):
    position: int = Field(ge=0, description="0 is first")


class QueuedMerge(ToWorker):
    queued_message_ids: list[str] = Field(min_length=2)


class Report(BaseModel):
    message: Said


class Page(BaseModel):
    from_ms: int = Field(0, description="Unix time in milliseconds")
    limit: int = Field(50, ge=1, le=200)
    cursor: int = Field(0, description="The next_cursor of the page before")


class NewMessage(BaseModel):
    to: Annotated[str, Folded] = Field(description="A label or id, lead, human or broadcast")
    act: Annotated[Act, Folded]
    body: Said
    subject: Line = ""
    id: Key = Field("", description="Sending the same id again does nothing")
    conversation: Key = ""
    in_reply_to: Key = ""
    needs_human: bool = False


class Document(BaseModel):
    text: Annotated[str, Field(max_length=16_000)]


class TaskChange(BaseModel):
    task_id: Annotated[Key, Field(min_length=1)]
    title: Line | None = None
    assignee: str | None = Field(None, description="A worker's label or id")
    status: Literal["todo", "doing", "blocked", "done"] | None = None
    note: Annotated[str, Field(max_length=1000)] | None = None
