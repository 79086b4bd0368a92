"""Continuing a conversation that began in a terminal."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import Setup, Wire


class Past(Wire):
    project: str
    harness: str
    id: str
    title: str
    seconds_ago: float


class PastList(Receipt):
    conversations: tuple[Past, ...] = ()


class ListPast(Order[PastList]):
    """The latest of every harness in every project, less those that are sessions already."""

    name = "past.list"
    deed = "viewed"


class Attached(Receipt):
    title: str = ""
    forked: bool = False  # it may still be open elsewhere, so the session goes on in a copy


class Attach(Order[Attached]):
    """Creates the session, as the continuation of that conversation."""

    name = "past.attach"
    deed = "attached"

    setup: Setup
    conversation: str
