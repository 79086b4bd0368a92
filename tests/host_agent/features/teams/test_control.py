"""Who has which tool, and what bounds a worker."""

import asyncio

import pytest

from host_agent.api import events
from host_agent.api import team as api
from host_agent.api.sharing import SetShare
from host_agent.api.values import Action, Share
from tests.host_agent.features.teams.puppets import Refused
from tests.support.waiting import until

SHARED = {"send_message", "read_board", "update_task", "write_memory"}
EDIT = Action(kind="edit", tool="Write", target="new.py")


async def test_a_promoted_session_gets_the_tools_and_a_worker_only_its_own(crew):
    await crew.rig.prompt("Hello")
    plain = await crew.turn("lead")
    anyones = await plain.tools()
    assert "send_file" in anyones and not anyones & (SHARED | {"create_worker"})
    plain.end("Hi")
    lead = await crew.lead("api")
    assert "You lead an Orca team" in lead.launch.instructions and lead.agent is not plain.agent
    leads = await lead.tools() - anyones - SHARED
    assert len(leads - {"diff_worker", "merge_worker", "write_board"}) == 21
    worker = await crew.turn("api")
    own = {"send_to_lead", "read_lead", "lead_status", "read_lead_history"}
    assert await worker.tools() - anyones == SHARED | own
    for tool in leads:
        with pytest.raises(Refused, match="no such tool"):
            await worker.call(tool, worker_id="api")


async def test_nobody_reaches_another_team(crew):
    await crew.lead("api")
    ours = (await crew.view()).workers[0]
    lead = await crew.lead("docs", session="t")
    worker = await crew.turn("docs")
    for name in (ours.id, ours.label):
        with pytest.raises(Refused, match="unknown worker"):
            await lead.call("send_to_worker", worker_id=name, message="Hello")
        with pytest.raises(Refused, match=r"Bounced.*choices: docs"):
            await worker.call("send_message", to=name, act="inform", body="Hello")
    assert await crew.rig.refusal(api.StartTeam, session=ours.id, goal="More") == "team_nested"


async def test_eight_workers_start_at_once_and_the_ninth_is_refused(crew):
    lead = await crew.lead()
    labels = [f"w{n}" for n in range(9)]
    calls = (lead.call("create_worker", label=x, role="dev", initial_task="Go") for x in labels)
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    [refusal] = [each for each in outcomes if isinstance(each, Exception)]
    assert "limit of 8" in str(refusal)
    played = [await crew.turn(worker.label) for worker in (await crew.view()).workers]
    assert len({each.launch.folder for each in played} - {crew.rig.project}) == 8
    for each in played:
        each.tree.write({"new.py": "x\n"})
        each.end("Done")
    await crew.rig.sees(events.TurnEnded, count=8)
    assert [(each.state, each.added) for each in (await crew.view()).workers] == [("done", 1)] * 8


async def test_a_batch_says_what_became_of_each_worker(crew):
    lead = await crew.lead()
    hires = [{"label": " API "}, {"label": "api"}, {"label": "sh", "agent": "shell"}]
    made, twice, shell = await lead.call(
        "create_workers", workers=[h | {"role": "dev"} for h in hires]
    )
    assert (made["label"], made["state"]) == ("api", "idle")
    assert "is taken" in twice["error"] and "cannot be a worker" in shell["error"]
    for label in ("lead", "../up", ""):
        with pytest.raises(Refused, match="label"):
            await lead.call("create_worker", label=label, role="dev")


async def test_a_workers_mode_follows_the_leads_down(crew):
    await crew.lead("api")
    worker = await crew.turn("api")
    assert await worker.turn.permit(EDIT) is None
    await crew.rig.configure(mode="plan")
    assert (await worker.turn.permit(EDIT)).cause == "read_only"


