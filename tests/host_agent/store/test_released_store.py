"""A store that the first release wrote, as its host died during an approval, opens whole."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from host_agent.api import invokes
from host_agent.api.events import RequestSettled
from host_agent.api.sharing import SetShare
from host_agent.api.values import Excerpt, Share
from host_agent.harnesses.protocol import Conversation
from host_agent.policy.redaction import Redactor
from host_agent.store import sessions, turns
from host_agent.store.transaction import open_store

BOB = Share(project="shop", person="bob", rights=["prompt"])


@pytest.fixture(autouse=True)
def released(rig):
    rig.data.mkdir()
    dump = Path(__file__).with_name("released_store.sql").read_text("utf-8")
    with closing(sqlite3.connect(rig.data / "host.db")) as db, db:
        db.executescript(dump.replace("ROOT", str(rig.root)))
        for table, column in {
            "sessions": "used",
            "turns": "changed",
            "receipts": "created",
        }.items():
            db.execute(f"UPDATE {table} SET {column} = ?", [time.time()])


async def test_every_field_is_kept(rig):
    async with open_store(rig.data, Redactor(())) as store:
        plain, tied = [await store.run(sessions.get, name) for name in ("s", "tied")]
        asking, queued = await store.run(turns.unfinished)
    assert (plain.always, plain.attributes) == (("$ touch first",), {})
    assert (tied.folder, tied.model, tied.mode) == (Path("/code/博客"), "007", "auto")
    assert (tied.parent, tied.label) == ("lead", "ios")
    assert tied.conversations == {"pi": Conversation("c", "pi --session c")}
    assert tied.attributes == {
        "branch": "orcalink/a",
        "terminals": ["dev"],
        "team": "t",
        "runs_on": "mac",
        "led_from": "laptop",
        "guest_worktree": True,
        "plan": "p",
        "delegating": True,
    }
    assert (tied.described().setup.branch, tied.described().terminals) == ("orcalink/a", ("dev",))
    assert (asking.state, asking.person, asking.joint) == ("running", "ada", "\n")
    assert queued.excerpts == (Excerpt(author="Ada", text="[1]", foreign=False),)


async def test_the_host_goes_on_where_it_died(rig):
    async with rig.running():
        assert (await rig.sees(RequestSettled, count=2)).settlement == "void"
        (waiting,) = (await rig.invoke(invokes.Hello(epoch=""))).unfinished
        assert (await rig.ended(waiting)).answer == "排队 q\n"
        assert (await rig.turn("touch first")).outcome == "done"

        ended = BOB.model_copy(update={"rights": ()})
        for key, shares in (("share", (BOB,)), ("new", ())):  # the first key has been obeyed
            await rig.order(SetShare, key=key, share=ended)
            assert (await rig.invoke(invokes.Hello(epoch=""))).workstation.shares == shares


async def test_a_waiting_prompt_keeps_what_follows_a_nul(rig):
    with closing(sqlite3.connect(rig.data / "host.db")) as db, db:
        db.execute(r"UPDATE turns SET record = replace(record, 'echo ', 'a\u0000b ')")
    async with open_store(rig.data, Redactor(())) as store:
        assert (await store.run(turns.unfinished))[-1].text.startswith("a\0b ")
