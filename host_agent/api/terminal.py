"""Ending the terminals that an agent has left running. `SessionChanged` names them."""

from host_agent.api.invokes import Order, Receipt


class StopTerminals(Order[Receipt]):
    """All of the session's, with all that they started."""

    name = "terminals.stop"
    guests = "prompting"
    deed = "stopped"
