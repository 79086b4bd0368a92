"""Orders, approvals and the journal, with the shell as the harness."""

import asyncio

import pytest

from gateway.sessions.outbox import order_types
from host_agent.api import events, invokes
from host_agent.api.values import Setup
from host_agent.errors import HostError
from host_agent.link.orders import LONGEST_PROMPT, LONGEST_QUEUE
from relay.errors import LinkError
from tests.support.waiting import until


async def test_turns_run_once_each_and_in_order(host):
    await host.configure(mode="full")
    keys = [f"k{number}" for number in range(8)]
    sent = [host.order(invokes.Prompt, key=key, text=f"echo {key} >> log") for key in keys * 2]
    assert {receipt.refusal for receipt in await asyncio.gather(*sent)} == {None}
    await host.turn("true")
    assert host.read("log").split() == keys
    assert not host.events(events.TurnQueued, "k0")
    assert host.events(events.TurnQueued, "k7")


async def test_a_repeated_key_repeats_its_reply_across_a_restart(rig):
    too_high = {"key": "k", "setup": Setup(mode="full")}
    async with rig.running(max_mode="auto"):
        assert await rig.refusal(invokes.Configure, **too_high) == "mode_too_high"
    async with rig.running():
        assert await rig.refusal(invokes.Configure, **too_high) == "mode_too_high"
        await rig.catch_up()
    assert not rig.entries


# The others are checked by their own handlers, and tested with those.
@pytest.mark.parametrize(
    "kind", [each for each in order_types().values() if each.guests != "checked"]
)
async def test_only_the_owner_is_obeyed(host, kind):
    fields = {"text": "ls", "turn": "t", "setup": {}, "path": ".", "conversation": "c"}
    fields |= {"share": {"project": "shop"}, "budget": "day_usd", "days": 1}
    fields |= {"goal": "Ship it", "note": "n", "scope": "s", "message": "m", "rule": "$ ls"}
    fields = {
        name: fields[name]
        for name, each in kind.model_fields.items()
        if name in fields and each.is_required()
    }
    expected = {"never": "not_owner", "prompting": "not_shared"}
    assert await host.refusal(kind, person="eve", **fields) == expected[kind.guests]


async def test_a_turn_that_the_host_has_forgotten_is_resumed_from_the_gateways_text(host):
    asked = await host.asked(await host.prompt("touch x", resumes="forgotten"))
    assert asked.action.detail == "touch x"


async def test_a_malformed_invoke_is_refused(host):
    for handler in host.host.handlers.values():
        with pytest.raises(LinkError):
            await handler(None, b"{}")


async def test_bad_prompts_are_refused_with_their_cause(host):
    prompt = invokes.Prompt
    assert await host.refusal(prompt, text=" \n") == "empty_prompt"
    assert await host.refusal(prompt, text="x" * (LONGEST_PROMPT + 1)) == "prompt_too_long"
    assert await host.refusal(prompt, text="ls", setup={"project": "no"}) == "unknown_project"
    assert await host.refusal(prompt, text="ls", setup={"harness": "no"}) == "unknown_harness"
    for _ in range(LONGEST_QUEUE):
        await host.prompt("ls")
    assert await host.refusal(prompt, text="ls") == "queue_full"
    assert await host.refusal(invokes.Configure, setup={"project": "other"}) == "project_fixed"


async def test_a_queued_turn_can_be_reworded_or_recalled_but_a_started_one_cannot(host):
    first, second, third = [await host.prompt(f"touch {n}") for n in (1, 2, 3)]
    asked = await host.asked(first)
    assert await host.refusal(invokes.Reword, turn=first, text="echo no") == "already_started"
    assert await host.refusal(invokes.Reword, turn=third, text="touch three") is None
    assert await host.stop(third, first, only_queued=True) == "already_started"
    assert await host.stop(second, only_queued=True) is None
    await host.decide(asked, "allow")
    assert (await host.asked(third)).action.detail == "touch three"
    assert (await host.ended(second)).outcome == "stopped"
    assert not host.events(events.TurnStarted, second)


