"""What the Diff, Undo and Redo buttons do. Each holds the id of a turn."""

from typing import Literal

from gateway.views.actions import ButtonAction


class DiffTurn(ButtonAction, frozen=True):
    kind = "diff_of"
    turn: str


class UndoTurn(ButtonAction, frozen=True):
    """Undoes the turn, or asks first where that is in doubt."""

    kind = "undo_of"
    turn: str


class ConfirmUndo(ButtonAction, frozen=True):
    kind = "undo_anyway"
    turn: str
    scope: Literal["certain", "all"] = "all"


class UndoLatest(ButtonAction, frozen=True):
    """Grants a guest's `/undo`, as long as this turn is still the session's latest."""

    kind = "undo_last"
    turn: str


class RedoTurn(ButtonAction, frozen=True):
    kind = "redo_of"
    turn: str
