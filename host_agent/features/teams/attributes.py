"""What teams keep on a session, and what follows from that for the core."""

from host_agent.api.values import Mode
from host_agent.store.sessions import Attribute, SessionRecord

TEAM = Attribute("team", str, "")  # the latest that it leads or works in
RUNS_ON = Attribute("runs_on", str, "")  # the peer that runs its turns, which are only queued here
LED_FROM = Attribute("led_from", str, "")  # the peer that has its parent
DELEGATING = Attribute("delegating", bool, False)  # it leads an active team


def runs_on_a_peer(session: SessionRecord) -> bool:
    return bool(RUNS_ON.of(session))


def cap_on_changes(session: SessionRecord) -> Mode:
    """Workers do a lead's work, so any change of its own is asked about."""
    return "ask" if DELEGATING.of(session) else "full"
