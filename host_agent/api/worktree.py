"""The orders that merge, push or discard a worktree."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import NOTHING, Changes, Wire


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
