"""The orders that show a turn's changes, and undo them."""

from typing import Literal

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import NOTHING, Changes, File, Wire


class Hunks(Wire):
    """The start of one file's diff, without git's headers."""

    text: str  # empty if no line changed, as in a binary file
    more: int = 0  # lines that are left out


class Diff(Receipt):
    changes: Changes = NOTHING
    hunks: tuple[Hunks, ...] = ()  # of the first few in `changes.files`
    patch: File | None = None  # None if it is too large to send, or there is nothing to show
    withheld: tuple[str, ...] = ()  # changed files that may not be read unasked
    unmatched: tuple[str, ...] = ()  # of the order's `paths`
    narrowed: bool = False  # `paths` and `whole_session` were heeded, as an older host does not
    incomplete: bool = False  # one of the session's turns was not recorded


class ShowDiff(Order[Diff]):
    name = "review.diff"
    guests = "prompting"
    deed = "viewed"

    turn: str = ""  # by default, the last that changed a file
    whole_session: bool = False  # all its turns that are not undone
    paths: tuple[str, ...] = ()  # files, folders or patterns, as they were typed


class Undone(Receipt):
    changes: Changes = NOTHING
    turn: str = ""  # that was undone
    doubtful_turn: str = ""  # if set, nothing was undone: the person has to confirm this turn
    unsure: tuple[str, ...] = ()  # files that may hold others' edits; if undone, they were left
    any_certain: bool = False  # some file holds the agent's edits alone
    kept_by: tuple[str, ...] = ()  # the branches that have the change committed
    followed: bool = False  # a later turn acted, but left nothing that can be undone
    unrecorded: tuple[str, ...] = ()  # files that changed and cannot be restored


class Undo(Order[Undone]):
    """Takes back what a turn did to files."""

    name = "review.undo"
    deed = "undid"

    confirms: str = ""  # the turn; by default the last that changed a file and is not undone
    # For a turn that is named: `ask` as without one, or go ahead with its `certain` files or `all`.
    scope: Literal["ask", "certain", "all"] = "all"


class Redone(Receipt):
    changes: Changes = NOTHING


class Redo(Order[Redone]):
    """Takes back an undo."""

    name = "review.redo"
    deed = "redid"

    turn: str
