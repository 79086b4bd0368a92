"""Starts an agent under the restrictions that its calls to the gate cannot carry."""

import asyncio
from dataclasses import replace

from host_agent.api.values import Action
from host_agent.harnesses.protocol import Launch
from host_agent.harnesses.restrictions import own_rules_of
from host_agent.sessions.gate import Gate
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.transaction import Store
from host_agent.workstation.offer import Offer


class Restrictions(Observer):
    """A launch that differs replaces the warm agent, so a change counts from the next turn."""

    def __init__(self, store: Store, offer: Offer, observed: Observed) -> None:
        super().__init__(observed)
        self._gate = Gate(store, offer, observed.turn, observed.session.project)

    async def equip(self, launch: Launch) -> Launch:
        harness = self.observed.harness
        own = await asyncio.to_thread(own_rules_of, harness, launch.folder)
        self._gate.launched(launch)
        withheld = [
            tool
            for tool in harness.capabilities.hosted_tools
            if not await self._gate.allows_unasked(Action(kind="tool", tool=tool))
        ]
        return replace(launch, own_rules=own.stamp, withheld=tuple(withheld))
