"""The orders that review a turn's work, and that settle a worktree."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import Changes, File, Wire

NOTHING = Changes(files=())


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


class Merged(Receipt):
    into: str = ""  # a branch
    changes: Changes = NOTHING


class Merge(Order[Merged]):
    """Merges the session's worktree into the project's own checkout, wholly or not at all."""

    name = "worktree.merge"
    deed = "merged"
    reply = Merged

    message: str = ""  # for the commit of what is uncommitted


class Pushed(Receipt):
    remote: str = ""
    opened: bool = False  # there is a pull request
    url: str = ""  # of the pull request, or of the page that opens one
    detail: str = ""  # why `gh` or `glab` opened none


class OpenPullRequest(Order[Pushed]):
    name = "worktree.pull_request"
    deed = "pushed"
    reply = Pushed

    message: str = ""  # as in `Merge`


class Loss(Wire):
    """What discarding a worktree would destroy."""

    files: tuple[str, ...]  # the first few that are uncommitted
    file_count: int
    commits: int  # that nothing else holds
    keeps_branch: bool  # it was there before the worktree
    fingerprint: str


class Discarded(Receipt):
    unconfirmed: Loss | None = None  # if set, nothing was discarded


class Discard(Order[Discarded]):
    name = "worktree.discard"
    deed = "discarded"
    reply = Discarded

    confirms: str = ""  # the fingerprint of the loss, which must still be the same
