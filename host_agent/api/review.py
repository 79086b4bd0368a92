"""The orders that show a turn's changes, and undo them."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import NOTHING, Changes, File, Wire


class Hunks(Wire):
    """The start of one file's diff, without git's headers."""

    text: str  # empty if no line changed, as in a binary file
    more: int = 0  # lines that are left out


class Diff(Receipt):
    changes: Changes = NOTHING
    hunks: tuple[Hunks, ...] = ()  # of the first few in `changes.files`
    patch: File | None = None  # None if it is too large to send


class ShowDiff(Order[Diff]):
    name = "review.diff"
    guests = "prompting"
    deed = "viewed"
    reply = Diff

    turn: str = ""  # by default, the last that changed a file


class Undone(Receipt):
    changes: Changes = NOTHING
    # If set, nothing was undone. The host died during this turn, so its changes may include
    # edits that others made afterwards.
    doubtful_turn: str = ""


class Undo(Order[Undone]):
    """Restores the files of the last turn that changed any and is not undone yet."""

    name = "review.undo"
    deed = "undid"
    reply = Undone

    confirms: str = ""  # an earlier reply's `doubtful_turn`
