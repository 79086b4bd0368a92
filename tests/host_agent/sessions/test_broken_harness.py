import pytest

from host_agent.errors import HostError


async def test_a_broken_package_stops_only_a_host_that_asks_for_it(rig, monkeypatch, caplog):
    (package := rig.root / "stale-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: stale\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[orcalink.harnesses]\nstale = stale:KIND\n")
    (rig.root / "stale.py").write_text("from host_agent import what_was_removed")
    monkeypatch.syspath_prepend(rig.root)
    async with rig.running(mode="full"):
        assert (await rig.turn("echo hi")).answer == "hi\n"
    assert "Cannot load stale:KIND" in caplog.text
    with pytest.raises(HostError, match="remove its package"):
        async with rig.running(harness="stale"):
            pass
