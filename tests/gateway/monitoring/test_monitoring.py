"""Metrics, spans and log lines, as a scrape, a collector and a reader get them."""

import asyncio
import logging
from contextlib import ExitStack

import pytest

from channels.protocol import RejectedError, UnavailableError
from gateway.monitoring.lines import logging_facts
from gateway.store import tables
from gateway.store.facts import Received
from host_agent.api import events
from host_agent.api.invokes import Prompt
from host_agent.api.values import Problem
from orcalink.monitoring.monitor import open_monitor
from orcalink.monitoring.settings import MonitoringSettings
from tests.support.collector import attributes, open_collector, scrape, scraped
from tests.support.waiting import free_port, until

CANARY = "canary-7f3a"
ERROR = 2  # a span's status
ON_BOTH = pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
)


@pytest.fixture
async def collector():
    async with open_collector() as collector:
        yield collector


@pytest.fixture
def listen():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture(autouse=True)
async def attach(office, collector, listen, caplog, monkeypatch):
    """Call it again after a restart."""
    monkeypatch.setattr("gateway.monitoring.otlp.BATCH_MILLISECONDS", 20)
    monkeypatch.setattr("gateway.monitoring.otlp.SHUTDOWN_SECONDS", 0)
    caplog.set_level(logging.INFO, "gateway.monitoring")
    settings = MonitoringSettings(metrics_listen=listen, otlp_endpoint=collector.url)
    async with open_monitor(settings) as monitor:
        with ExitStack() as stack:

            def attach():
                stack.close()
                stack.enter_context(logging_facts(office.store))
                stack.enter_context(
                    monitor.gateway(office.store, ["chat"], office.gateway.troubles)
                )

            attach()
            yield attach


def called(call, tool="Bash", summary=CANARY):
    return events.ToolCalled(call=call, tool=tool, summary=summary)


async def open_spans(office, count):
    await office.stored(tables.notes, count, tables.notes.keyed("span "))


@ON_BOTH
async def test_a_turn_is_one_trace_across_a_restart(office, host, collector, listen, attach):
    prompt = await office.asking(CANARY, text=CANARY)
    await collector.span("card request")
    await host.write(prompt, called("c1"), called("c2", "Read"))
    await open_spans(office, 4)
    waiting = {"turns running": 1, "requests_waiting": 1, "workstations online": 1}
    await scraped(listen, waiting | {"messages_total chat": 1, "cards_due chat": 0})

    await office.restart()
    attach()
    settled = events.RequestSettled(request="r1", settlement="denied", reason=CANARY)
    problem = Problem(code="host_failed", detail=CANARY)
    ended = events.TurnEnded(outcome="failed", answer=CANARY, problem=problem)
    await host.write(prompt, settled, events.ToolFinished(call="c1", ok=False), ended)
    await collector.span("card result")

    assert sorted((span.name, attributes(span)["outcome"]) for span in collector.spans) == [
        ("approval command", "denied"),
        ("card request", "shown"),
        ("card result", "shown"),
        ("run", "failed"),
        ("tool Bash", "failed"),
        ("tool Read", "unfinished"),
        ("turn", "failed"),
    ]
    root = await collector.span("turn")
    assert (root.status.code, attributes(root)["problem"]) == (ERROR, "host_failed")
    assert {span.trace_id for span in collector.spans} == {root.trace_id}
    assert {span.parent_span_id for span in collector.spans if span is not root} == {root.span_id}
    assert len({span.span_id for span in collector.spans}) == 7 and not root.parent_span_id
    assert CANARY.encode() not in b"".join(collector.bodies)
    await open_spans(office, 0)
    over = {"turns running": 0, "requests_waiting": 0, "turns_ended_total failed": 1}
    await scraped(listen, over | {"turns_ended_total done": 0, "turn_seconds_count": 1})


async def test_a_call_read_late_keeps_the_hosts_times(office, host, collector):
    prompt = await office.running()
    await office.host_leaves()
    await host.write(prompt, called("c1"), events.ToolFinished(call="c1", ok=True))
    for index, at in ((-2, 1000), (-1, 1007.5)):
        host.journal[index] = host.journal[index].model_copy(update={"at": at})
    host.connect()
    span = await collector.span("tool Bash")
    assert (span.start_time_unix_nano, span.end_time_unix_nano) == (1000e9, 1007.5e9)


