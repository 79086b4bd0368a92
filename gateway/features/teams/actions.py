"""What the buttons on a team's cards do."""

from gateway.views.actions import ButtonAction


class SetGoal(ButtonAction, frozen=True):
    kind = "team_goal"

    goal: str


class OnTeam(ButtonAction, frozen=True):
    team: str


class ReplaceGoal(OnTeam, frozen=True):
    kind = "team_new_goal"

    goal: str


class StopAll(OnTeam, frozen=True):
    kind = "team_stop_all"


class Finish(OnTeam, frozen=True):
    kind = "team_end"


class ShowDiff(OnTeam, frozen=True):
    kind = "team_diff"

    worker: str = ""  # by default the team's branch as a whole


class Merge(OnTeam, frozen=True):
    kind = "team_merge"

    branch: str
    into: str = ""
    confirms: str = ""


class Propose(OnTeam, frozen=True):
    kind = "team_propose"

    branch: str
    confirms: str = ""


class OnWorker(ButtonAction, frozen=True):
    worker: str = ""


class View(OnWorker, frozen=True):
    kind = "team_view"


class CloseView(OnWorker, frozen=True):
    kind = "team_close"


class Tell(OnWorker, frozen=True):
    kind = "team_tell"


class Stop(OnWorker, frozen=True):
    kind = "team_stop"


class Archive(OnWorker, frozen=True):
    kind = "team_archive"


class StopGuest(ButtonAction, frozen=True):
    """Acts on the card's session, which is the guest worker."""

    kind = "team_evict"
