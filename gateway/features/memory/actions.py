"""What the buttons on the cards of `/memory` do."""

from gateway.views.actions import ButtonAction


class ShowPage(ButtonAction, frozen=True):
    kind = "memory_page"

    page: str


class Forget(ButtonAction, frozen=True):
    kind = "memory_forget"

    note: str


class Restore(ButtonAction, frozen=True):
    """Adds a forgotten note again."""

    kind = "memory_restore"

    text: str
