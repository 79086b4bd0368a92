"""What is called the same, or not, at both ends of a visit."""

import hashlib
import platform

# The tools that only ask. The others can wait for a home that is asleep.
ASKING = ("read_lead", "lead_status", "read_lead_history", "read_board")
# Those after which someone may look at the worker's files.
SPEAKING = ("send_to_lead", "send_message")


def system() -> str:
    return f"{platform.system().replace('Darwin', 'macOS')} {platform.machine()}"


def visitor_id(peer: str, worker: str) -> str:
    """Ids are unique in a gateway's whole fleet, and no peer may choose one of ours."""
    return hashlib.sha256(f"{peer} {worker}".encode()).hexdigest()[:16]


def our_turn(session: str, theirs: str) -> str:
    """A turn has a plain id where it began, and at the other end that session's in front."""
    return theirs.partition("~")[2] or f"{session}~{theirs}"
