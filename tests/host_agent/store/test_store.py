import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

import host_agent.agent  # noqa: F401 (which brings every feature's tables)
from host_agent.api.events import Text, TurnEnded
from host_agent.api.invokes import Receipt
from host_agent.policy.redaction import Redactor
from host_agent.store import journal, receipts, sessions, tables, turns
from host_agent.store.transaction import MIGRATIONS, open_store
from storage.database import open_database


@pytest.fixture
async def store(tmp_path):
    async with open_store(tmp_path, Redactor([])) as store:
        yield store


def fill(tx, count, text="x"):
    for _ in range(count):
        tx.append("s", "t", Text(text=text))


async def test_the_migrations_make_the_tables(tmp_path):
    def differences(connection):
        return compare_metadata(MigrationContext.configure(connection), tables.metadata)

    async with open_database(tmp_path / "host.db", MIGRATIONS) as database:
        assert await database.run(differences) == []


async def test_a_batch_is_bounded_in_bytes_but_never_empty(store):
    await store.run(fill, 1, "x" * 2 * journal.BATCH_BYTES)
    await store.run(fill, 3, "汉" * (journal.BATCH_BYTES // 7))
    batches = [await store.run(journal.read, after) for after in (0, 1, 3)]
    assert [(len(b.entries), b.more) for b in batches] == [(1, True), (2, True), (1, False)]


async def test_only_confirmed_entries_are_pruned_and_no_number_is_reused(store):
    async def oldest():
        return (await store.run(journal.read, 0)).entries[0].number

    await store.run(fill, 600)
    await store.run(journal.confirm, 9999)
    assert await oldest() == 1
    await store.run(journal.confirm, 300)
    assert await oldest() == 301
    await store.run(journal.confirm, 600)
    await store.run(fill, 1)
    assert await oldest() == 601


async def test_old_keys_and_finished_turns_are_forgotten_but_not_queued_ones(store):
    obeyed = []

    def obey(tx):
        obeyed.append(True)
        return Receipt()

    over, queued = (turns.TurnRecord(id=name, session="s") for name in ("over", "queued"))
    for turn in (over, queued):
        await store.run(turns.add, turn)
    await store.run(turns.end, over, TurnEnded(outcome="done"))
    for age, times in ((0, 1), (journal.RETENTION_SECONDS - 600, 1), (10**8, 2)):
        await store.run(journal.forget, time.time() + age)
        await store.run(receipts.once, "key", obey)
        assert len(obeyed) == times
    assert await store.run(turns.find, "over") is None
    assert (await store.run(turns.find, "queued")).state == "queued"


async def test_a_long_unused_session_is_forgotten_unless_something_needs_it(store, monkeypatch):
    ties = {
        "idle": {},
        "used": {},
        "queued": {},
        "worktree": {"branch": "b"},
        "lead": {"team": "t"},
    }
    with monkeypatch.context() as long_ago:
        long_ago.setattr(time, "time", lambda: 0)
        for name, tie in ties.items():
            plain = {"project": "shop", "folder": "/shop", "harness": "shell", "mode": "ask"}
            await store.run(sessions.save, sessions.SessionRecord(id=name, **plain, attributes=tie))
        await store.run(turns.add, turns.TurnRecord(id="waits", session="queued"))
    await store.run(turns.add, turns.TurnRecord(id="over", session="used", state="done"))
    await store.run(journal.forget, time.time() + sessions.KEPT_SECONDS - 600)
    assert [name for name in ties if not await store.run(sessions.find, name)] == ["idle"]


async def test_half_a_surrogate_pair_can_be_journalled(store):
    await store.run(fill, 1, "a\ud83d")
    assert '"a?"' in (await store.run(journal.read, 0)).model_dump_json()
