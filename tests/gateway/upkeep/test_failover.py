"""Another machine takes a gateway's store over, and a store that cannot be written."""

import asyncio
import threading

import pytest

from channels.protocol import Attachment, UnavailableError
from gateway.delivery import loop
from gateway.store import copies, tables
from gateway.upkeep import retention
from host_agent.api import events
from host_agent.api.invokes import Prompt
from host_agent.api.values import File
from storage.migrate import StoreError
from tests.support.waiting import until

on_postgres = pytest.mark.parametrize(
    "database", [pytest.param("postgres", marks=pytest.mark.slow)]
)
on_sqlite = pytest.mark.parametrize("database", ["sqlite"])


async def chunks(data):
    yield data


def outage(_sent):
    raise UnavailableError("down")


@on_postgres
async def test_the_key_and_files_on_their_way_reach_a_machine_that_never_had_them(
    office, chat, host
):
    running = await office.running()
    chat.objection = outage
    blob = await host.blobs.put(chunks(b"a,b"), 10)
    file = File(name="t.csv", media_type="text/csv", size=blob.size, digest=blob.digest)
    await host.write(running, events.FileSent(file=file))
    desired_cards = tables.desired_cards
    await office.stored(
        desired_cards, 1, desired_cards.c.file.is_not(None), desired_cards.c.fetch_from.is_(None)
    )
    await office.host_leaves()
    chat.files = {"a": b"picture"}
    await chat.say("look", attachments=(Attachment("a", "photo.jpg"),))
    await office.stored(tables.drafts, 0)
    office.ahead = 2 * retention.FILE_SECONDS
    await office.store.run(retention.prune)

    await office.stop()
    office.machine, office.ahead, chat.objection = "standby", 0, lambda sent: None
    await office.start()
    await chat.sees("a,b")
    host.connect()
    [photo] = (prompt := await host.gets(Prompt)).files
    assert host.blobs.path(photo.digest).read_bytes() == b"picture"
    await host.answer(prompt, "A picture.")  # until then its files are kept for a retry
    await chat.sees("A picture.")

    await office.settled()
    office.ahead = 2 * retention.FILE_SECONDS
    await office.store.run(retention.prune)
    assert [each.id for each in await office.store.run(tables.copies.find)] == ["identity.pem"]


@on_postgres
async def test_a_login_that_a_channel_renews_reaches_the_next_machine(office):
    folder, kept = office.folder / "gateway", tables.copies
    (login := folder / "channels/wechat/login.json").parent.mkdir(parents=True)
    login.write_text("old")
    (passing := login.with_name("number")).touch()
    following = asyncio.create_task(copies.follow(office.store, folder))
    await office.stored(kept, 3)
    login.write_text("new")
    passing.unlink()
    await office.stored(kept, 1, kept.c.data == b"new")
    await office.stored(kept, 2)
    following.cancel()

    office.machine = "standby"
    await office.restart()
    [arrived] = (office.folder / "standby/channels/wechat").iterdir()
    assert arrived.read_text() == "new" and arrived.stat().st_mode & 0o777 == 0o600


@on_postgres
async def test_a_gateway_frozen_just_before_a_send_does_not_make_it(office, chat, monkeypatch):
    def fits(_card):  # after the store was read, and before the send
        monkeypatch.setattr("storage.postgres.leader_lock.LEASE_SECONDS", -1)
        return True

    def vouch():
        try:
            real()
        except StoreError:
            refusals.append(threading.current_thread())
            raise

    chat.fits = fits
    await office.restart()
    refusals, real, office.store.database.vouch = [], office.store.database.vouch, vouch
    await chat.say("/status")
    await until("a send or a refusal", lambda: chat.calls or threading.main_thread() in refusals)
    assert not chat.calls


def set_writable(tx, writable):
    tx.db.exec_driver_sql(f"PRAGMA query_only = {not writable}")


@on_sqlite
async def test_while_nothing_can_be_stored_nothing_is_acknowledged_or_sent_twice(
    office, chat, host, monkeypatch
):
    monkeypatch.setattr(loop, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr("gateway.keyed_tasks.RETRY_SECONDS", 0.01)
    prompt = await office.running()
    send = chat.send

    async def send_as_the_disk_fills(*what):
        await office.store.run(set_writable, False)
        chat.send = send
        return await send(*what)

    chat.send = send_as_the_disk_fills
    await chat.say("/help")
    await until("the trouble", lambda: office.store.database.trouble)
    receipts = len(chat.receipts)
    for _ in range(20):  # as the platform tries again and again
        with pytest.raises(StoreError, match="cannot be used"):
            await chat.say("more work")
        await asyncio.sleep(0.01)
    await host.answer(prompt, "Done meanwhile.")
    assert len(chat.receipts) == receipts

    await office.store.run(set_writable, True)
    await chat.sees("Done meanwhile.")
    await office.settled()
    texts = [sent.text for call, sent in chat.calls if call == "send"]
    assert len(texts) == len(set(texts)) and len(host.got(Prompt)) == 1


async def test_a_channel_that_fails_as_it_is_stopped_does_not_keep_the_gateway_alive(office, chat):
    runs = []

    async def run(inlet):
        runs.append(inlet)
        try:
            await asyncio.Event().wait()
        finally:
            raise StoreError("lost")

    chat.run = run
    await office.restart()
    await until("the channel", lambda: runs)
    async with asyncio.timeout(60):
        await office.stop()
    assert len(runs) == 1
