import sys

import pytest

from tests.host_agent.rig import Rig
from tests.support.harnesses import agents
from tests.support.model import Call, Say

pytestmark = pytest.mark.slow


async def test_an_agent_returns_to_its_repl_and_each_call_asks_once(tmp_path, model):
    table = agents()["claude"].table(model, tmp_path / "home")
    rig = Rig(tmp_path, harness="claude", harnesses={"claude": table})
    repl = {"name": "py", "until": ">>> ", "wait_seconds": 60}
    async with rig.running():
        for call in (
            Call("terminal_start", repl | {"command": f"{sys.executable} -q"}),
            Call("terminal_send", repl | {"text": "111 * 1001"}),
        ):
            turn = await rig.prompt(model.script(call, Say("Done.")))
            await rig.decide(await rig.asked(turn), "allow")
            assert (await rig.ended(turn)).answer == "Done."
        assert "111111" in model.heard("result")
    assert not rig.processes()
