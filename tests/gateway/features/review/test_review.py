"""The cards of review, and the orders behind their buttons."""

import pytest

from cards.tree import Code, Span
from host_agent.api import review, worktree
from host_agent.api.events import SessionChanged
from host_agent.api.invokes import Prompt
from host_agent.api.values import Changes, FileChange, Problem, Setup, Tally

FILES = FileChange(path="*a*.py", added=3, removed=1), FileChange(path="logo.png")
CHANGES = Changes(files=FILES, more=7)


async def finish(chat, host, **ending):
    await chat.say("Fix the login")
    prompt = await host.gets(Prompt)
    await host.answer(prompt, "Fixed.", **ending)
    return prompt, await chat.sees("Fixed.")


async def test_the_result_lists_files_and_tests_and_its_button_asks_for_that_turn(chat, host):
    prompt, result = await finish(chat, host, changes=CHANGES, tests=Tally(passed=9, failed=2))
    for text in ("9 files changed", "*a*.py", "+3 −1", "(binary)", "and 7 more", "9 passed · 2 f"):
        assert text in result.text
    assert list(result.buttons) == ["Diff", "Undo"]

    hunks = review.Hunks(text="-old\n+new", more=40), review.Hunks(text="")
    host.replies[review.ShowDiff] = review.Diff(changes=CHANGES, hunks=hunks)
    await chat.press(result, "Diff")
    shown = await chat.sees("too large to send")
    assert Code("-old\n+new", "diff") in shown.card.body and "not shown: 40" in shown.text
    assert (await host.gets(review.ShowDiff)).turn == prompt.key


async def test_the_result_names_the_tests_that_failed_as_they_are_written(chat, host):
    tests = Tally(passed=9, failed=2, failing=("Cart::test_total", "test__pay__"))
    _, result = await finish(chat, host, tests=tests)
    assert "2 failed\nCart::test_total\ntest__pay__" in result.text
    assert repr(Span("test__pay__", code=True)) in repr(result.card.body)


async def test_undo_needs_a_session_takes_no_argument_and_asks_when_in_doubt(chat, host):
    await chat.say("/undo")
    await chat.sees("has changed a file")
    await finish(chat, host)
    await chat.say("/undo a.py")
    await chat.sees("one whole turn")
    assert not host.got(review.Undo)

    host.replies[review.Undo] = review.Undone(changes=CHANGES, doubtful_turn="t1")
    await chat.say("/undo")
    asking = await chat.button("Undo all of it")
    host.replies[review.Undo] = review.Undone(changes=CHANGES)
    await chat.press(asking, "Undo all of it")
    await chat.sees("taken back")
    assert [order.confirms for order in host.got(review.Undo)] == ["", "t1"]


async def test_the_undo_button_is_for_its_turn_offers_a_choice_and_can_be_redone(chat, host):
    files = FileChange(path="a.py", added=1), FileChange(path="notes", added=1, unsure=True)
    prompt, result = await finish(chat, host, changes=Changes(files=files))
    assert "notes +1 (?)" in result.text and "perhaps by someone else" in result.text
    facts = {"changes": Changes(files=files), "unsure": ["notes"], "kept_by": ["origin/main"]}
    host.replies[review.Undo] = review.Undone(doubtful_turn=prompt.key, any_certain=True, **facts)
    await chat.press(result, "Undo")
    asking = await chat.sees("would keep it:\norigin/main")
    host.replies[review.Undo] = review.Undone(turn=prompt.key, **facts)
    await chat.press(asking, "Undo only the agent's edits")
    undone = await chat.sees("Left as they are:\nnotes")
    assert "not in git" in undone.text
    orders = [(order.confirms, order.scope) for order in host.got(review.Undo)]
    assert orders == [(prompt.key, "ask"), (prompt.key, "certain")]
    host.replies[review.Redo] = review.Redone(changes=CHANGES)
    await chat.press(undone, "Redo")
    assert list((await chat.sees("are back")).buttons) == ["Undo"]
    assert (await host.gets(review.Redo)).turn == prompt.key


@pytest.mark.parametrize(
    ("typed", "whole", "paths"),
    [
        ("ALL", True, ()),
        ("all src/", True, ("src/",)),
        ("“all”", False, ("all",)),
        (
            "-- “my notes.txt”，`b.py`, it's.md　ｃ.py",
            False,
            ("my notes.txt", "b.py", "it's.md", "c.py"),
        ),
    ],
)
async def test_diff_takes_paths_and_says_if_an_old_host_ignored_them(
    chat, host, typed, whole, paths
):
    await finish(chat, host)
    host.replies[review.ShowDiff] = review.Diff(changes=CHANGES, withheld=[".env"])
    await chat.say(f"/diff {typed}")
    assert ".env" in (await chat.sees("Update Orcalink")).text
    order = await host.gets(review.ShowDiff)
    assert (order.whole_session, order.paths) == (whole, paths)


@pytest.mark.parametrize(
    ("tests", "said"),
    [
        (Tally(passed=3, failed=0, stale=True), "3 passed · files changed after that run"),
        (Tally(passed=0, failed=0, trouble="broken"), "❌ the last run failed or did not finish"),
        (Tally(passed=0, failed=0, trouble="from a newer host"), "result is unknown"),
    ],
)
async def test_only_a_run_that_passed_on_these_files_is_green(chat, host, tests, said):
    _, result = await finish(chat, host, tests=tests)
    assert said in result.text and "Tests ✅" not in result.text


async def test_a_worktree_session_can_propose_and_discard(chat, host):
    await chat.say("/project shop @fix")
    _, result = await finish(chat, host)
    assert list(result.buttons) == ["Merge", "Pull request", "Discard"]

    url = "https://forge.example/pull/1"
    host.replies[worktree.OpenPullRequest] = worktree.Pushed(remote="origin", opened=True, url=url)
    await chat.press(result, "Pull request")
    assert url in (await chat.sees("fix is pushed to origin")).text
    assert (await host.gets(worktree.OpenPullRequest)).message == "Fix the login"

    loss = worktree.Loss(
        files=["a.py"], file_count=1, commits=2, keeps_branch=False, fingerprint="f"
    )
    host.replies[worktree.Discard] = worktree.Discarded(unconfirmed=loss)
    await chat.press(result, "Discard")
    asking = await chat.sees("would be lost: 2")
    del host.replies[worktree.Discard]
    await chat.press(asking, "Discard for good")
    await chat.press(await chat.sees("Discarded"), "Back to shop")
    assert "a.py" in asking.text and [o.confirms for o in host.got(worktree.Discard)] == ["", "f"]
    await chat.say("Next")
    await host.gets(Prompt)
    assert not host.got(Prompt)[-1].setup.branch


async def test_a_session_that_got_no_worktree_offers_no_merge(chat, host):
    await chat.say("/project shop @main")
    taken = Problem(code="worktree_taken", values={"branch": "main", "folder": "/shop"})
    _, result = await finish(chat, host, problem=taken)
    assert "already checked out" in result.text and not result.buttons


async def test_an_undo_that_a_branch_still_keeps_can_be_merged(chat, host):
    prompt, result = await finish(chat, host, changes=CHANGES)
    setup = Setup(project="shop", harness="claude", branch="fix", target="main", landed=True)
    await host.write(prompt, SessionChanged(setup=setup, folder="/w"))
    host.replies[review.Undo] = review.Undone(changes=CHANGES, turn=prompt.key, kept_by=["main"])
    await chat.press(result, "Undo")
    await chat.press(await chat.sees("not in git"), "Merge into main")
    assert (await host.gets(worktree.Merge)).into == "main"
