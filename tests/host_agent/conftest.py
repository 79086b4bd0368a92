from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.host_agent.rig import Rig
from tests.support.model import scripted_model
from tests.support.programs import program


@pytest.fixture
async def model():
    async with scripted_model() as model:
        yield model


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


@pytest.fixture
async def host(rig):
    async with rig.running():
        yield rig


@pytest.fixture
def sandbox_root():
    """Not under /tmp, which the sandbox replaces: that would hide things by itself."""
    program("bwrap", "bubblewrap")
    with TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()
