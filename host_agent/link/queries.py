"""The invokes that ask the host something."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from host_agent.api.invokes import Greeting, Hello, ListModels, Models
from host_agent.api.values import Model
from host_agent.harnesses.protocol import Harness
from host_agent.store import epochs, journal, requests, sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.offer import Offer
from host_agent.workstation.rights import Rights

ModelSource = Callable[[Harness], Awaitable[Sequence[Model]]]  # besides the harness's own


def hello(rights: Rights, tx: Transaction, invoke: Hello) -> Greeting:
    if epochs.meet_gateway(tx, invoke.epoch):
        requests.void(tx)
    return Greeting(
        epoch=epochs.own(tx),
        workstation=rights.described(tx),
        unfinished=tuple(turn.id for turn in turns.unfinished(tx)),
        newest=journal.newest(tx),
    )


async def list_models(
    store: Store,
    offer: Offer,
    sources: Sequence[ModelSource],
    lock: asyncio.Lock,
    order: ListModels,
) -> Models:
    """One at a time, since a harness may start a process to answer."""
    known = await store.run(sessions.find, order.session)
    session = known or offer.new_session(order.session, order.setup)
    offer.check_folder(session)
    harness = offer.harness(session.harness)
    more = [model for source in sources for model in await source(harness)]
    async with lock:
        return Models(models=(*more, *await harness.models(session.folder)))
