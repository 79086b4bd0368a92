import asyncio
import sys

import pytest
from sqlalchemy import inspect

from storage.database import open_database
from storage.migrate import StoreError

REVISION = """
from alembic import op
revision, down_revision = {revision!r}, {parent!r}
def upgrade():
    op.execute("CREATE TABLE t{revision} (a INTEGER)")
    {then}
"""


def add_revision(folder, revision, parent=None, then=""):
    folder.mkdir(exist_ok=True)
    (folder / f"{revision}.py").write_text(
        REVISION.format(revision=revision, parent=parent, then=then)
    )
    return folder


async def tables_of(opener, path, migrations):
    async with opener(path, migrations) as database:
        return set(await database.run(lambda db: inspect(db).get_table_names())) - {
            "alembic_version"
        }


async def test_a_store_that_is_up_to_date_opens_without_alembic(tmp_path, opener, monkeypatch):
    path, migrations = tmp_path / "a.db", add_revision(tmp_path / "m", "1")
    await tables_of(opener, path, migrations)
    monkeypatch.setitem(sys.modules, "alembic.script", None)
    assert await tables_of(opener, path, migrations) == {"t1"}


async def test_an_older_store_is_brought_up_to_date_and_a_newer_one_refused(tmp_path, opener):
    path, old, new = tmp_path / "a.db", add_revision(tmp_path / "old", "1"), tmp_path / "new"
    add_revision(add_revision(new, "1"), "2", "1")
    assert await tables_of(opener, path, old) == {"t1"}
    assert await tables_of(opener, path, new) == {"t1", "t2"}
    with pytest.raises(StoreError, match="newer Orcalink"):
        await tables_of(opener, path, old)


async def test_a_migration_that_fails_changes_nothing(tmp_path, opener):
    path, good, bad = tmp_path / "a.db", add_revision(tmp_path / "good", "1"), tmp_path / "bad"
    await tables_of(opener, path, good)
    add_revision(add_revision(bad, "1"), "2", "1", then="op.execute('NONSENSE')")
    with pytest.raises(StoreError):
        await tables_of(opener, path, bad)
    assert await tables_of(opener, path, good) == {"t1"}


async def test_a_failed_transaction_leaves_nothing(tmp_path, opener):
    def fail(db):
        db.exec_driver_sql("INSERT INTO t1 VALUES (1)")
        raise KeyError

    async with opener(tmp_path / "a.db", add_revision(tmp_path / "m", "1")) as database:
        with pytest.raises(KeyError):
            await database.run(fail)
        assert await database.run(lambda db: db.exec_driver_sql("SELECT * FROM t1").all()) == []


async def test_stores_that_open_at_once_each_get_their_own_tables(tmp_path):
    slow = add_revision(tmp_path / "m", "1", then="__import__('time').sleep(0.05)")
    add_revision(slow, "2", "1")
    stores = (tables_of(open_database, tmp_path / f"{n}.db", slow) for n in range(3))
    assert await asyncio.gather(*stores) == [{"t1", "t2"}] * 3
