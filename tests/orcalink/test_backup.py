"""`orcalink backup` and `restore` on real stores, through the command line."""

import asyncio
import json
import sqlite3
import stat
import threading
import time
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import pytest
from typer.testing import CliRunner

from channels.web import tables as web_tables
from channels.web.logins import Logins
from gateway.links import sync
from gateway.people import people as gateway_people
from gateway.settings import PersonSettings
from gateway.store.transaction import open_store as open_gateway_store
from host_agent.policy.redaction import Redactor
from host_agent.store import epochs
from host_agent.store.transaction import open_store as open_host_store
from orcalink.cli import app
from orcalink.process import claim
from relay.identity import Identity
from storage.database import open_database

FILES = [
    "gateway/files/" + "a" * 64,
    "gateway/channels/wechat/login.json",
    "host/pairing.json",
    "host/memory/博客%2Fv2.md",
]
CHAT = "gateway/channels/web/chat.sqlite"


class Installation:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.data, self.config = folder / "data", folder / "orcalink.toml"
        self.config.write_text('data_dir = "data"')

    def run(self, *arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--config", str(self.config)])

    def write(self, name, text):
        (self.data / name).parent.mkdir(parents=True, exist_ok=True)
        (self.data / name).write_text(text)

    def contents(self):
        files = (path for path in self.data.rglob("*") if path.is_file() and path.name != "lock")
        return {path: path.read_bytes() for path in files}

    async def epochs(self):
        async with (
            open_gateway_store(self.data / "gateway/gateway.db", time.time) as gateway,
            open_host_store(self.data / "host", Redactor(set())) as host,
        ):
            return await gateway.run(sync.epoch), await host.run(epochs.own)


@pytest.fixture
def old(tmp_path):
    old = Installation(tmp_path / "old")
    asyncio.run(old.epochs())
    for part in ("gateway", "host"):
        Identity.load_or_create(old.data / part / "identity.pem")
    for name in [*FILES, "host/worktrees/shop/work.py", "host/indexes/s1/.env"]:
        old.write(name, "then")
    return old


@pytest.fixture
def backup(old, tmp_path):
    assert old.run("backup", tmp_path / "backup.zip").exit_code == 0
    return tmp_path / "backup.zip"


def rewritten(backup, changes):
    with ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    with ZipFile(backup, "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)


def test_a_backup_moves_to_a_new_machine_privately_with_new_epochs(old, backup, tmp_path):
    new = Installation(tmp_path / "new")
    assert "Restored the gateway and the host" in new.run("restore", backup).output

    for name in [*FILES, "gateway/identity.pem", "host/identity.pem"]:
        assert (new.data / name).read_bytes() == (old.data / name).read_bytes()
    assert not (new.data / "host/worktrees").exists()
    assert not (new.data / "host/indexes").exists()
    assert not [path for path in (backup, *new.data.rglob("*")) if path.stat().st_mode & 0o077]
    first = asyncio.run(new.epochs())
    new.run("restore", backup)
    assert len({*asyncio.run(old.epochs()), *first, *asyncio.run(new.epochs())}) == 6


def test_a_store_that_is_being_written_is_copied_as_of_one_moment(old, tmp_path):
    (old.data / CHAT).parent.mkdir()
    done = threading.Event()
    with closing(sqlite3.connect(old.data / CHAT, check_same_thread=False)) as live:
        live.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0;"
            "CREATE TABLE ledger (n); INSERT INTO ledger VALUES (1), (-1)"
        )

        def write():
            while not done.wait(0.001):
                live.executescript("BEGIN; INSERT INTO ledger VALUES (1), (-1); COMMIT")

        (writer := threading.Thread(target=write)).start()
        with claim(old.data / "gateway"):
            result = old.run("backup", tmp_path / "live.zip")
        done.set()
        writer.join()
    assert result.exit_code == 0
    new = Installation(tmp_path / "new")
    new.run("restore", tmp_path / "live.zip")
    with closing(sqlite3.connect(new.data / CHAT)) as copy:
        assert copy.execute("SELECT count(*) > 0, sum(n) FROM ledger").fetchone() == (1, 0)


def test_a_restore_keeps_what_it_replaces_and_leaves_worktrees_alone(old, backup):
    for name in ("host/pairing.json", "host/worktrees/shop/work.py", "host/host.db-wal"):
        old.write(name, "since")
    said = old.run("restore", backup).output
    [kept] = (old.data / "host/replaced").iterdir()
    assert str(kept) in said and (kept / "pairing.json").read_text() == "since"
    assert (old.data / "host/pairing.json").read_text() == "then"
    assert (old.data / "host/worktrees/shop/work.py").read_text() == "since"
    assert not (old.data / "host/host.db-wal").exists()


def test_shares_and_link_codes_do_not_return(old, tmp_path):
    tables = {"host/host.db": "shares", "gateway/gateway.db": "link_codes"}
    for name, table in tables.items():
        with closing(sqlite3.connect(old.data / name)) as store, store:
            blanks = ["0" for _ in store.execute(f"PRAGMA table_info({table})")]
            store.execute(f"INSERT INTO {table} VALUES ({', '.join(blanks)})")
    old.run("backup", tmp_path / "backup.zip")
    old.run("restore", tmp_path / "backup.zip")
    for name, table in tables.items():
        with closing(sqlite3.connect(old.data / name)) as store:
            assert store.execute(f"SELECT * FROM {table}").fetchall() == []


def test_what_the_replaced_store_revoked_stays_revoked_and_logins_end(old, tmp_path):
    def execute(name, statement):
        with closing(sqlite3.connect(old.data / name)) as store, store:
            return store.execute(statement).fetchall()

    async def set_up():
        people = {name: PersonSettings() for name in ("bob", "eve")}
        async with open_gateway_store(old.data / "gateway/gateway.db", time.time) as gateway:
            await gateway.run(gateway_people.enrol, people)
        async with open_database(old.data / CHAT, web_tables.MIGRATIONS) as web:
            await Logins(web, ["bob"]).invite("bob")

    asyncio.run(set_up())
    old.run("backup", tmp_path / "backup.zip")
    execute("gateway/gateway.db", "UPDATE people SET standing = 'removed' WHERE id = 'eve'")
    assert "!confirm " in old.run("restore", tmp_path / "backup.zip").output
    assert execute("gateway/gateway.db", "SELECT id FROM people WHERE standing = 'removed'") == [
        ("eve",)
    ]
    assert execute(CHAT, "SELECT * FROM secrets") == []


def test_a_restore_is_refused_while_either_part_runs(old, backup):
    before = old.contents()
    with claim(old.data / "host"):
        result = old.run("restore", backup)
    assert result.exit_code == 1 and "Stop it" in result.output and old.contents() == before


def test_a_restore_that_fails_halfway_puts_everything_back(old, backup, monkeypatch):
    def rename(source, target, really=Path.rename):
        if source.name == "pairing.json":
            raise PermissionError(13, "Permission denied")
        return really(source, target)

    before = old.contents()
    monkeypatch.setattr(Path, "rename", rename)
    assert "Nothing was restored" in old.run("restore", backup).output
    assert old.contents() == before


def link(name):
    member = ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


NEWER = json.dumps({"format": 2, "created": "2030-01-01T00:00:00Z"})


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"orcalink-backup.json": None}, "was not made by"),
        ({"orcalink-backup.json": NEWER}, "newer Orcalink"),
        ({"host/host.db": None}, "lacks host/host.db"),
        ({"host/host.db": "not a database " * 99}, "host is unusable"),
        ({"host/identity.pem": "not a key"}, "host is unusable"),
        ({"host/../../escaped": "x"}, "which no backup does"),
        ({"host//escaped": "x"}, "which no backup does"),
        ({"host/..\\escaped": "x"}, "which no backup does"),
        ({"host/worktrees/shop/work.py": "x"}, "which no backup does"),
        ({link("host/files/link"): "../.."}, "which no backup does"),
    ],
)
def test_a_bad_archive_is_refused_and_changes_nothing(old, backup, tmp_path, changes, why):
    rewritten(backup, changes)
    before = old.contents()
    result = old.run("restore", backup)
    assert result.exit_code == 1 and why in result.output
    assert old.contents() == before and not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: data[:300] + bytes(50) + data[350:]]
)
def test_a_damaged_file_is_refused(old, backup, damage):
    backup.write_bytes(damage(backup.read_bytes()))
    before = old.contents()
    assert "is damaged" in old.run("restore", backup).output and old.contents() == before


def test_a_backup_replaces_only_a_backup_and_never_with_a_damaged_store(old, backup, tmp_path):
    assert old.run("backup", backup).exit_code == 0
    assert "is no backup" in old.run("backup", old.config).output
    assert "Put it outside" in old.run("backup", old.data / "host/copy.zip").output
    assert "no folder" in old.run("backup", tmp_path / "absent/copy.zip").output
    assert "nothing to back up" in Installation(tmp_path / "new").run("backup", backup).output
    good = backup.read_bytes()
    old.write("host/memory/shop 10:30.md", "a copy made by hand")
    assert "10:30.md. Rename it" in old.run("backup", backup).output
    (old.data / "host/memory/shop 10:30.md").unlink()
    old.write("host/host.db", "not a database " * 99)
    assert "No backup was written" in old.run("backup", backup).output
    assert backup.read_bytes() == good
