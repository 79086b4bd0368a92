"""How limits plug into the gateway."""

from gateway.features import Feature
from gateway.features.limits import commands, notices
from gateway.model import Turn
from gateway.store.hooks import Hooks
from gateway.store.transaction import Tx


class LimitHooks(Hooks):
    def wait_changed(self, tx: Tx, before: Turn, after: Turn) -> None:
        notices.update(tx, before, after)


FEATURE = Feature([commands], LimitHooks())
