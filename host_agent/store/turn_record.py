"""A turn as it is stored. `turns.py` has its transitions."""

import uuid
from typing import Literal

from pydantic import BaseModel, ConfigDict

from host_agent.api.events import Outcome
from host_agent.api.values import Actor, Excerpt, File, Mode
from host_agent.policy import lowest
from host_agent.store import tables
from storage.records import Records

State = Literal["queued", "running", "stopping", "resumed"] | Outcome
UNFINISHED = ("queued", "running", "stopping")


class TurnRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    session: str  # no foreign key, since Stop can overtake a session's first prompt
    state: State = "queued"
    # `continue`: it was cut off, and the agent's conversation has its prompt already.
    origin: Literal["prompt", "resume", "continue", "agent"] = "prompt"
    person: str = ""
    chat: str = ""  # the group in which they asked
    text: str = ""
    shell: bool = False
    excerpts: tuple[Excerpt, ...] = ()
    files: tuple[File, ...] = ()
    cap: Mode = "full"  # the highest mode that it may run in; it only ever falls
    slash: bool = False  # the text is one of the harness's own commands
    steers: bool = False  # it is to join the turn that runs, if it can
    continues: str = ""  # the turn whose prompt this is a late piece of
    joint: str = "\n"  # between that text and this
    scheduled: bool = False  # nobody has just typed it
    sender: str = ""  # who queued it on this host; none for a prompt from chat
    position: int = 0  # in the order of arrival
    changed: float = 0  # when it was added, or ended

    @property
    def actor(self) -> Actor:
        return Actor(person=self.person, chat=self.chat)

    def by(self, actor: Actor, cap: Mode) -> "TurnRecord":
        """As that person's turn, with no more than their cap."""
        return self.model_copy(update={"cap": lowest(self.cap, cap), **actor.model_dump()})

    def unprompted_after(self) -> "TurnRecord":
        """One for its agent to carry this turn's work on in, so it may do no more than this."""
        inherited = self.model_dump(include={"session", "person", "chat", "cap"})
        return TurnRecord(id=uuid.uuid4().hex, origin="agent", **inherited)

    @property
    def quotes_others(self) -> bool:
        return not self.shell and any(excerpt.foreign for excerpt in self.excerpts)


_INDEXES = "state session", "position", "changed"
records = Records(TurnRecord, tables.metadata, "turns", *_INDEXES)
