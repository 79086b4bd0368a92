from pathlib import Path

from host_agent.observers import Observed, Observer
from host_agent.processes import Spawner
from host_agent.settings import HostSettings


class Confinement(Observer):
    def __init__(
        self, settings: HostSettings, spawner: Spawner, folder: Path, observed: Observed
    ) -> None:
        super().__init__(observed)
