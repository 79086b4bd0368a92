from pathlib import Path

from host_agent.invokes import InvokeTable
from host_agent.observers import Observed, Observer
from host_agent.processes import Spawner
from host_agent.store.transaction import Store
from host_agent.workstation import Offer
from relay.files import Blobs


class Review:
    def __init__(
        self, store: Store, offer: Offer, spawner: Spawner, blobs: Blobs, folder: Path
    ) -> None:
        pass

    def observe(self, observed: Observed) -> Observer:
        return Observer(observed)

    def serve(self, table: InvokeTable) -> None:
        pass
