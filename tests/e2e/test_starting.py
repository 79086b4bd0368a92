"""What the command line says when it cannot start."""

import socket

import pytest

pytestmark = pytest.mark.slow


async def test_a_second_process_on_one_data_folder_is_refused(orcalink):
    await orcalink.up()
    (orcalink.folder / "second.toml").write_text((orcalink.folder / "up.toml").read_text())
    for command in ("gateway", "host"):
        orcalink.start("second", command)
        assert await orcalink.exits("second") == 1
    assert orcalink.log("second").count("Another Orcalink is using") == 2


@pytest.mark.parametrize(
    ("command", "tables", "said"),
    [
        (["up"], {"host": {"mdoe": "ask"}}, "it.toml: host.mdoe: is not known. Did you mean mode?"),
        (["host"], {}, "not paired. Send /pair"),
        (["pair", "nonsense"], {}, "invite"),
        (["relay"], {}, "relay.gateways: is required"),
    ],
)
async def test_a_mistake_gets_its_remedy_and_no_traceback(orcalink, command, tables, said):
    orcalink.configure("it", tables)
    orcalink.start("it", *command)
    assert await orcalink.exits("it") == 1
    assert said in orcalink.log("it")


async def test_a_port_in_use_names_its_setting(orcalink):
    with socket.create_server(("127.0.0.1", orcalink.port)):
        orcalink.configure("gateway", orcalink.gateway)
        orcalink.start("gateway")
        assert await orcalink.exits("gateway") == 1
    assert "change gateway.listen" in orcalink.log("gateway")
