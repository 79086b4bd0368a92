"""What the buttons on a plan's cards do."""

from gateway.views.actions import ButtonAction


class Draft(ButtonAction, frozen=True):
    kind = "plan_goal"

    goal: str


class Stop(ButtonAction, frozen=True):
    kind = "plan_stop"

    plan: str


class Continue(ButtonAction, frozen=True):
    kind = "plan_continue"

    plan: str
    pause: int
    budget: str = ""  # to raise first
    ceiling: str = ""


class Revise(ButtonAction, frozen=True):
    kind = "plan_revise"

    plan: str


class SendBack(ButtonAction, frozen=True):
    """Revises a plan that waits for Allow."""

    kind = "plan_revise_request"

    request: str


class End(ButtonAction, frozen=True):
    kind = "plan_end"

    plan: str
