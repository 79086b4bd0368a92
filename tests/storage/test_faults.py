"""A full disk and a damaged file."""

from contextlib import suppress

import pytest

from storage.database import open_database
from storage.migrate import StoreError


def add(db, size=1):
    db.exec_driver_sql("INSERT INTO t VALUES (?)", ("x" * size,))


def count(db):
    return len(db.exec_driver_sql("SELECT a FROM t").all())


def leave_room(db, pages):
    """Past this, SQLite fails just as it does on a full disk."""
    db.exec_driver_sql(f"PRAGMA max_page_count = {pages}")


def carelessly(db, work, *args):
    with suppress(Exception), db.begin_nested():
        work(db, *args)


async def test_a_full_disk_confirms_nothing_says_so_once_and_passes(tmp_path, migrations, caplog):
    async with open_database(tmp_path / "a.db", migrations) as database:
        await database.run(add)
        await database.run(leave_room, 1)
        for work in ((add, 100_000), (carelessly, add, 100_000)):
            with pytest.raises(StoreError, match=r"a\.db cannot be used: the disk is full. Free"):
                await database.run(*work)
        assert await database.run(count) == 1
        assert database.trouble and caplog.text.count("the disk is full") == 1

        await database.run(leave_room, 1000)
        await database.run(add, 100_000)
        assert await database.run(count) == 2 and not database.trouble


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path, migrations):
    (path := tmp_path / "a.db").write_text(text := "not a database " * 100)
    with pytest.raises(StoreError, match=r"a\.db cannot be opened: it is damaged.*a backup"):
        async with open_database(path, migrations):
            pass
    assert path.read_text() == text


async def test_damage_that_shows_later_ends_all_use_even_if_it_is_caught(tmp_path, migrations):
    async with open_database(path := tmp_path / "a.db", migrations) as database:
        for _ in range(50):
            await database.run(add, 1000)
    whole = path.read_bytes()
    path.write_bytes(damaged := whole[:30_000] + b"\xff" * 12_000 + whole[42_000:])

    async with open_database(path, migrations) as database:
        for use in (database.run(carelessly, count), database.run(add), database.watch()):
            with pytest.raises(StoreError, match=r"it is damaged.*restore a backup"):
                await use
    assert path.read_bytes() == damaged
