"""What a real harness's subagent edits is the turn's work."""

import json

import pytest

from tests.host_agent.features.review.repository import Repository
from tests.host_agent.rig import Rig
from tests.support.harnesses import agents
from tests.support.model import Call, Say, Shell, Write

pytestmark = pytest.mark.slow

# A subagent may work in the background, so this keeps the turn open until it has written.
WAITS = Shell("for n in $(seq 200); do test -e delegated && break; sleep 0.1; done")


async def changes_of(name, tmp_path, model, steps, /, **setup):
    table = agents()[name].table(model, tmp_path / "home")
    rig = Rig(tmp_path, harness=name, harnesses={name: table}, mode="full")
    Repository.create(rig.project, {"notes": "old\n"})
    async with rig.running():
        await rig.configure(**setup)
        ended = await rig.turn(model.script(*steps, Say("Done.")))
    return [(file.path, file.unsure) for file in ended.changes.files]


async def test_the_edit_of_claude_codes_subagent_is_the_turns(tmp_path, model):
    task = model.script(Write(tmp_path / "shop/delegated", "1\n"), Say("Mine."))
    steps = *agents()["claude"].delegate(task), WAITS
    assert await changes_of("claude", tmp_path, model, steps) == [("delegated", False)]


async def test_the_patch_of_codexs_subagent_is_the_turns(tmp_path, model):
    patch = json.dumps("*** Begin Patch\n*** Add File: delegated\n+1\n*** End Patch")
    task = model.script(Call("exec", f"await tools.apply_patch({patch})"), Say("Mine."))
    spawn = Call("spawn_agent", {"task_name": "one", "message": task, "fork_turns": "none"})
    waits = Call("exec", f"await tools.exec_command({json.dumps({'cmd': WAITS.command})})")
    changes = await changes_of("codex", tmp_path, model, (spawn, waits), model="gpt-6.1-sol")
    assert changes == [("delegated", False)]
