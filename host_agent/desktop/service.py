from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from host_agent.invokes import InvokeTable
from host_agent.orca.tools import AnyTool
from host_agent.processes import Spawner
from host_agent.settings import HostSettings
from host_agent.store.transaction import Store
from relay.files import Blobs


class Desktop:
    tools: Sequence[AnyTool] = ()

    def serve(self, table: InvokeTable) -> None:
        pass


@asynccontextmanager
async def open_desktop(
    settings: HostSettings, owner: str, store: Store, blobs: Blobs, spawner: Spawner
) -> AsyncIterator[Desktop]:
    yield Desktop()
