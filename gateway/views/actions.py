"""What a button does, as a typed value that holds the ids of what it acts on.

Here are the actions on the core's shared cards. A command declares those of its own cards.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import BaseModel

from cards.card import Button

Style = Literal["plain", "primary", "danger"]


class ButtonAction(BaseModel, frozen=True):
    """What a press does. It is stored with its card, so a change to one needs a migration."""

    kind: ClassVar[str]

    def button(
        self,
        label: str,
        style: Style = "plain",
        *,
        asks: str = "",
        typed: str = "",
        owner_topic: str = "",
    ) -> "ActionButton":
        return ActionButton(label, "", style, asks, typed, action=self, owner_topic=owner_topic)


@dataclass(frozen=True, kw_only=True)
class ActionButton(Button):
    """A button as a view makes it. Posting its card stores the action, and gives it an id."""

    action: ButtonAction
    # Set if only the workstation's owner may press it: what it decides, as one name for all the
    # session's cards about that.
    owner_topic: str = ""


class RunCommand(ButtonAction, frozen=True):
    """Does what someone could have typed."""

    kind = "command"
    name: str
    argument: str = ""


class SendPrompt(ButtonAction, frozen=True):
    kind = "prompt"
    text: str


class StopTurn(ButtonAction, frozen=True):
    kind = "halt"
    turn: str


class CancelTurns(ButtonAction, frozen=True):
    """Cancels the prompts that its card lists, and none that came later."""

    kind = "cancel-all"
    turns: tuple[str, ...]


class RunHeld(ButtonAction, frozen=True):
    kind = "run"
    turns: tuple[str, ...]


class ResumeTurn(ButtonAction, frozen=True):
    kind = "resume"
    turn: str


class GoAhead(ButtonAction, frozen=True):
    """Has the agent carry out what it proposed in plan mode."""

    kind = "go-ahead"
    turn: str
    mode: str


class DecideRequest(ButtonAction, frozen=True):
    kind = "decide"
    request: str
    verdict: Literal["allow", "always", "deny"]
    for_project: bool = False


class DecideBatch(ButtonAction, frozen=True):
    """Decides the requests that its card listed and still has, and none that came later."""

    kind = "decide-all"
    batch: str  # the code of the card's first request
    requests: tuple[str, ...]
    verdict: Literal["allow", "always", "deny"]
    for_project: bool = False


class SplitBatch(ButtonAction, frozen=True):
    """Gives each of these requests a card of its own."""

    kind = "decide-each"
    requests: tuple[str, ...]


class QuestionAction(ButtonAction, frozen=True):
    request: str
    question: int


class PickChoice(QuestionAction, frozen=True):
    kind = "choose"
    choice: int


class SendTicked(QuestionAction, frozen=True):
    kind = "submit"


class TypeAnswer(QuestionAction, frozen=True):
    kind = "answer"


class Withdraw(ButtonAction, frozen=True):
    """Takes back, or turns down, what a guest asked of a workstation's owner."""

    kind = "withdraw"
    topic: str


class AskForAccess(ButtonAction, frozen=True):
    kind = "join"


class AnswerAccessRequest(ButtonAction, frozen=True):
    kind = "admit"
    role: Literal["member", "viewer", "nobody"]
    account: str


class ConfirmAccess(ButtonAction, frozen=True):
    """Keeps, or drops, people and workstations that a restore brought back."""

    kind = "confirm-access"
    keep: bool
    people: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


def stored_form(button: Button) -> tuple[str, str]:
    """The kind of a button's action, and its fields as JSON."""
    assert isinstance(button, ActionButton), "a view makes its buttons with `ButtonAction.button`"
    return button.action.kind, button.action.model_dump_json()


def kind_of(button: Button) -> str:
    return stored_form(button)[0]
