"""What keeps a gateway quick when much is stored, and when many sessions stream."""

import asyncio
from dataclasses import replace

import pytest

from bench.crowd import past
from gateway.links.journal_growth import JournalGrowth
from gateway.links.projection import project
from gateway.service import all_handlers
from gateway.sessions import turns
from gateway.store import tables
from gateway.upkeep import retention
from host_agent.api import events, invokes
from tests.support.waiting import until


class Turnstile:
    """A trickle that lets nothing through unless it is told to."""

    def __init__(self):
        self.waiting, self.opened = 0, asyncio.Event()

    async def wait(self):
        self.waiting += 1
        try:
            await self.opened.wait()
        finally:
            self.waiting -= 1


@pytest.mark.parametrize("freed_by", ["its turn", "pressing news"])
async def test_progress_waits_in_line_until(freed_by):
    news = JournalGrowth(throttle := Turnstile())
    news.hear(urgent=False)
    reading = asyncio.create_task(news.wait())
    await until("the line", lambda: throttle.waiting)
    assert not reading.done()
    if freed_by == "its turn":
        throttle.opened.set()
    else:
        news.hear(urgent=True)
    await asyncio.wait_for(reading, 60)
    assert not throttle.waiting


async def test_news_of_mere_progress_is_shown_too(office, chat, host):
    prompt = await office.running()
    link, host._link = host._link, None
    await host.write(prompt, events.Text(text="Reading the tests"))
    await link.push(invokes.JOURNAL_GREW, invokes.ONLY_PROGRESS)
    await chat.sees("Reading the tests")


async def test_a_stretch_of_progress_is_drawn_once_and_audited_in_full(office, host):
    prompt = await office.running()
    await office.host_leaves()
    for call in "abc":
        called = events.ToolCalled(call=call, tool="Read", summary=call)
        await host.write(prompt, events.Text(text=call), called)
        await host.write(prompt, events.ToolFinished(call=call, ok=True))

    def redraws(tx):
        before = tables.desired_cards.one(tx, f"progress:{prompt.key}").revision
        project(tx, all_handlers(), host.identity.peer.id, host.journal)
        return tables.desired_cards.one(tx, f"progress:{prompt.key}").revision - before

    assert await office.store.run(redraws) == 1
    assert (await office.store.run(tables.turns.one, prompt.key)).activity.text.split() == [*"abc"]
    await office.stored(tables.audit, 3, tables.audit.c.action == "ran")


async def test_a_card_is_redrawn_for_its_clock_only_when_that_has_moved(office, chat, host):
    prompt = await office.running()
    office.ahead = 600
    await chat.sees("10 min")
    assert await office.store.run(turns.with_slow_clocks, 0) == []

    def a_minute_on(tx):
        return turns.with_slow_clocks(replace(tx, now=tx.now + 60), 5)

    assert await office.store.run(a_minute_on) == [prompt.key]


async def test_no_everyday_query_reads_more_as_history_grows(office, chat, host):
    async def a_day():
        for command in ("/new", "/status", "/sessions", "/audit", "/cron"):
            await chat.say(command)
        prompt = await office.asking()
        await office.settled()
        await host.answer(prompt, f"Over {prompt.key}")
        await chat.sees(f"Over {prompt.key}")
        await office.settled()
        await office.store.run(retention.prune)

    def lengthen(copies):
        past.multiply(office.folder / "gateway/gateway.db", past.GATEWAY, copies)

    await a_day()
    await office.store.run(lambda _: lengthen(1000))
    await office.store.run(retention.prune)
    steps, heaviest = [0], {}

    def count(tx):
        def step():
            steps[0] += 1
            heaviest[steps[1]] = max(heaviest.get(steps[1], 0), steps[0])

        def begin(statement):
            steps[:] = 0, statement

        sqlite = tx.db.connection.driver_connection
        sqlite.set_trace_callback(begin)
        sqlite.set_progress_handler(step, 100)

    await office.store.run(count)
    await a_day()
    # Reading a thousand rows takes SQLite at least 3,000 steps.
    assert heaviest and {sql: n for sql, n in heaviest.items() if n >= 25} == {}
