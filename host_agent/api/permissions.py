"""The rules that hold in a session, as `/permissions` lists and removes them."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import Setup


class RuleList(Receipt):
    # What Always has granted.
    project: tuple[str, ...] = ()
    session: tuple[str, ...] = ()  # with those of the sessions that work for it
    # What the settings file says.
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    approvals: tuple[str, ...] = ()


class ListRules(Order[RuleList]):
    name = "rules.list"
    guests = "prompting"

    setup: Setup = Setup()  # as in `Prompt`


class RemoveRules(Order[Receipt]):
    """Takes back what Always granted. Only the owner can do so for the project."""

    name = "rules.remove"
    keeps = True
    only_ends = True
    guests = "prompting"
    deed = "configured"

    setup: Setup = Setup()  # as in `Prompt`
    rule: str | None  # as it is listed or as a phone types it; None is all of them
