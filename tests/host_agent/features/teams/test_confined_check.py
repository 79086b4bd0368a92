"""A confined team's check runs what its workers wrote, so it needs a sandbox or a person's yes."""

import asyncio

import pytest

from host_agent.api.events import ApprovalAsked
from host_agent.harnesses.protocol import SandboxNeeds
from tests.host_agent.features.teams.puppets import Refused
from tests.support.programs import program

pytestmark = pytest.mark.slow


def confined(crew):
    shop = {"path": str(crew.rig.project), "check": "sh check.sh"}
    return crew.rig.running(mode="confined", projects={"shop": shop})


async def test_in_the_sandbox_it_runs_unasked(resting):
    program("bwrap", "bubblewrap")
    resting.puppets.sandbox_needs = lambda launch: SandboxNeeds()
    async with confined(resting) as rig:
        lead = await resting.lead("a")
        await resting.finish("a", {"check.sh": f"touch {rig.project}/escaped; git status"})
        assert "Merged" in await lead.call("merge_worker", worker_id="a")
    assert rig.read("escaped") is None


async def test_without_one_it_asks(resting):
    async with confined(resting) as rig:
        lead = await resting.lead("a")
        await resting.finish("a", {"check.sh": f"touch {rig.project}/escaped"})
        merging = asyncio.create_task(lead.call("merge_worker", worker_id="a"))
        asked = await rig.sees(ApprovalAsked)
        assert asked.action.detail == "sh check.sh"
        await rig.decide(asked, "deny")
        with pytest.raises(Refused, match="Not merged"):
            await merging
        assert rig.read("escaped") is None

        merging = asyncio.create_task(lead.call("merge_worker", worker_id="a"))
        await rig.decide(await rig.sees(ApprovalAsked, count=2), "allow")
        assert "Merged" in await merging
