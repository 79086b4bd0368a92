from host_agent.observers import Observed, Observer
from host_agent.store.transaction import Store


class Guard(Observer):
    def __init__(self, store: Store, observed: Observed) -> None:
        super().__init__(observed)
