"""How much of each login's limits is used, as its harness last said."""

from host_agent.api.limits import AgentLimits, LimitNearlyUsed, LimitWindow
from host_agent.features.limits import holds
from host_agent.features.limits.tables import Reading, readings
from host_agent.store import turns
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord

NEARLY_USED = 0.9


def note(
    tx: Transaction, turn: TurnRecord, harness: str, windows: tuple[LimitWindow, ...], now: float
) -> None:
    known = {(each.minutes, each.label): each for each in _current(readings.get(tx, harness), now)}
    for window in windows:
        before = known.get(name := (window.minutes, window.label))
        known[name] = window
        # One that is used up gets a card of its own.
        if NEARLY_USED <= window.used < 1 and not (before and before.used >= NEARLY_USED):
            turns.note(tx, turn, LimitNearlyUsed(agent=harness, window=window))
    readings.save(tx, Reading(harness, tuple(known[name] for name in sorted(known)), now))


def report(tx: Transaction, now: float) -> tuple[AgentLimits, ...]:
    found = {
        each.id: AgentLimits(agent=each.id, windows=windows, read_at=each.at)
        for each in readings.find(tx)
        if (windows := _current(each, now))
    }
    for hold in holds.in_force(tx, now):
        limits = found.get(hold.harness) or AgentLimits(agent=hold.harness)
        reached = {"reached": True, "lifts_at": hold.wait.lifts_at}
        found[hold.harness] = limits.model_copy(update=reached)
    return tuple(found.values())


def _current(reading: Reading | None, now: float) -> tuple[LimitWindow, ...]:
    """Without the windows that have begun anew since."""
    windows = reading.windows if reading else ()
    return tuple(each for each in windows if each.resets_at is None or each.resets_at > now)
