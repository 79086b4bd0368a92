"""What the host tells a session's sandbox and its gate: the project's rules, and the snapshot."""

import pytest

from host_agent.features.review.history import snapshots
from tests.host_agent.features.review.repository import Repository

pytestmark = pytest.mark.slow


async def test_a_script_cannot_read_what_a_rule_asks_about_but_an_approved_command_can(rig):
    repo = Repository.create(rig.project, {"build.sh": "cat hr/pay.csv"})
    repo.write({"hr/pay.csv": "Ada,100\n"})
    async with rig.running(projects={"shop": {"path": str(rig.project), "ask": ["read hr/"]}}):
        assert "No such file" in (await rig.turn("sh build.sh")).answer
        turn = await rig.prompt("cat hr/pay.csv")
        await rig.decide(await rig.asked(turn), "allow")
        assert (await rig.ended(turn)).answer == "Ada,100\n"


async def test_a_turn_too_large_for_a_snapshot_asks_before_it_deletes(rig, monkeypatch):
    repo = Repository.create(rig.project, {"app.py": ""})
    repo.write(dict.fromkeys("abcd", "draft"))
    async with rig.running():
        await rig.turn("rm a")
        monkeypatch.setattr(snapshots, "MOST_FILES", 1)
        [reason] = (await rig.asked(await rig.prompt("rm b"))).reasons
    assert (reason.code, rig.read("a"), rig.read("b")) == ("asks_deletes", None, "draft")
