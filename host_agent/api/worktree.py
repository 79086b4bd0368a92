"""The orders that merge, push or discard a worktree."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import NOTHING, Changes, Wire


class Doubt(Wire):
    """Why nothing was merged or pushed yet. With no fingerprint, the doubt is where to merge."""

    into: str = ""  # the branch that it would go into
    gone: str = ""  # the branch that the work began from, if that was deleted
    hooks: tuple[str, ...] = ()  # that have changed since the work began
    edits: tuple[str, ...] = ()  # files in which it builds on the user's uncommitted edits
    private: tuple[str, ...] = ()  # tracked files that look like credentials, and were left out
    fingerprint: str = ""


class Merged(Receipt):
    into: str = ""  # a branch
    changes: Changes = NOTHING
    left_out: tuple[str, ...] = ()  # changed files that are private, and stay in the worktree
    hook_output: str = ""  # of `post-merge`, if it failed
    offer: Doubt | None = None  # to take some of what was left out after all
    unconfirmed: Doubt | None = None


class Merge(Order[Merged]):
    """Merges the session's worktree into a branch, wholly or not at all."""

    name = "worktree.merge"
    deed = "merged"
    reply = Merged

    message: str = ""  # for the commit of what is uncommitted
    into: str = ""  # as the button named it
    confirms: str = ""  # the fingerprint of a doubt


class Pushed(Receipt):
    remote: str = ""
    opened: bool = False  # there is a pull request
    url: str = ""  # of the pull request, or of the page that opens one
    detail: str = ""  # why `gh` or `glab` opened none
    left_out: tuple[str, ...] = ()  # as in `Merged`
    submodules: tuple[str, ...] = ()  # that were pushed too
    offer: Doubt | None = None  # as in `Merged`
    unconfirmed: Doubt | None = None


class OpenPullRequest(Order[Pushed]):
    name = "worktree.pull_request"
    deed = "pushed"
    reply = Pushed

    message: str = ""  # as in `Merge`
    confirms: str = ""


class Loss(Wire):
    """What discarding a worktree would destroy."""

    files: tuple[str, ...]  # the first few that are uncommitted
    file_count: int
    commits: int  # that nothing else holds
    keeps_branch: bool  # it was there before the worktree
    fingerprint: str
    outputs: tuple[str, ...] = ()  # the first few that git ignores, of those that were made there
    output_count: int | None = None  # None from a host that does not look

    @property
    def is_nothing(self) -> bool:
        return not (self.file_count or self.commits or self.output_count)


class Discarded(Receipt):
    unconfirmed: Loss | None = None  # if set, nothing was discarded


class Discard(Order[Discarded]):
    name = "worktree.discard"
    deed = "discarded"
    reply = Discarded

    confirms: str = ""  # the fingerprint of the loss, which must still be the same
