"""What the buttons on a job's cards do."""

from typing import Literal

from gateway.views.actions import ButtonAction

Verb = Literal["show", "confirm", "pause", "resume", "run", "delete"]


class ManageJob(ButtonAction, frozen=True):
    kind = "job"

    job: str
    verb: Verb


class ContinueRun(ButtonAction, frozen=True):
    """Makes the fresh session of a run the conversation's own."""

    kind = "cron_continue"
