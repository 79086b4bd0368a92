"""Reviewing the real Claude Code's work from Telegram."""

import sys

import pytest

from tests.host_agent.features.review.repository import Repository
from tests.support.model import Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow

SUITE = """
import unittest, price

class Price(unittest.TestCase):
    def test_total(self):
        self.assertEqual(price.TOTAL, 2)
"""


async def test_work_is_reviewed_undone_and_merged(orcalink, chat, model):
    files = {"price.py": "TOTAL = 1\n", "test_price.py": SUITE}
    repo = Repository.create(orcalink.project, files)
    orcalink.host |= {"mode": "full", "max_mode": "full"}
    await orcalink.up()
    fix = Shell("echo 'TOTAL = 2' > price.py")
    await chat.say(model.script(fix, Shell(f"{sys.executable} -B -m unittest"), Say("Fixed.")))
    result = await chat.sees("Fixed.", button="Diff", seconds=60)
    assert "price.py +1 −1" in result.text and "1 passed" in result.text

    await chat.tap(result, "Diff")
    await chat.sees("-TOTAL = 1\n+TOTAL = 2")
    [patch] = await until("the patch", lambda: [f for shown in chat.shown for f in shown.files])
    assert patch.name == "changes.patch" and b"+++ b/price.py" in patch.data
    await chat.say("/undo")
    await chat.sees("Undone")
    assert orcalink.read("price.py") == "TOTAL = 1\n"

    await chat.say(model.script(hold := Hold(), Say("Understood.")))
    await until("the agent to go on", lambda: hold.reached)
    assert 'They include: ["price.py"]' in model.heard("user")
    await chat.say(model.script(fix, Say("Apart.")), group=chat.group, thread=chat.thread)
    await chat.sees("works on a copy")
    apart = await chat.sees("Apart.", button="Merge into main", seconds=60)
    assert "shop @orcalink/" in apart.text and orcalink.read("price.py") == "TOTAL = 1\n"
    hold.release()
    await chat.sees("Understood.")
    await until("both turns to end", lambda: not chat.showing(button="Stop"))

    await chat.tap(apart, "Merge into main")
    await chat.tap(await chat.sees("Merged", button="Remove worktree"), "Remove worktree")
    await chat.tap(await chat.sees("Nothing that was made there"), "Discard for good")
    await chat.sees("Discarded")
    assert orcalink.read("price.py") == "TOTAL = 2\n"
    assert repo.worktrees() == [] and repo.git("branch") == "* main"
