"""On every harness, a turn's changes are what its tools did, and its tests are as they ended."""

import sys

import pytest

from host_agent.api.review import Undo
from tests.host_agent.review.repository import Repository
from tests.support.harnesses import agents
from tests.support.model import Hold, Say, Shell, Write
from tests.support.waiting import until

pytestmark = pytest.mark.slow

SUITE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"


async def test_a_turn_tells_its_edits_from_its_commands_and_from_edits_by_hand(rig, model):
    repo = Repository.create(rig.project, {"notes": "old\n", "test_a.py": SUITE})
    repo.commit({"make": "echo 1 > made"})
    tests = Shell(f"{sys.executable} -B -m unittest")
    steps = Write(rig.project / "my file", "theirs\n"), Shell("sh make"), tests
    async with rig.running(mode="full"):
        turn = await rig.prompt(model.script(*steps, hold := Hold(), Say("Done.")))
        await until("the last call", lambda: hold.reached, 90)
        await rig.sees("tool_finished", turn, 3)
        # The look that follows the last result has no event, but is over once git is.
        await until("the look", lambda: not any(p.info["name"] == "git" for p in rig.processes()))
        repo.write({"notes": "by hand\n"})
        hold.release()
        ended = await rig.ended(turn)
        assert {f.path: f.unsure for f in ended.changes.files} == {"my file": False, "made": True}
        assert (ended.tests.passed, ended.tests.trouble, ended.tests.stale) == (1, "", True)
        await rig.order(Undo, confirms=turn, scope="certain")
        assert [rig.read(name) for name in ("my file", "made", "notes")] == [
            None,
            "1\n",
            "by hand\n",
        ]


@pytest.mark.needs("providers")
async def test_a_subagents_edit_is_the_turns(rig, model, agent):
    Repository.create(rig.project, {"notes": "old\n"})
    task = model.script(Write(rig.project / "delegated", "1\n"), Say("Mine."))
    if not (delegating := agents()[agent].delegate(task)):
        delegating = [Write(rig.project / "delegated", "1\n")]  # it has no subagents
    async with rig.running(mode="full"):
        turn = await rig.prompt(model.script(*delegating, hold := Hold(), Say("Done.")))
        await until("both", lambda: hold.reached and rig.read("delegated"), 90)
        await rig.sees("tool_finished", turn)
        hold.release()
        assert [file.path for file in (await rig.ended(turn)).changes.files] == ["delegated"]
