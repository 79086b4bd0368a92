"""An agent's background work waits for the checkout as a prompt does. On the real Claude Code."""

import pytest

from host_agent.api.events import Noticed
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.rig import Rig
from tests.support.agents.claude import table as claude
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_background_subagent_writes_only_once_the_checkout_is_free(tmp_path, model):
    harnesses = {"claude": claude(model, tmp_path / "home")}
    rig = Rig(tmp_path, harness="claude", mode="full", harnesses=harnesses)
    Repository.create(rig.project, {"a": "1"})
    task = model.script(hold := Hold(), Shell("echo subagent >> order"), Say("Written."))
    subagent = Call("Agent", {"description": "task", "prompt": task, "run_in_background": True})
    async with rig.running():
        await rig.turn(model.script(subagent, Say("Sent.")))
        other = "touch started; until [ -e go ]; do sleep 0.05; done; echo other >> order"
        await rig.prompt(other, session="other", shell=True)
        await until("the other turn", (rig.project / "started").exists)
        hold.release()
        assert (await rig.sees(Noticed)).problem.code == "checkout_busy"
        (rig.project / "go").touch()
        await until("both", lambda: len((rig.read("order") or "").split()) == 2)
    assert rig.read("order") == "other\nsubagent\n"
