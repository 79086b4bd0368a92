"""A turn's circuit breaker: healthy, steered, constrained or stopped. Pure."""

from enum import IntEnum

GRACE = 6  # tool results after a step, in which the agent can change course
FORGIVEN_AFTER = 50  # untroubled results


class Level(IntEnum):
    HEALTHY = 0
    STEERED = 1
    CONSTRAINED = 2
    STOPPED = 3


class Breaker:
    """A turn's level. Each input returns the level that it has just risen to, if it has."""

    def __init__(self) -> None:
        self.level = Level.HEALTHY
        self._since_step = 0
        self._since_trouble = 0

    def trouble(self) -> Level | None:
        """Counts a tool result that is part of a loop or a streak of failures."""
        self._since_step += 1
        self._since_trouble = 0
        if self.level != Level.HEALTHY and self._since_step < GRACE:
            return None
        return self.reach(Level(min(self.level + 1, Level.STOPPED)))

    def calm(self) -> None:
        """Counts any other result. A warning wears off, but a constraint lasts for the turn."""
        self._since_step += 1
        self._since_trouble += 1
        if self.level == Level.STEERED and self._since_trouble >= FORGIVEN_AFTER:
            self.level = Level.HEALTHY

    def reach(self, level: Level) -> Level | None:
        if level <= self.level:
            return None
        self.level, self._since_step = level, 0
        return level
