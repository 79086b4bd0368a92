"""Sharing a project."""

from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import Share


class SetShare(Order[Receipt]):
    """Replaces what that person or chat had on that project. With no rights, it ends the share."""

    name = "share.set"
    keeps = True
    deed = "shared"

    share: Share
