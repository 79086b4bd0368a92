from host_agent.invokes import InvokeTable
from host_agent.observers import Observed, Observer
from host_agent.spending.settings import Budgets
from host_agent.store.transaction import Store
from relay.files import Blobs


class Spending:
    def __init__(self, store: Store, budgets: Budgets, blobs: Blobs) -> None:
        pass

    def observe(self, observed: Observed) -> Observer:
        return Observer(observed)

    def serve(self, table: InvokeTable) -> None:
        pass
