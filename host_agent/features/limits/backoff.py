"""Whether a turn that its provider refused waits, and until when. Pure."""

from host_agent.api.events import Wait
from host_agent.api.values import Problem
from host_agent.features.limits.settings import WithLimits
from host_agent.features.limits.tables import Waiting

LIMIT = "quota"
OUTAGES = ("provider_fault", "model_unreachable")

# In seconds. The last pause of each kind repeats.
OUTAGE_PAUSES: tuple[float, ...] = (10, 30, 60, 120, 300)
LIMIT_PAUSES: tuple[float, ...] = (30, 120, 300, 600, 1200, 1800)
MOST_TRIES = 8 * 48  # at a limit whose end is unknown: eight days, to outlast a weekly one
CLOCK_SLACK = 2.0  # past the time that the provider names
SAME_TIME = 300  # "in about 40 minutes" names another second whenever it is said


def wait_after(
    settings: WithLimits,
    waiting: Waiting,
    problem: Problem,
    lifts_at: float | None,
    held: Wait | None,
    now: float,
) -> Wait | None:
    """None if the turn fails. `waiting` counts this try, and `held` is the login's last limit."""
    wait = Wait(agent=waiting.harness, problem=problem, until=now, tries=waiting.tries)
    if problem.code in OUTAGES:
        patience = settings.outage_minutes * 60
        if (left := patience - waiting.waited) <= 0:
            return None
        until = now + min(left, _pause(OUTAGE_PAUSES, waiting.tries))
        return wait.model_copy(update={"until": until, "patience": patience})
    if problem.code != LIMIT or not settings.wait_for_limits:
        return None
    known = held.lifts_at if held and held.lifts_at and held.lifts_at > now else None
    if said := lifts_at if lifts_at and lifts_at > now else known:
        told = known if known and abs(said - known) < SAME_TIME else said
        times = {"until": said + CLOCK_SLACK, "lifts_at": told}
        return wait.model_copy(update={"at_limit": True, **times})
    if waiting.tries > MOST_TRIES:
        return None
    # A limit for each minute has passed by the second try, and is worth no notification.
    at_limit = waiting.tries > 1 or bool(held and not held.lifts_at)
    until = now + _pause(LIMIT_PAUSES, waiting.tries)
    return wait.model_copy(update={"at_limit": at_limit, "until": until})


def _pause(pauses: tuple[float, ...], tries: int) -> float:
    return pauses[min(tries, len(pauses)) - 1]
