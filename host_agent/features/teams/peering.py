"""What the two hosts of a remote worker agree on."""

import hashlib
import platform

# The tools that only ask. The others can wait for a lead's host that is asleep.
READING = ("read_lead", "lead_status", "read_lead_history", "read_board")
# Those after which someone may look at the worker's files.
REPORTING = ("send_to_lead", "send_message")


def system() -> str:
    return f"{platform.system().replace('Darwin', 'macOS')} {platform.machine()}"


def guest_id(peer: str, worker: str) -> str:
    """A guest worker's id here. It is derived, so that no peer can choose one of ours."""
    return hashlib.sha256(f"{peer} {worker}".encode()).hexdigest()[:16]


def our_turn(session: str, theirs: str) -> str:
    """A turn's id here: plain where it began, and after the session's id on the other host."""
    return theirs.partition("~")[2] or f"{session}~{theirs}"
