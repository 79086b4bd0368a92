"""Fetching a project's files."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import File, Setup


class Fetched(Receipt):
    """A file, or else a page of a folder."""

    path: str = ""  # from the project's root, with symlinks resolved
    file: File | None = None
    names: tuple[str, ...] = ()  # a folder's ends in a slash
    more: int = 0
    secret: bool = False  # it is a file that is sent only once that is confirmed
    matches: tuple[str, ...] = ()  # no path is spelled so, and these differ only in case or form


class FetchPath(Order[Fetched]):
    name = "file.fetch"
    guests = "prompting"
    deed = "viewed"

    path: str
    skip: int = 0  # of a folder's names
    confirmed: bool = False  # the person was told who will see this file
    setup: Setup = Setup()  # as in `Prompt`
