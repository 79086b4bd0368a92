"""Commands that wait for a killed host, when the owner decides that none is to come."""

import asyncio

import pytest

from tests.host_agent.restarts import killable
from tests.host_agent.rig import Rig
from tests.orcalink.test_backup import Installation
from tests.orcalink.test_service import User
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("how", ["restore", "uninstall"])
async def test_they_end_with_a_restore_and_with_the_service(tmp_path, how):
    rig, user = Rig(tmp_path, mode="full"), User(tmp_path)
    installation, backup = Installation(user.home), tmp_path / "backup.zip"
    installation.data.mkdir()
    (installation.data / "host").symlink_to(rig.data)
    async with killable(rig) as host:
        await rig.prompt("sleep 300")
        await until("the sleeper", rig.sleepers)
        await host.kill()
        assert (await asyncio.to_thread(installation.run, "backup", backup)).exit_code == 0
        assert rig.sleepers()
        if how == "restore":
            assert (await asyncio.to_thread(installation.run, "restore", backup)).exit_code == 0
        else:
            user.units.mkdir(parents=True)
            (user.units / "orcalink-host.service").touch()
            assert (await asyncio.to_thread(user.run, "uninstall", "host"))[0] == 0
        assert not rig.processes()
