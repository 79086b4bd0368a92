"""What the store lets go of."""

import time

import pytest

from channels.web.files import Files
from channels.web.history import History
from channels.web.logins import Logins
from channels.web.tables import MIGRATIONS, RETENTION_SECONDS
from channels.web.wire import Entry
from storage.database import open_database


@pytest.fixture
async def database(tmp_path):
    async with open_database(tmp_path / "chat.sqlite", MIGRATIONS) as database:
        yield database


async def test_old_and_surplus_entries_go_for_each_user_apart(database, monkeypatch):
    monkeypatch.setattr("channels.web.history.MAX_ENTRIES", 2)
    history = await History.open(database)
    for user, name, at in [("bob", "old", 0), ("bob", "new", 9), *(("ada", n, 9) for n in "abc")]:
        await history.add(user, Entry(id=name, thread="", at=at))
    await history.prune(RETENTION_SECONDS + 1)
    for user, kept in (("ada", ["b", "c"]), ("bob", ["new"])):
        assert [entry.id for _, entry in (await history.changes(user, 0)).entries] == kept


async def test_the_oldest_files_make_room_and_all_expire(database, monkeypatch):
    monkeypatch.setattr("channels.web.files.QUOTA_BYTES", 10)
    files = Files(database)
    for name in "abc":
        await files.put("ada", name, b"12345")
    assert [await files.size("ada", name) for name in "abc"] == [None, 5, 5]
    await files.prune(time.time() + RETENTION_SECONDS + 1)
    assert await files.read("ada", "c") is None


async def test_a_link_expires_after_an_hour(database):
    secret = await Logins(database, ["ada"], lambda: 0).invite("ada")
    assert await Logins(database, ["ada"], lambda: 3601).redeem(secret) is None
    assert await Logins(database, ["ada"], lambda: 3599).redeem(secret)
