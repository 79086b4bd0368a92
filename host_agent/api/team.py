"""Orca teams: the orders that run one from chat, and the events that show it."""

from typing import Literal

from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Order, Receipt
from host_agent.api.review import Diff
from host_agent.api.values import NOTHING, Changes, Setup, Usage, Wire
from host_agent.api.worktree import Merged, Pushed

# `closing` lasts from the lead's call of `end_team` to the end of that turn.
TeamState = Literal["active", "closing", "ended"]
WorkerState = Literal["idle", "queued", "running", "asking", "done", "error", "archived"]
# Of the workstation that a worker runs on. One that is `gone` was revoked, or is no longer allowed.
Presence = Literal["online", "offline", "gone"]
Rejection = Literal["", "conflict", "check"]
BUSY: tuple[WorkerState, ...] = ("queued", "running", "asking")


class WorkerView(Wire):
    id: str  # also of its session
    label: str
    role: str
    harness: str
    model: str = ""
    state: WorkerState
    step: str = ""  # while it runs
    queued: int = 0  # messages
    added: int = 0  # lines, summed over its finished turns
    removed: int = 0
    usage: Usage | None = None
    branch: str = ""
    merged: bool = False  # into the team's branch, with no change since
    kept: bool = True  # its worktree is still there
    host: str = ""  # if it is not the lead's
    presence: Presence = "online"
    left_on: str = ""  # the branch on that host, if it may have work that has not come back
    task: str = ""  # the start of its first
    rejected: Rejection = ""  # why its last merge failed, until one succeeds
    ever_merged: bool = False
    failed: bool = False  # its last turn did
    changes: Changes | None = None  # merged or not, once it is archived and if git could tell
    unmerged: bool | None = None  # whether the team's branch lacks some of those

    @property
    def has_work_left(self) -> bool:
        """Whether it has work that the team's branch lacks."""
        return self.kept and not self.merged if self.unmerged is None else self.unmerged


class TeamView(Wire):
    id: str
    goal: str
    state: TeamState
    branch: str  # where the workers' work is gathered
    person: str = ""  # who started it
    target: str = ""  # the branch that Merge goes into
    merged_into: str = ""  # the branch that has all its work, however that came about
    retrying: bool = False  # the lead's wake-up failed, and will be repeated
    workers: tuple[WorkerView, ...] = ()
    changes: Changes = NOTHING  # on that branch
    lead_usage: Usage | None = None  # of its finished turns since the team began

    @property
    def busy(self) -> bool:
        """Whether there is anything to stop, besides a turn of the lead."""
        return self.retrying or any(worker.state in BUSY for worker in self.workers)


class TeamChanged(FeatureEvent):
    """A team's new state. It is in the lead's session, as are the next two events."""

    kind: Literal["team_changed"] = "team_changed"
    team: TeamView


class WorkerShown(FeatureEvent):
    """The worker that is being viewed."""

    kind: Literal["worker_shown"] = "worker_shown"
    view: Literal["opened", "changed", "closed"]
    worker: WorkerView
    output: str = ""  # the end of what it last wrote
    steps: tuple[str, ...] = ()


class HumanNeeded(FeatureEvent):
    kind: Literal["human_needed"] = "human_needed"
    worker: str  # an id; none if the lead asks
    label: str
    text: str


class StartTeam(Order[Receipt]):
    """Makes the session a lead, creating it if need be. The goal follows as a prompt."""

    name = "team.start"
    guests = "prompting"
    deed = "configured"

    goal: str = ""
    setup: Setup = Setup()  # as in `Prompt`
    team: str = ""  # the one whose goal it replaces; refused if that is not the one at work


class TeamShown(Receipt):
    team: TeamView | None = None


class ShowTeam(Order[TeamShown]):
    """The session's latest team."""

    name = "team.show"
    guests = "prompting"


class TeamDiff(Receipt):
    label: str = ""  # of the worker
    merged: Diff | None = None  # into the team's branch
    unmerged: Diff | None = None


class ShowTeamDiff(Order[TeamDiff]):
    """A team's changes or one worker's, also after the team has ended."""

    name = "team.diff"
    guests = "prompting"
    deed = "viewed"

    team: str = ""  # by default the session's latest
    worker: str = ""  # by default the team's branch as a whole


class ViewWorker(Order[Receipt]):
    """Keeps one worker's output coming, in place of any other's."""

    name = "team.view"
    guests = "prompting"
    deed = "viewed"

    worker: str = ""  # a label or an id, here and below; none ends the view


class TellWorker(Order[Receipt]):
    name = "team.tell"
    guests = "prompting"
    deed = "asked"

    worker: str = ""
    text: str


class StopWorkers(Order[Receipt]):
    """Ends workers' turns and empties their queues."""

    name = "team.stop"
    guests = "prompting"
    deed = "stopped"

    worker: str = ""  # by default all of them, and the lead
    team: str = ""  # here and below: refused if this is not the one at work


class ArchiveWorker(Order[Receipt]):
    name = "team.archive"
    guests = "prompting"
    deed = "stopped"

    worker: str = ""


class EndTeam(Order[Receipt]):
    name = "team.end"
    guests = "prompting"
    deed = "stopped"

    team: str = ""


class MergeTeam(Order[Merged]):
    """Merges a team's branch into another, wholly or not at all."""

    name = "team.merge"
    deed = "merged"

    team: str = ""
    branch: str = ""  # for the reply's card; the host goes by `team`
    into: str = ""  # as the button named it
    confirms: str = ""  # the fingerprint of a doubt


class ProposeTeam(Order[Pushed]):
    name = "team.pull_request"
    deed = "pushed"

    team: str = ""
    branch: str = ""  # likewise
    confirms: str = ""


class GuestWorkerStarted(FeatureEvent):
    """Someone other than the owner has started this session, a worker, from a peer."""

    kind: Literal["visitor_arrived"] = "visitor_arrived"
    person: str
    host: str  # its lead's
    role: str


class StopGuestWorker(Order[Receipt]):
    """Stops the peer's worker whose session this is, for good. Its files are still returned."""

    name = "team.evict"
    deed = "stopped"
