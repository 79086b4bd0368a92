"""On every harness, a turn's changes are what its tools did, and its tests are as they ended."""

import sys

import pytest

from host_agent.api.events import ToolFinished
from host_agent.api.review import Undo
from tests.host_agent.features.review.repository import Repository
from tests.support.model import Hold, Say, Shell, Write
from tests.support.waiting import until

pytestmark = pytest.mark.slow

SUITE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"


async def test_a_turn_tells_its_edits_from_its_commands_and_from_edits_by_hand(rig, model):
    repo = Repository.create(rig.project, {"notes": "old\n", "test_a.py": SUITE})
    repo.commit({"make": "echo 1 > made"})
    tests = Shell(f"{sys.executable} -B -m unittest")
    steps = Shell("sh make"), tests, Write(rig.project / "my file", "theirs\n")
    async with rig.running(mode="full"):
        turn = await rig.prompt(model.script(*steps, hold := Hold(), Say("Done.")))
        await until("the last call", lambda: hold.reached, 90)
        await rig.sees(ToolFinished, turn, 3)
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
