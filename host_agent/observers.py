"""What happens around every turn, whichever harness takes it."""

from collections.abc import Callable
from dataclasses import dataclass

from host_agent.api.events import TurnEnded
from host_agent.api.values import Problem
from host_agent.harnesses.protocol import Capabilities, Report
from host_agent.store.sessions import SessionRecord
from host_agent.store.turns import TurnRecord


@dataclass(frozen=True)
class Observed:
    turn: TurnRecord
    session: SessionRecord
    capabilities: Capabilities
    stop: Callable[[Problem], None]


class Observer:
    """Made for one turn. Override what you need."""

    def __init__(self, observed: Observed) -> None:
        self.observed = observed

    async def before(self, prompt: str) -> str:
        """Returns the prompt that the harness gets. A `ProblemError` fails the turn."""
        return prompt

    async def saw(self, report: Report) -> None:
        """Gets all that the harness reports, before redaction."""

    async def after(self, ended: TurnEnded) -> TurnEnded:
        """Returns the ending that is journalled. Observers have this call in reverse order."""
        return ended


class EmptyAnswer(Observer):
    """An agent that says nothing has not done what was asked, whatever it claims."""

    async def after(self, ended: TurnEnded) -> TurnEnded:
        observed = self.observed
        expected = not observed.capabilities.takes_commands and observed.turn.origin != "agent"
        if expected and ended.outcome == "done" and not ended.answer.strip():
            silence = Problem(code="empty_answer")
            return ended.model_copy(update={"outcome": "failed", "problem": silence})
        return ended
