"""What the desktop's buttons do."""

from typing import Literal

from gateway.views.actions import ButtonAction

Verb = Literal["done", "decline"]


class EndViewing(ButtonAction, frozen=True):
    kind = "unwatch"

    host: str
    viewing: str  # the workstation's id for it


class AnswerAssistance(ButtonAction, frozen=True):
    kind = "hands"

    verb: Verb
    request: str
