"""What happens around every turn, whichever harness takes it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pydantic import JsonValue

from host_agent.api.events import TurnEnded
from host_agent.api.values import Action, Problem
from host_agent.harnesses.protocol import Denial, Harness, Input, Launch, Report, Result
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord


@dataclass(frozen=True)
class Observed:
    """A turn as its observers see it, and what they can do to it."""

    turn: TurnRecord
    session: SessionRecord
    harness: Harness
    stop: Callable[[Problem], None]
    steer: Callable[[str], Awaitable[bool]]
    permit: Callable[[Action], Awaitable[Denial | None]]

    @property
    def is_command(self) -> bool:
        """Whether its text is run as typed: a shell's command, or one of the harness's own."""
        return self.harness.capabilities.takes_commands or self.turn.slash


class Observer:
    """Takes part in one turn, and is made for it. Override what you need."""

    keeps_for_agent = False  # what it has `kept` holds for as long as the agent lives

    def __init__(self, observed: Observed) -> None:
        self.observed = observed

    async def equip(self, launch: Launch) -> Launch:
        """Returns how the harness starts. Here and in `before`, a `ProblemError` fails the turn."""
        return launch

    async def instead(self, launch: Launch) -> Result | None:
        """A result means that the host has done the turn's work itself: no harness is run."""
        return None

    async def before(self, prompt: Input) -> Input:
        """Returns what the harness gets. Every observer has been through `equip` by now.

        It is called again, with `observed.turn` grown, if more of the prompt arrives in time.
        """
        return prompt

    async def saw(self, report: Report) -> None:
        """Gets all that the harness reports, before redaction."""

    def kept(self) -> JsonValue:
        """What it needs to carry on under the next host. Asked as the agent is given the turn."""
        return None

    def restore(self, kept: JsonValue) -> None:
        """Comes before `equip` in a turn that the last host's agent is in the middle of."""

    async def rejoined(self) -> None:
        """Takes the place of `instead` and `before` in such a turn."""

    async def recalled(self, report: Report) -> None:
        """Takes the place of `saw` for what the last host has acted on. It only rebuilds state."""

    async def allowed(self, action: Action) -> None:
        """The action has been permitted, and is carried out only after this returns."""

    def halting(self, ending: TurnEnded) -> None:
        """The turn is being cut short. Unlike `after`, this does not wait for a full disk."""

    async def after(self, ended: TurnEnded) -> TurnEnded:
        """Returns the ending that is journalled. In reverse order, however the turn ended."""
        return ended

    def ending(self, tx: Transaction) -> None:
        """Writes inside the commit that ends or postpones the turn, and so adds none of its own."""

    def postpones(self, tx: Transaction, ended: TurnEnded) -> bool:
        """Last of all. True if it has put the turn back in its queue, so that it does not end."""
        return False


Observe = Callable[[Observed], Observer]


class EmptyAnswer(Observer):
    """An agent that says nothing has not done what was asked, whatever it claims."""

    async def after(self, ended: TurnEnded) -> TurnEnded:
        observed = self.observed
        expected = not observed.is_command and observed.turn.origin != "agent" and not ended.silent
        if expected and ended.outcome == "done" and not ended.answer.strip():
            silence = Problem(code="empty_answer")
            return ended.model_copy(update={"outcome": "failed", "problem": silence})
        return ended
