"""Whose word it takes for two workstations to link."""

import pytest
from pydantic import ValidationError

from host_agent.api.mesh import Contact, Introduce
from host_agent.features.mesh.peers import Peers
from host_agent.features.mesh.settings import PeerSettings
from host_agent.settings import HostSettings
from relay.errors import ErrorCode
from relay.identity import Identity
from relay.transfer import READ
from tests.host_agent.rig import Rig
from tests.relay.rig import fails
from tests.support.mesh import wires


async def test_the_file_decides_whatever_the_gateway_introduces(tmp_path):
    def contact(name, owner):
        certificate = Identity.load_or_create(tmp_path / f"{owner}-{name}").peer.certificate
        return Contact(name=name, owner=owner, certificate=certificate, online=False)

    peers = Peers({"gpu": PeerSettings(), "mac": PeerSettings(owner=" Bob")}, "Ada")
    every = [contact(name, owner) for name in ("gpu", "mac", "pc") for owner in ("Ada", "bob")]
    await peers.introduce(Introduce(contacts=every))
    assert {(each.name, each.owner) for each in peers.known()} == {("gpu", "Ada"), ("mac", "bob")}


async def test_a_peer_gets_none_of_the_gateways_invokes_and_no_files_without_a_project(tmp_path):
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    async with (
        Rig(tmp_path / "a", peers={"gpu": {}}).running() as laptop,
        Rig(tmp_path / "b", peers={"laptop": {}}).running() as gpu,
        wires(tmp_path) as network,
    ):
        await network.plug("laptop", laptop.host)
        await network.plug("gpu", gpu.host)
        await network.linked("laptop", "gpu")
        (link,) = laptop.host.mesh.links.values()
        for name in gpu.host.handlers:
            with fails(ErrorCode.NOT_ALLOWED):
                await link.invoke(name, bytes(40) if name == READ else b"{}")


@pytest.mark.parametrize("grant", [{"services": "olama"}, {"projects": "shp"}])
def test_a_grant_of_something_that_is_not_there_is_refused(grant):
    with pytest.raises(ValidationError, match="peer gpu is given"):
        HostSettings.model_validate({"peers": {"GPU": grant}})
