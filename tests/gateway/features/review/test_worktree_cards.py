"""The cards that merge a worktree say where to, ask when in doubt, and know when they are done."""

from host_agent.api import worktree
from host_agent.api.events import SessionChanged
from host_agent.api.invokes import Prompt
from host_agent.api.values import Changes, FileChange, Setup
from tests.support.waiting import until

CHANGES = Changes(files=(FileChange(path="a.py", added=1, removed=0),))


async def test_merge_names_its_target_asks_about_a_hook_and_then_goes_away(chat, host):
    await chat.say("/project shop @fix")
    await chat.say("Fix the login")
    prompt = await host.gets(Prompt)
    setup = Setup(project="shop", harness="claude", branch="fix", target="main")
    await host.write(prompt, SessionChanged(setup=setup, folder="/w"))
    await host.answer(prompt, "Fixed.", changes=CHANGES)

    doubt = worktree.Confirmation(into="main", hooks=(".husky/pre-commit",), fingerprint="f")
    host.replies[worktree.Merge] = worktree.Merged(unconfirmed=doubt)
    await chat.press(await chat.sees("Fixed."), "Merge into main")
    asking = await chat.sees(".husky/pre-commit")
    host.replies[worktree.Merge] = worktree.Merged(into="main", changes=CHANGES, left_out=(".env",))
    await chat.press(asking, "Merge into main")

    assert ".env" in (await chat.sees("Merged fix into main")).text
    asked = [(order.into, order.confirms) for order in host.got(worktree.Merge)]
    assert asked == [("main", ""), ("main", "f")]
    await until(
        "no card to offer Merge",
        lambda: not any("Merge into main" in each.buttons for each in chat.shown.values()),
    )
    assert "Diff" in (await chat.sees("Fixed.")).buttons
