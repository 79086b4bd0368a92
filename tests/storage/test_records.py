"""Records read once in a transaction, and transactions that share a commit."""

import asyncio
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from storage.database import open_database
from storage.migrate import StoreError
from storage.records import Records
from storage.statements import Statement


@dataclass(frozen=True)
class Box:
    id: str
    label: str = ""
    open: bool = False
    sizes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Item:
    id: str
    box: str


metadata = sa.MetaData()
boxes = Records(Box, metadata, "boxes")
items = Records(Item, metadata, "items", part_of={"box": boxes})


@pytest.fixture
async def database(tmp_path, opener, monkeypatch):
    monkeypatch.setattr("storage.database.GROUP_SECONDS", 60)
    (folder := tmp_path / "m").mkdir()
    (folder / "1.py").write_text(
        f"from alembic import op\nfrom {__name__} import metadata\n"
        "revision, down_revision = '1', None\ndef upgrade(): metadata.create_all(op.get_bind())"
    )
    async with opener(tmp_path / "a.db", folder) as database:
        yield database


def on_records(work, *args):
    return lambda db: work(SimpleNamespace(db=db), *args)


def saving(name, **fields):
    return on_records(boxes.save, Box(name, **fields))


async def stored(database):
    return [box.id for box in await database.run(on_records(boxes.find))]


async def together(database, *runs):
    """The outcomes of transactions that all wait before the first one runs."""
    go = threading.Event()
    tasks = [asyncio.ensure_future(run) for run in (database.run(lambda _: go.wait(30)), *runs)]
    await asyncio.sleep(0)
    go.set()
    return (await asyncio.gather(*tasks, return_exceptions=True))[1:]


async def test_saving_again_changes_a_record_and_keeps_its_place_and_its_parts(database):
    def work(tx):
        for record in (Box("b"), Box("a")):
            boxes.save(tx, record)
        items.save(tx, Item("i", "b"))
        boxes.save(tx, Box("b", "100% \0 \ud83d", True, (1, 2)))
        return boxes.find(tx), boxes.having(tx, open=True), items.having(tx, box="b")

    changed = Box("b", "100% \0 ?", True, (1, 2))
    assert await database.run(on_records(work)) == (
        [changed, Box("a")],
        [changed],
        [Item("i", "b")],
    )


async def test_a_record_is_read_once_until_anything_changes_it(database):
    def work(tx):
        boxes.save(tx, Box("a"))
        assert boxes.get(tx, "a") is boxes.one(tx, "a")
        for label, change in {
            "saved": lambda: boxes.save(tx, Box("a", "saved")),
            "amended": lambda: boxes.amend(tx, "a", label="amended"),
            "changed": lambda: boxes.change(tx, label="changed"),
            "run": lambda: Statement(boxes.table.update()).run(tx.db, label="run"),
            "raw": lambda: tx.db.exec_driver_sql("UPDATE boxes SET label = 'raw'"),
        }.items():
            change()
            assert boxes.one(tx, "a").label == label
        with tx.db.begin_nested() as savepoint:
            boxes.save(tx, Box("a", "undone"))
            assert boxes.one(tx, "a").label == "undone"
            savepoint.rollback()
        assert boxes.one(tx, "a").label == "raw"
        assert not items.get(tx, "i")
        items.add(tx, Item("i", "a"))
        assert items.get(tx, "i")
        boxes.remove(tx, "a")
        assert not items.get(tx, "i")

    await database.run(on_records(work))


async def test_a_prepared_query_takes_fixed_lists_and_those_that_vary(database):
    fixed = boxes.all.where(boxes.c.id.in_(["a", "b"]), boxes.c.label == sa.bindparam("label"))
    varying = boxes.all.where(boxes.c.id.in_(sa.bindparam("ids", expanding=True)))

    def work(tx):
        for record in (Box("a", "x"), Box("b", "y"), Box("c", "y")):
            boxes.save(tx, record)
        assert [boxes.first_of(tx, fixed, label=label).id for label in "xy"] == ["a", "b"]
        for ids in (["a"], ["b"], [], ["a", "c"]):
            assert [box.id for box in boxes.all_of(tx, varying, ids=ids)] == ids

    await database.run(on_records(work))


async def test_transactions_that_wait_together_share_a_commit_and_fail_alone(database):
    def fail(tx):
        boxes.save(tx, Box("failed"))
        assert boxes.get(tx, "failed")
        items.add(tx, Item("i", "a secret"))

    works = saving("a"), on_records(fail), on_records(boxes.get, "failed"), saving("b")
    a, failure, seen, b = await together(database, *map(database.run, works))
    assert (a, seen, b) == (Box("a"), None, Box("b"))
    assert isinstance(failure, IntegrityError) and "parameters: " not in str(failure)
    assert await stored(database) == ["a", "b"] and database.syncs == 1


async def test_nothing_is_confirmed_that_a_neighbour_has_rolled_back(database):
    runs = database.run(saving("a")), database.run(sa.Connection.rollback)
    assert [type(each) for each in await together(database, *runs)] == [StoreError] * 2
    assert await stored(database) == []


async def test_only_an_unsynced_transaction_goes_without_the_disk(database):
    def waits_for_the_disk(db, name):
        saving(name)(db)
        if db.dialect.name == "sqlite":
            return db.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        return db.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"

    ways = database.run_unsynced, database.run, database.run_unsynced
    runs = (run(waits_for_the_disk, name) for run, name in zip(ways, "abc", strict=True))
    assert await together(database, *runs) == [False, True, True]
    assert await database.run_unsynced(waits_for_the_disk, "d") is False
    assert await database.run(waits_for_the_disk, "e") is True
    assert await stored(database) == [*"abcde"]


@pytest.mark.parametrize("opener", [open_database])
async def test_a_full_disk_confirms_none_of_those_that_share_a_commit(database):
    await database.run(lambda db: db.exec_driver_sql("PRAGMA max_page_count = 1").all())
    works = saving("a"), saving("b", label="x" * 100_000), on_records(boxes.find)
    a, b, found = await together(database, *map(database.run, works))
    assert "disk is full" in str(a) and "disk is full" in str(b) and found == []
