"""How interruptions plug into the gateway."""

from gateway.features import Feature
from gateway.features.interruptions import resuming
from gateway.model import Turn
from gateway.store.hooks import Hooks
from gateway.store.transaction import Tx
from host_agent.api.events import TurnEnded


class InterruptionHooks(Hooks):
    def turn_ended(self, tx: Tx, turn: Turn, ended: TurnEnded) -> None:
        if ended.outcome == "interrupted" and not (ended.problem or ended.silent):
            resuming.gather(tx, turn)


FEATURE = Feature([resuming], InterruptionHooks())
