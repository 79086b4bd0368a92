"""The orders that merge, push or discard a worktree."""

from typing import Literal

from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import NOTHING, Changes, Wire


class Confirmation(Wire):
    """What the user is asked before a merge or push. With no files named, it is where to merge."""

    into: str = ""  # the branch that it would go into
    gone: str = ""  # the branch that the work began from, if that was deleted
    hooks: tuple[str, ...] = ()  # that have changed since the work began
    unconfined: tuple[str, ...] = ()  # hooks that would run what was written in a sandbox
    edits: tuple[str, ...] = ()  # files in which it builds on the user's uncommitted edits
    private: tuple[str, ...] = ()  # files that were left out, but may only look like credentials
    later: tuple[str, ...] = ()  # files that were changed after the result that had the button
    fingerprint: str = ""


class Merged(Receipt):
    into: str = ""  # a branch
    changes: Changes = NOTHING
    left_out: tuple[str, ...] = ()  # changed files that are private, and stay in the worktree
    hook_output: str = ""  # of `post-merge`, if it failed
    offer: Confirmation | None = None  # to take some of what was left out after all
    unconfirmed: Confirmation | None = None


class Merge(Order[Merged]):
    """Merges the session's worktree into a branch, wholly or not at all."""

    name = "worktree.merge"
    deed = "merged"

    message: str = ""  # for the commit of what is uncommitted
    into: str = ""  # as the button named it
    confirms: str = ""  # the fingerprint of a `Confirmation`
    later_turns: tuple[str, ...] = ()  # that came after the result that had the button
    include: str = ""  # the name of files that only look like credentials


class MergedElsewhere(FeatureEvent):
    """The session's work has reached its target without Merge: in a terminal, or on a forge."""

    kind: Literal["merged_elsewhere"] = "merged_elsewhere"
    into: str


class Pushed(Receipt):
    remote: str = ""
    opened: bool = False  # there is a pull request
    url: str = ""  # of the pull request, or of the page that opens one
    detail: str = ""  # why `gh` or `glab` opened none
    left_out: tuple[str, ...] = ()  # as in `Merged`
    submodules: tuple[str, ...] = ()  # that were pushed too
    offer: Confirmation | None = None  # as in `Merged`
    unconfirmed: Confirmation | None = None


class OpenPullRequest(Order[Pushed]):
    name = "worktree.pull_request"
    deed = "pushed"

    # As in `Merge`.
    message: str = ""
    confirms: str = ""
    later_turns: tuple[str, ...] = ()
    include: str = ""


class MessageSet(Receipt):
    branch: str = ""


class SetMessage(Order[MessageSet]):
    """Gives a commit message in place of one that the user's `commit-msg` hook refused."""

    name = "worktree.message"

    message: str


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

    confirms: str = ""  # the fingerprint of the loss, which must still be the same
