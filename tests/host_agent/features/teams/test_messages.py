"""Workers among themselves, and the files that mirror them."""

import json

import pytest

from host_agent.api import events
from host_agent.features.teams.tools.shared import MOST_HOPS
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.puppets import Refused
from tests.host_agent.rig import SECRET


async def test_two_workers_that_answer_each_other_for_ever_are_stopped(crew):
    lead = await crew.lead("a", "b")
    await crew.finish("b", {})
    for hop in range(MOST_HOPS + 1):
        me, other = ("a", "b") if hop % 2 == 0 else ("b", "a")
        played = await crew.turn(me)
        said = await played.call(
            "send_message", to=other, act="query", body="You?", conversation=f"t{hop}"
        )
        assert said.startswith("Sent" if hop < MOST_HOPS else "Not delivered")
        played.end("Asked")
    await crew.reaches(a="done", b="done")
    lead.end()
    woken = await crew.turn("lead")
    assert woken.text.count("Decide the matter") == 1 and woken.text.count("Asked") == 1
    await woken.call("send_to_worker", worker_id="a", message="Tell b")
    assert "Sent" in await (await crew.turn("a")).call("send_message", to="b", act="done", body="X")


async def test_messages_have_acts_threads_and_idempotent_ids(crew):
    lead = await crew.lead("a", "b")
    a, b = await crew.turn("a"), await crew.turn("b")
    for said in ("Sent", "Already sent"):
        assert said in await a.call("send_message", to="B", act="query", body="Port?", id="q1")
    with pytest.raises(Refused, match="NOT_LEAD_MESSAGE"):
        [queued] = (await lead.call("get_worker_queue_status", worker_id="b"))["queue"]
        await lead.call("cancel_queued_message", worker_id="b", **queued)
    b.end("Free")
    b = await crew.turn("b")
    assert 'sender="a"' in b.text and 'reply="expected"' in b.text
    await b.call("send_message", to="broadcast", act="inform", body="80", in_reply_to="q1")
    a.end("Waiting")
    answer = (await crew.turn("a")).text
    assert 'conversation="q1"' in answer and 'reply="not expected"' in answer

    await b.call("send_message", to="lead", act="query", body="Which key?", needs_human=True)
    await crew.rig.catch_up()
    [asked] = [e for e in crew.rig.events(events.FeatureEvent) if e.kind == "human_needed"]
    assert (asked.label, asked.text) == ("b", "Which key?")


async def test_board_tasks_and_memory_outlive_the_host_and_are_mirrored(resting):
    async with resting.rig.running():
        lead = await resting.lead("a", "b")
        a, b = await resting.turn("a"), await resting.turn("b")
        await lead.call("write_board", text=f"Plan {SECRET}")
        await lead.call("update_task", task_id="t1", title="Routes", assignee="a")
        await a.call("update_task", task_id="t1", status="doing")
        with pytest.raises(Refused, match="belongs to a"):
            await b.call("update_task", task_id="t1", status="done")
        assert (await b.call("read_board"))["tasks"]["t1"]["status"] == "doing"
        await a.call("write_memory", text="Tabs, not spaces")
        await lead.call("send_to_worker", worker_id="a", message="Next")
    async with resting.rig.running():
        assert "Tabs, not spaces" in (await resting.turn("a")).launch.instructions
        mirror = Repository(resting.rig.data / "teams" / (await resting.view()).id)
    board = mirror.git("show", "HEAD:board.md")
    assert board.startswith("Plan") and SECRET not in board
    assert mirror.git("show", "HEAD:agents/a/memory.md") == "Tabs, not spaces"
    assert json.loads(mirror.git("show", "HEAD:tasks.json"))["t1"]["title"] == "Routes"
    log = [json.loads(line) for line in mirror.git("show", "HEAD:log.jsonl").splitlines()]
    assert ("lead", "a", "Next") in [(each["sender"], each["to"], each["body"]) for each in log]
