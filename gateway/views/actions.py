"""What a button does, as a typed value that holds the ids of what it acts on."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import BaseModel

from cards.card import Button

Style = Literal["plain", "primary", "danger"]


class ButtonAction(BaseModel, frozen=True):
    """It is stored for as long as its card is, so a change to one needs a migration."""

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
    """For a button that offers to do what someone could have typed."""

    kind = "command"

    name: str
    argument: str = ""


def stored_form(button: Button) -> tuple[str, str]:
    """The kind of a button's action, and its fields as JSON."""
    if isinstance(button, ActionButton):
        return button.action.kind, button.action.model_dump_json()
    name, _, argument = button.id.partition(" ")  # TRANSITION: a button that has no action yet
    return name, RunCommand(name=name, argument=argument).model_dump_json()


def kind_of(button: Button) -> str:
    return stored_form(button)[0]
