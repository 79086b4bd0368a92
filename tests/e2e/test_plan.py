"""A plan on a real repository, with the real Claude Code and pytest, run from Telegram."""

import sys

import pytest

from tests.host_agent.features.plans.stage import step
from tests.host_agent.features.review.repository import Repository
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q"
SHOP = {
    "tax.py": "RATE = 0\n",
    "test_tax.py": "import tax\n\ndef test_rate():\n    assert tax.RATE == 20\n",
    "test_tip.py": "def test_tip():\n    import tip\n    assert tip.of(50) == 5\n",
}


def submit(*steps):
    return Call("submit_plan", {"steps": steps}), Say(" ")


async def test_a_plan_is_repaired_rolled_back_replanned_and_merged(orcalink, chat, model):
    repo = Repository.create(orcalink.project, SHOP)
    orcalink.host |= {"mode": "full", "max_mode": "full"}
    await orcalink.up()
    # A prompt plays the script whose words come last in it.
    tax = step("tax", f"{PYTEST} test_tax.py", expected="Taxed")
    tip = step("tip", f"{PYTEST} test_tip.py", "tax", expected="Tipped")
    share = step("share", PYTEST, "tax", expected="Shared")
    model.script_for("Plan this", *submit(tip, tax))
    model.script_for("Expected: Taxed", Shell("echo 'RATE = 2' > tax.py"), Say("Set."))
    model.script_for("test_tax.py:4", Shell("echo 'RATE = 20' > tax.py"), Say("Mended."))
    wrong = "echo 'of = lambda bill: 1' > tip.py; touch junk.txt"
    model.script_for("Expected: Tipped", Shell(wrong), Say("A flat tip."))
    model.script_for("test_tip.py:3", hold := Hold(), Say("I see nothing to mend."))
    model.script_for("only the steps that replace them", *submit(share))
    model.script_for("Expected: Shared", Shell("echo 'of = lambda b: b / 10' > tip.py"), Say("Ok."))

    await chat.say("/plan Add tax and a tip")
    asking = await chat.sees(f"{PYTEST} test_tip.py", button="Allow", seconds=90)
    await chat.tap(asking, "Allow")
    await until("the second step's repair", lambda: hold.reached, 120)
    live = await chat.sees("⏳ 2. Do tip\nRepair 1 of 2", button="Stop")
    assert "✅ 1. Do tax" in live.text

    await orcalink.delivered("up")
    await orcalink.kill("up")
    hold.release()
    orcalink.start("up")
    await chat.tap(await chat.sees("The plan has changed", button="Allow", seconds=90), "Allow")
    final = await chat.sees("The plan is done", button="Merge into main", seconds=90)
    assert "2 of 2 passed · rollbacks: 1" in final.text and orcalink.read("tax.py") == "RATE = 0\n"
    assert "A step was rolled back after 2 repairs: Do tip" in model.heard("user")
    await chat.tap(final, "Diff")
    await chat.sees("+RATE = 20")
    await chat.tap(final, "Merge into main")
    await chat.sees("into main")
    assert repo.git("log", "--format=%s") == "Do share\nDo tax\nWork"
    assert repo.git("ls-files").split() == sorted([*SHOP, "tip.py"])
    assert orcalink.read("tip.py") == "of = lambda b: b / 10\n"