async def test_a_guests_team_gains_nothing_and_a_guest_cannot_direct_the_owners(crew):
    rig = crew.rig
    await rig.order(SetShare, share=Share(project="shop", person="bob", rights=("prompt",)))
    (await crew.lead("api", person="bob")).end()
    worker = await crew.turn("api")
    asking = asyncio.create_task(worker.turn.permit(EDIT))
    await crew.reaches(api="asking")
    its = (await crew.view()).workers[0].id
    assert await rig.decide(await rig.sees(events.ApprovalAsked), "deny", session=its) is None
    assert (await asking).cause == "denied"
    worker.end("Blocked")
    asking = asyncio.create_task((await crew.turn("lead")).turn.permit(EDIT))
    await rig.decide(await rig.sees(events.ApprovalAsked, count=2), "deny")
    assert (await asking).cause == "denied"
    merging = {"team": (await crew.view()).id, "branch": ""}
    assert await rig.refusal(api.MergeTeam, person="bob", **merging) == "not_owner"

    await crew.lead("docs", session="t")
    telling = {"session": "t", "worker": "docs", "text": "Mine now"}
    assert await rig.refusal(api.TellWorker, person="bob", **telling) == "not_your_team"


async def test_the_team_shares_the_leads_budget(resting):
    async with resting.rig.running(budgets={"session_tokens": 150}) as rig:
        lead = await resting.lead("api")
        lead.end()
        await rig.ended(resting.first)
        await resting.finish("api", {})
        wake_up = await rig.sees(events.TurnEnded, count=3)
        assert wake_up.problem.values["budget"] == "session_tokens"


async def test_an_idle_worker_is_released_and_resumed(crew):
    lead = await crew.lead("api")
    with pytest.raises(Refused, match="work under way"):
        await lead.call("idle_worker", worker_id="api")
    first = await crew.finish("api", {})
    await lead.call("idle_worker", worker_id="API")
    await until("its agent to be closed", lambda: first.agent.state == "dead")
    await lead.call("update_worker", worker_id="api", label="web")
    sent = await lead.call("send_to_worker", worker_id="web", message="More")
    assert sent["wake_kind"] == "resumed" and (await crew.turn("web")).tree == first.tree


async def test_the_lead_edits_only_its_own_queued_messages(crew):
    lead = await crew.lead("api")
    worker = await crew.turn("api")

    async def call(tool, **arguments):
        return await lead.call(tool, worker_id="api", **arguments)

    async def queue():
        return (await call("get_worker_queue_status"))["queue"]

    a, b, c, d, e = [
        (await call("send_to_worker", message=m))["queued_message_id"] for m in "abcde"
    ]
    with pytest.raises(Refused, match="QUEUE_CHANGED"):
        await call("merge_queued_messages", queued_message_ids=[a, c], message="ac")
    await call("merge_queued_messages", queued_message_ids=[a, b], message="ab")
    await call("cancel_queued_message", queued_message_id=c)
    await call("update_queued_message", queued_message_id=d, message="D")
    await call("move_queued_message", queued_message_id=d, position=0)
    await call("steer_queued_message", queued_message_id=e)
    await until("the steer", lambda: worker.agent.steered == ["e"])
    assert [each["message"] for each in await queue()] == ["D", "ab"]
    with pytest.raises(Refused, match="MESSAGE_CONSUMING"):
        await call("cancel_queued_message", queued_message_id=e)

    await worker.call("send_to_lead", message="Halfway")
    [report] = (await lead.call("get_worker_queue_status"))["queue"]
    with pytest.raises(Refused, match="NOT_LEAD_MESSAGE"):
        await lead.call("cancel_queued_message", queued_message_id=report["queued_message_id"])
    await call("interrupt_worker", message="Urgent")
    assert (await crew.turn("api")).text == "Urgent"
    assert [each["message"] for each in await queue()] == ["D", "ab"]
    assert (await lead.call("get_worker_queue_status"))["queue"] == [report]


async def test_a_former_lead_works_by_itself_until_it_opens_another_team(crew):
    lead = await crew.lead()
    await lead.call("end_team")
    lead.end("Done")
    await crew.rig.ended(crew.first)
    assert (await crew.view()).lead_usage.input_tokens == 100
    await crew.rig.prompt("Fix this typo")
    alone = await crew.turn("lead")
    assert "Do not edit" not in alone.launch.instructions
    assert "You lead an Orca team" in await alone.call("start_team")
    assert (await crew.view()).lead_usage is None
