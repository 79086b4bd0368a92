"""Jobs across `kill -9` of the gateway, on either side of their claim."""

import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.model import Call, Say
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def stored(orcalink, query):
    path = orcalink.folder / "data/gateway/gateway/gateway.db"
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as store:
        return store.execute(query).fetchone()[0]


async def test_a_gateway_killed_at_the_due_second_runs_each_job_once(orcalink, chat, model):
    orcalink.environment["TZ"] = "Asia/Tokyo"
    orcalink.host["mode"] = "auto"
    await orcalink.apart()
    task = model.script(Say("Reminder given."))
    proposal = Call("propose_schedule", {"when": "every 1d", "task": task})
    await chat.sees("is now your workstation", seconds=60)
    await chat.say(model.script(proposal, Say("Please confirm.")))
    card = await chat.sees("Asia/Tokyo", button="Confirm")
    await chat.tap(card, "Confirm")
    await chat.tap(await chat.sees(button="Run now"), "Run now")
    await chat.sees("Reminder given.")

    await chat.say("/cron in 3s sh echo before >> proof; echo First job ran")
    await until("the job", lambda: stored(orcalink, "SELECT count(*) FROM jobs") == 2)
    due_at = stored(orcalink, "SELECT min(due_at) FROM jobs")
    await until("its last moment", lambda: time.time() > due_at - 0.5)
    await orcalink.kill("gateway")
    await until("its time", lambda: time.time() > due_at)
    orcalink.start("gateway")
    await until("the first job", lambda: orcalink.read("proof"), 60)

    await chat.say("/cron in 1s sh echo after >> proof; echo Second job ran")
    claims = "SELECT count(*) FROM inbox WHERE id LIKE 'cron %'"
    await until("the claim", lambda: stored(orcalink, claims) == 2, 60)
    await orcalink.kill("gateway")
    orcalink.start("gateway")
    ended = "SELECT count(*) FROM turns WHERE job != '' AND phase = 'ended'"
    await until("all three runs to end", lambda: stored(orcalink, ended) == 3, 60)

    assert orcalink.read("proof").split() == ["before", "after"]
    assert model.starts(task) == 1 and stored(orcalink, "SELECT count(*) FROM jobs") == 1
