"""A workstation's own view of its turns: a line as each starts and ends, and how many run."""

import logging

from host_agent.api.events import TurnEnded
from host_agent.harnesses.protocol import Launch
from host_agent.sessions.observers import Observed, Observer

log = logging.getLogger(__name__)


class TurnLog(Observer):
    def __init__(self, running: set[str], observed: Observed) -> None:
        super().__init__(observed)
        self._running = running
        self._turn = observed.turn.id
        self._fields = {"turn": self._turn, "session": observed.turn.session}

    async def equip(self, launch: Launch) -> Launch:
        self._running.add(self._turn)
        log.info("Turn %s started here", self._turn, extra={"fields": self._fields})
        return launch

    async def after(self, ended: TurnEnded) -> TurnEnded:
        self._running.discard(self._turn)
        fields = self._fields | {"outcome": ended.outcome}
        log.info("Turn %s ended here: %s", self._turn, ended.outcome, extra={"fields": fields})
        return ended
