"""What must be the same on SQLite and on PostgreSQL."""

import asyncio
import threading
import time
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from cards.card import Card
from cards.wording import Words
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import AccessRequest, AuditEntry, Place
from gateway.store.rows import Note, StoredButton
from gateway.store.tables import access_requests, audit, metadata, notes, stored_buttons
from gateway.store.transaction import open_store
from tests.support import postgres


@pytest.fixture
async def store(tmp_path, database):
    if database == "sqlite":
        async with open_store(tmp_path / "gateway.db", time.time) as store:
            yield store
    else:
        async with (
            postgres.holding(postgres.cluster().new_database(), tmp_path) as lock,
            open_store(tmp_path / "gateway.db", time.time, lock.open) as store,
        ):
            yield store


async def ids(store, records, *where, **how):
    return [each.id for each in await store.run(records.find, *where, **how)]


async def test_any_text_is_kept_found_and_ordered_by_code_point(store):
    texts = [
        "",
        "\0",
        "\0\0",
        "\x01",
        "\x010",
        "\x011",
        "\x02",
        "B",
        "Z",
        "_",
        "a",
        "a\0b",
        "é",
        "😀",
    ]
    for text in reversed(texts):
        await store.run(notes.save, Note(text, text))
    assert await store.run(notes.find, by=(notes.c.id,)) == [Note(text, text) for text in texts]
    assert await store.run(notes.get, "a\0b") == Note("a\0b", "a\0b")
    assert await ids(store, notes, notes.c.id.in_(["\0", "\x010"]), by=(notes.c.id,)) == [
        "\0",
        "\x010",
    ]


async def test_half_a_surrogate_pair_is_mended_in_text_and_in_json(store):
    await store.run(
        access_requests.save, AccessRequest("k", "A\ud83d", Place("chat", "\0\ud83d"), "en", 1.5)
    )
    access_request = await store.run(access_requests.one, "k")
    assert (access_request.name, access_request.place.chat) == ("A?", "\0?")


async def test_numbers_have_sixty_four_bits(store):
    now = 1_800_000_000.123456
    big = AuditEntry("a", 2**40, now, "ada", "asked", "")
    await store.run(audit.save, big)
    assert await store.run(audit.find, audit.c.position > 2**39) == [big]
    assert await store.run(audit.next_position) == 2**40 + 1


async def test_none_sorts_lowest_and_a_change_keeps_a_rows_place(store):
    await store.run(desired.post, Audience(Place("chat", "1"), Words()), Card(), key="card")
    for key, session in (("z", "s"), ("y", None), ("x", "s")):
        await store.run(stored_buttons.save, StoredButton(key, "card", "stop", "{}", session, None))
    await store.run(
        stored_buttons.save, replace(await store.run(stored_buttons.one, "z"), kind="new")
    )
    assert await ids(store, stored_buttons) == ["z", "y", "x"]
    assert await ids(store, stored_buttons, by=(stored_buttons.c.session,)) == ["y", "z", "x"]
    assert await ids(store, stored_buttons, by=(stored_buttons.c.session.desc(),)) == [
        "z",
        "x",
        "y",
    ]


@pytest.mark.parametrize("prefix", ["A%", "A_", "A\\", "A/"])
async def test_a_typed_prefix_is_no_pattern(store, prefix):
    for key in ("AB1", "A%1", "A_1", "A\\1", "A/1"):
        await store.run(notes.save, Note(key, ""))
    assert await ids(store, notes, notes.keyed(prefix)) == [prefix + "1"]


async def test_a_failed_statement_undoes_only_its_savepoint(store):
    def work(tx):
        notes.save(tx, Note("before", ""))
        with pytest.raises(Exception, match="nowhere"), tx.db.begin_nested():
            notes.save(tx, Note("within", ""))
            tx.db.exec_driver_sql("SELECT * FROM nowhere")
        notes.save(tx, Note("after", ""))

    await store.run(work)
    assert await ids(store, notes) == ["before", "after"]


async def test_whoever_is_woken_before_the_commit_still_finds_the_work(store):
    heard, looks = threading.Event(), []

    def work(tx):
        tx.wake("news")
        assert heard.wait(60)
        notes.save(tx, Note("news", ""))

    def listener(key):
        looks.append(asyncio.create_task(store.run(notes.get, key)))
        heard.set()

    with store.listening(str, listener):
        await store.run(work)
    assert await looks[0] == Note("news", "")


@pytest.mark.parametrize("database", ["sqlite"])
async def test_the_migrations_make_the_tables_that_the_code_declares(store):
    def differences(tx):
        return compare_metadata(MigrationContext.configure(tx.db), metadata)

    assert await store.run(differences) == []
