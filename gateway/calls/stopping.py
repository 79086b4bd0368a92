"""How a feature that works outside a session's own turns takes part in `/stop`."""

from collections.abc import Callable
from dataclasses import dataclass

from gateway.calls import Call
from gateway.calls.declarations import declared
from gateway.model import Session
from gateway.people import access


@dataclass(frozen=True)
class OnStop:
    """Stops what a feature has running for a session, and says whether there was anything."""

    run: Callable[[Call, Session], bool]


def on_stop(run: Callable[[Call, Session], bool]) -> OnStop:
    return OnStop(run)


def stop_features(call: Call) -> bool:
    """Whether any of them had something running."""
    session = call.session_here()
    if not (session and access.may(call.tx, call.person, call.place, session, "prompt")):
        return False
    stopped = [hook.run(call, session) for hook in declared(OnStop)]
    return any(stopped)