async def test_a_turn_that_was_stopped_before_it_arrived_never_runs(host):
    await host.configure(mode="full")
    await host.stop("late")
    assert await host.refusal(invokes.Prompt, key="late", text="touch x") is None
    await host.turn("true")
    assert [event.outcome for event in host.events(object, "late")] == ["stopped"]


async def test_the_first_decision_wins(host):
    turn = await host.prompt("touch x")
    asked = await host.asked(turn)
    assert await host.decide(asked, "allow", session="other") == "unknown_request"
    assert await host.decide(asked, "answer") == "needs_verdict"
    assert await host.decide(asked, "deny") is None
    late = (await host.order(invokes.Decide, request=asked.request, verdict="allow")).refusal
    assert (late.code, late.values) == ("already_settled", {"settlement": "denied", "by": "ada"})
    assert (await host.ended(turn)).problem.code == "command_denied"
    assert host.read("x") is None


async def test_an_unanswered_approval_reminds_and_then_denies(rig):
    async with rig.running(approval_hours=0.2 / 3600):
        ended = await rig.ended(turn := await rig.prompt("touch x"))
    assert [event.kind for event in rig.events(object, turn)][1:-1] == [
        "approval_asked",
        "request_reminded",
        "request_settled",
    ]
    assert ended.problem.code == "command_timed_out"


async def test_stop_voids_an_approval_before_the_turn_ends(host):
    await host.asked(turn := await host.prompt("touch x"))
    await host.stop(turn)
    assert (await host.ended(turn)).outcome == "stopped"
    assert host.entries[-2].event.settlement == "void"


async def test_always_covers_one_rule_in_one_session_and_survives_a_restart(rig):
    async with rig.running():
        asked = await rig.asked(turn := await rig.prompt("touch hi"))
        assert asked.rule == "$ touch hi"
        await rig.decide(asked, "always")
        await rig.ended(turn)
    async with rig.running():
        assert (await rig.turn("touch hi")).outcome == "done"
        await rig.asked(await rig.prompt("touch hi", session="other"))
        await rig.asked(await rig.prompt("touch hi there"))


async def test_a_lowered_max_mode_binds_old_sessions(rig):
    async with rig.running():
        await rig.configure(mode="full")
    async with rig.running(max_mode="ask"):
        await rig.asked(await rig.prompt("touch x"))


async def test_only_another_gateway_epoch_voids_open_requests(host):
    before = await host.invoke(invokes.Hello(epoch="one"))
    await host.asked(turn := await host.prompt("touch x"))
    again = await host.invoke(invokes.Hello(epoch="one"))
    assert (again.epoch, again.unfinished) == (before.epoch, (turn,))
    assert again.newest == host.entries[-1].number
    await host.invoke(invokes.Hello(epoch="two"))
    assert (await host.ended(turn)).problem.code == "command_void"


async def test_a_link_hears_that_the_journal_grew(host):
    pushes = []

    class Link:
        async def push(self, name, _body):
            pushes.append(name)

    listening = asyncio.create_task(host.host.on_link(Link()))
    await until("the push at link-open", lambda: pushes)
    await host.configure(mode="plan")
    await until("the next", lambda: pushes == [invokes.JOURNAL_GREW] * 2)
    listening.cancel()


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"harnesses": {"mine": {}}}, "Set `kind` to one of: .*shell"),
        ({"harness": "clod"}, "Set `harness` to one of: .*claude"),
        ({"projects": {}}, "Add one"),
        ({"sh": "nobody"}, "Change one"),
    ],
)
async def test_what_stops_the_host_from_starting_comes_with_its_fix(rig, settings, advice):
    with pytest.raises(HostError, match=advice):
        async with rig.running(**settings):
            pass
