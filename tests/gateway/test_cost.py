"""What a turn asks of the gateway's store, and what a power cut may take from it."""

import asyncio
import sqlite3
from contextlib import closing

from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Prompt


async def test_a_turn_syncs_its_message_its_result_and_the_send_and_little_else(
    office, chat, host, monkeypatch
):
    monkeypatch.setattr("gateway.sessions.turns.PROGRESS_AFTER", 20)  # as if the turn were quick
    database, statements = office.store.database, []

    async def turn(answer):
        await chat.say("work")
        prompt = await host.gets(Prompt)
        await office.stored(tables.outbox, 0)
        ended = events.TurnEnded(outcome="done", answer=answer)
        await host.write(prompt, events.TurnStarted(), ended)
        await chat.sees(answer)
        await office.settled()

    await turn("First.")
    await database.run(
        lambda db: db.connection.driver_connection.set_trace_callback(statements.append)
    )
    before = database.syncs
    await turn("Second.")

    assert database.syncs - before == 3
    waiting = "SELECT count(*)", "BEGIN", "COMMIT"  # this test's own
    assert 0 < len({sql for sql in statements if not sql.startswith(waiting)}) <= 60


async def test_a_power_cut_that_forgets_a_prompt_s_acceptance_loses_and_repeats_nothing(
    office, chat, host, monkeypatch
):
    path, synced = office.folder / "gateway/gateway.db", sqlite3.connect(":memory:")
    run_unsynced, cut = office.store.run_unsynced, asyncio.Event()

    async def remembering_the_disk(*args):
        if not cut.is_set():
            with closing(sqlite3.connect(path)) as disk:
                disk.backup(synced)
        await run_unsynced(*args)
        cut.set()

    monkeypatch.setattr(office.store, "run_unsynced", remembering_the_disk)
    await chat.say("work")
    prompt = await host.gets(Prompt)
    await asyncio.wait_for(cut.wait(), 30)
    await office.stop()
    with closing(synced), closing(sqlite3.connect(path)) as disk:
        assert synced.execute("SELECT id FROM outbox").fetchall() == [(prompt.key,)]
        synced.backup(disk)
    await office.start()

    await office.stored(tables.outbox, 0)
    await host.answer(prompt, "Done once.")
    await chat.sees("Done once.")
    assert [turn.id for turn in await office.store.run(tables.turns.find)] == [prompt.key]
