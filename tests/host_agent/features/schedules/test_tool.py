import pytest
import tzlocal

from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Hello
from host_agent.api.schedule import ScheduleProposed
from tests.support.agents import claude
from tests.support.model import Call, Say


async def test_a_workstation_offers_its_time_zone(host, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "Asia/Tokyo")
        tzlocal.reload_localzone()
        greeting = await host.invoke(Hello(epoch="first"))
    tzlocal.reload_localzone()
    assert greeting.workstation.timezone == "Asia/Tokyo"


@pytest.mark.slow
async def test_an_agent_is_told_of_a_bad_time_and_proposes_a_good_one(rig, model):
    calls = [
        Call("propose_schedule", {"when": when, "task": "Sum up.", "silent": True})
        for when in ("0 9 30 2 *", "tomorrow", "0 9 * * MON", "Every 1h30m")
    ]
    async with rig.running(harness="claude", harnesses={"claude": claude.table(model, rig.home)}):
        await rig.turn(model.script(*calls, Say("Proposed.")))
    assert "was not understood" in model.heard("result")
    proposed = [ScheduleProposed(**each.model_dump()) for each in rig.events(FeatureEvent)]
    assert [(each.when, each.text, each.silent) for each in proposed] == [
        ('"0 9 * * mon"', "Sum up.", True),
        ("every 1h30m", "Sum up.", True),
    ]
