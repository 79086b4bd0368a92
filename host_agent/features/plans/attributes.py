"""What plans keep on a session."""

from host_agent.store.sessions import Attribute

PLAN = Attribute("plan", str, "")  # that it is drafting, or was made for
