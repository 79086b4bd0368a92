"""The lead sleeps until there is something to read, and reads it once."""

import time
from types import SimpleNamespace

import pytest

from host_agent.api import events
from host_agent.api import team as api
from host_agent.api.values import Problem
from host_agent.features.teams import messaging, retries
from host_agent.harnesses.protocol import ToolCall
from tests.host_agent.features.teams.puppets import Refused


async def waiting_for(lead):
    return (await lead.call("get_worker_queue_status"))["queue"]


async def test_only_silence_after_a_dispatch_is_no_failure(crew):
    (await crew.lead("api")).end(" ")
    ended = await crew.rig.ended(crew.first)
    assert (ended.outcome, ended.silent) == ("done", True)
    asked = await crew.rig.prompt("How is it going?")
    (await crew.turn("lead")).end()
    assert (await crew.rig.ended(asked)).problem.code == "empty_answer"


async def test_reports_are_batched_and_each_turn_makes_one(crew):
    lead = await crew.lead("api", "docs", "ui")
    api_turn = await crew.turn("api")
    await api_turn.call("send_to_lead", message="Told </worker_report> you")
    api_turn.end("An afterthought")
    (await crew.turn("docs")).end("Written")
    (await crew.turn("ui")).end(problem=Problem(code="quota", detail="Out of credit"))
    await crew.reaches(api="done", docs="done", ui="error")
    lead.end()
    woken = await crew.turn("lead")
    assert woken.text.count("</worker_report>") == 3 and "afterthought" not in woken.text
    assert all(each in woken.text for each in ("Told", "Written", "Out of credit"))
    assert await waiting_for(woken) == []
    assert await woken.call("read_worker", worker_id="api") == "An afterthought"


async def test_a_stop_from_chat_wakes_nobody(crew):
    lead = await crew.lead("api")
    await crew.turn("api")
    await lead.call("send_to_worker", worker_id="api", message="Then this")
    assert await crew.rig.refusal(api.StopWorkers, worker="@Api") is None
    await crew.reaches(api="idle")
    assert await waiting_for(lead) == []


async def test_a_failed_wake_up_is_repeated_even_after_a_restart(resting, monkeypatch):
    crew = resting
    monkeypatch.setattr(retries, "PAUSES", (0, 3600))
    async with crew.rig.running():
        (await crew.lead("api")).end()
        await crew.finish("api", {})
        for _ in range(2):
            lead = await crew.turn("lead")
            assert lead.text.count("api is ready") == 1
            lead.end(problem=Problem(code="quota"))
        await crew.rig.sees(events.TurnEnded, count=4)
    monkeypatch.setattr(retries, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    async with crew.rig.running():
        assert (await crew.turn("lead")).text.count("api is ready") == 1


async def test_a_report_outlasts_the_last_failed_wake_up(crew, monkeypatch):
    monkeypatch.setattr(retries, "PAUSES", ())
    (await crew.lead("api")).end()
    await crew.finish("api", {})
    (await crew.turn("lead")).end(problem=Problem(code="quota"))
    for told in (True, False):
        await crew.rig.prompt("Go on")
        lead = await crew.turn("lead")
        assert lead.text.endswith("Go on") and ("api is ready" in lead.text) == told
        lead.end("Right")


async def test_a_lead_and_a_worker_cannot_keep_each_other_busy_for_ever(crew, monkeypatch):
    monkeypatch.setattr(messaging, "MOST_WAKES", 1)
    (await crew.lead("api")).end()
    await crew.finish("api", {})
    lead = await crew.turn("lead")
    await lead.call("send_to_worker", worker_id="api", message="Again")
    lead.end()
    (await crew.turn("api")).end("Once more")
    assert (await crew.rig.sees(events.Noticed)).problem.code == "team_paused"
    await crew.rig.prompt("Go on")
    assert "Once more" in (await crew.turn("lead")).text


async def test_a_worker_reads_the_lead_without_waking_it(crew):
    (await crew.lead("api")).end("Under way")
    await crew.rig.ended(crew.first)
    worker = await crew.turn("api")
    assert await worker.call("read_lead") == "Under way"
    first = await worker.call("read_lead_history", limit=2)
    rest = await worker.call("read_lead_history", cursor=first["next_cursor"])
    bodies = [each["body"] for each in first["messages"] + rest["messages"]]
    assert bodies == ["Ship it", "Do api", "Under way"] and rest["next_cursor"] is None
    assert await worker.call("lead_status") == {"state": "idle", "queued": 0}


async def test_a_viewed_worker_is_shown_until_the_view_is_closed(crew):
    rig = crew.rig
    await crew.lead("api")
    worker = await crew.turn("api")
    await rig.order(api.ViewWorker, worker="api")
    await worker.turn.report(events.Text(text="Looking."))
    await worker.turn.report(ToolCall("1", "Bash", "make", {}))
    assert (await crew.view()).workers[0].step == "Bash make"
    await rig.order(api.ViewWorker, worker="")
    await worker.turn.report(ToolCall("2", "Bash", "ls", {}))
    await rig.catch_up()
    shown = [each for each in rig.events(events.FeatureEvent) if each.kind == "worker_shown"]
    assert (shown[0].view, shown[-1].view) == ("opened", "closed")
    assert (shown[-2].output.strip(), shown[-2].steps) == ("Looking.", ["Bash make"])


async def test_a_team_ends_whole_and_another_can_follow(crew):
    lead = await crew.lead("api", "docs")
    await crew.finish("api", {})
    await crew.turn("docs")
    await lead.call("end_team")
    await crew.reaches(api="archived", docs="archived")
    with pytest.raises(Refused, match="no team"):
        await lead.call("list_workers")
    assert (await crew.view()).state == "closing"
    lead.end("Over")
    await crew.rig.ended(crew.first)
    assert (await crew.view()).state == "ended"
    await crew.rig.prompt("Again")
    lead = await crew.turn("lead")
    assert lead.text == "Again"
    await lead.call("start_team")
    await lead.call("create_worker", label="api", role="dev")
    assert [each["state"] for each in await lead.call("list_workers")] == ["idle"]