async def test_a_title_in_place_of_a_tools_name_is_left_out(office, host, collector):
    prompt = await office.running()
    titles = [(f"cat {CANARY}", "x"), (CANARY, CANARY), (CANARY, f"/home/{CANARY}"), ("a.py", "")]
    calls = [called(str(number), *each) for number, each in enumerate(titles)]
    await host.write(prompt, *calls, events.TurnEnded(outcome="stopped"))
    await collector.span("turn")
    assert len(collector.named("tool other")) == len(titles)


async def test_an_outage_shows_as_failures_and_an_ageing_card(office, chat, host, listen):
    def down(_sent):
        raise UnavailableError("down")

    prompt = await office.running()
    chat.objection = down
    await host.write(prompt, events.TurnEnded(outcome="done", answer="Answer."))
    await scraped(listen, {"failing chat": 1, "failing store": 0, "cards_due chat": 1})
    office.ahead = 600
    metrics = await scrape(listen)
    assert metrics["oldest_card_due_seconds chat"] >= 600
    assert metrics["delivery_failures_total chat unreachable"] >= 1
    chat.objection = lambda sent: None
    await scraped(listen, {"failing chat": 0, "oldest_card_due_seconds chat": 0})


async def test_a_card_that_is_given_up_on_is_in_all_three(chat, host, collector, listen, caplog):
    def refuse(_sent):
        raise RejectedError("blocked")

    chat.objection = refuse
    await chat.say("work")
    await host.answer(prompt := await host.gets(Prompt), "Answer.")
    card = await collector.span("card result")
    assert (attributes(card)["outcome"], card.status.code) == ("held", ERROR)
    await scraped(listen, {"cards_held chat": 1})
    assert (await scrape(listen))["delivery_failures_total chat refused"] >= 3
    ended, held = (each.fields for each in caplog.records if hasattr(each, "fields"))
    assert (ended["outcome"], ended["trace_id"]) == ("done", card.trace_id.hex())
    assert (held["card"], held["turn"]) == ("result", prompt.key)


async def test_a_silent_collector_holds_up_no_turn(chat, host, collector):
    collector.answering.clear()
    for number in range(3):
        await chat.say("work")
        await host.answer(await host.gets(Prompt), f"Answer {number}.")
        await chat.sees(f"Answer {number}.")
        await until("an export that hangs", lambda: collector.bodies)
    assert not collector.spans
    collector.answering.set()
    await until(  # by trace, since a card that is revised has a span for each revision
        "what waited", lambda: len({span.trace_id for span in collector.named("card result")}) == 3
    )


@ON_BOTH
async def test_a_fault_in_tracing_costs_only_spans(chat, host, monkeypatch, caplog):
    def faulty(tx, _fact):
        tx.db.exec_driver_sql("INSERT INTO notes (id) VALUES ('epoch')")

    monkeypatch.setattr("gateway.monitoring.spans._spans", faulty)
    await chat.say("work")
    await host.answer(await host.gets(Prompt), "Answer.")
    await chat.sees("Answer.")
    assert "Some spans were lost" in caplog.text


async def test_neither_a_repeat_nor_what_was_rolled_back_is_counted(office, chat, listen):
    def failing(tx):
        tx.facts.append(Received("chat"))
        raise OSError

    await chat.inlet.accept(await chat.say("/help"))
    with pytest.raises(OSError):
        await office.store.run(failing)
    assert (await scrape(listen))["messages_total chat"] == 1


async def test_a_stuck_store_still_gets_a_scrape_that_says_so(office, listen, monkeypatch):
    monkeypatch.setattr("gateway.monitoring.metrics.STORE_SECONDS", 0.05)
    loop, freed = asyncio.get_running_loop(), asyncio.Event()

    def stick(_tx):
        asyncio.run_coroutine_threadsafe(freed.wait(), loop).result()

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(office.store.run(stick))
        try:
            metrics = await scrape(listen)
        finally:
            freed.set()
    assert metrics["failing store"] == 1 and "turns running" not in metrics
