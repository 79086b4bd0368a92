"""The cards that merge a worktree say where to, ask when in doubt, and know when they are done."""

from host_agent.api import worktree
from host_agent.api.events import FeatureEvent, SessionChanged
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

    question = worktree.Confirmation(into="main", hooks=(".husky/pre-commit",), fingerprint="f")
    host.replies[worktree.Merge] = worktree.Merged(unconfirmed=question)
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


async def result(chat, host, text, count=1):
    """The card that ends a turn in a worktree."""
    await chat.say(text)
    await until("the prompt", lambda: len(host.got(Prompt)) == count)
    prompt = host.got(Prompt)[-1]
    setup = Setup(project="shop", harness="claude", branch="fix", target="main")
    await host.write(prompt, SessionChanged(setup=setup, folder="/w"))
    await host.answer(prompt, f"Did {text}", changes=CHANGES)
    return prompt, await chat.sees(f"Did {text}")


async def test_merge_on_an_older_result_asks_about_the_later_turns(chat, host):
    _, older = await result(chat, host, "one")
    later, _ = await result(chat, host, "two", 2)
    question = worktree.Confirmation(into="main", later=("b.py",))
    host.replies[worktree.Merge] = worktree.Merged(unconfirmed=question)
    await chat.press(older, "Merge into main")
    asking = await chat.sees("Later turns changed")
    host.replies[worktree.Merge] = worktree.Merged(into="main", changes=CHANGES)
    await chat.press(asking, "Merge into main")
    await chat.sees("Merged fix into main")
    assert [order.later_turns for order in host.got(worktree.Merge)] == [(later.key,), ()]


async def test_files_that_only_look_private_are_included_by_name(chat, host):
    _, card = await result(chat, host, "one")
    offer = worktree.Confirmation(into="main", private=("en/auth.json", "zh/auth.json", ".npmrc"))
    host.replies[worktree.Merge] = worktree.Merged(into="main", changes=CHANGES, offer=offer)
    await chat.press(card, "Merge into main")
    asking = await chat.sees("names suggest credentials")
    assert list(asking.buttons) == ["Include .npmrc", "Include auth.json"]
    await chat.press(asking, "Include auth.json")
    await until("the second merge", lambda: len(host.got(worktree.Merge)) == 2)
    assert [order.include for order in host.got(worktree.Merge)] == ["", "auth.json"]


async def test_a_merge_made_elsewhere_takes_merge_off_the_card(chat, host):
    prompt, _ = await result(chat, host, "one")
    await host.write(prompt, FeatureEvent(**worktree.MergedElsewhere(into="main").model_dump()))
    assert list((await chat.sees("has been merged into main")).buttons) == [
        "Diff",
        "Undo",
        "Discard",
    ]


async def test_a_commit_message_can_be_given(chat, host):
    await result(chat, host, "one")
    host.replies[worktree.SetMessage] = worktree.MessageSet(branch="fix")
    await chat.say("/message fix: round the totals")
    await chat.sees("fix will be committed with that message")
    assert host.got(worktree.SetMessage)[0].message == "fix: round the totals"
