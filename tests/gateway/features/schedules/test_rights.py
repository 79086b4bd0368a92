"""Who may set, run and hear of a job, and how far its runs may go."""

import time

import pytest

from gateway.features.schedules.tables import jobs as job_table
from gateway.settings import PersonSettings
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Prompt, Receipt
from host_agent.api.schedule import ScheduleProposed
from host_agent.api.values import Problem, Setup, Share
from tests.gateway.clock import HOUR, finish
from tests.support.memory_channel import BOB, MemoryChannel
from tests.support.waiting import until


@pytest.mark.parametrize(
    "ending", ["/share bob off", "/people remove bob", "/people role bob viewer", "expiry"]
)
async def test_a_job_ends_with_its_creators_rights(office, chat, clock, ending):
    until_then = time.time() + HOUR / 2
    await office.share(Share(project="shop", person="bob", rights=("prompt",), until=until_then))
    await chat.say("/cron every 1h peek", BOB)
    await office.stored(job_table, 1)
    if ending == "expiry":
        assert await clock.passes(HOUR + 1) == 0
    else:
        await chat.say(ending)
    if "remove" in ending:
        await chat.press(await chat.button("Remove"), "Remove")
    assert await office.store.run(job_table.count) == 0
    if "remove" not in ending:
        assert (await chat.sees("This job has ended")).to.chat == BOB.id


async def test_revoking_a_workstation_ends_its_jobs(office, chat):
    await chat.say("/cron every 1h peek")
    await office.store.run(tables.hosts.change, local=False)
    await chat.say("/host revoke laptop")
    await chat.press(await chat.button("Revoke"), "Revoke")
    await chat.sees("This job has ended")
    assert await office.store.run(job_table.count) == 0


async def test_an_owner_can_stop_a_guests_job_but_a_guest_not_the_owners(office, chat, host):
    await office.share(Share(project="shop", person="bob", rights=("prompt",)))
    await chat.say("/cron every 1h private")
    await chat.say("/cron every 1h hers", group="g", addressed=True)
    await chat.say("/cron every 1h his", BOB, group="g", addressed=True)
    hers, his = await chat.sees("hers"), await chat.sees("his")

    await chat.press(hers, "Delete", BOB)
    await chat.sees("This job is ada's")
    await chat.press(his, "Run now")
    await chat.sees("This job is bob's")
    await chat.press(his, "Pause")
    await chat.say("/cron", group="g", addressed=True)
    listed = await chat.sees("Scheduled jobs")
    assert "Paused · bob" in listed.text and "private" not in listed.text
    assert len(listed.buttons) == 2 and not host.got(Prompt)


async def test_a_group_does_not_hear_from_a_session_that_has_left_it(office, chat, clock):
    await chat.say("plan it", group="g", addressed=True)
    await finish(office)
    await chat.say("/cron every 1h --continue sum up", group="g", addressed=True)
    await chat.say("/sessions 1")
    assert await clock.passes(HOUR + 1) == 0
    await chat.sees("has moved to another chat")


async def test_a_job_that_its_workstation_refuses_is_paused(office, chat, host, clock):
    host.replies[Prompt] = Receipt(refusal=Problem(code="sh_off"))
    await chat.say("/cron every 1m sh make")
    await clock.passes(61)
    await chat.sees("refused this job's last run")
    assert await clock.passes(600) == 1


async def test_jobs_are_limited_in_size_rate_and_number(office, chat):
    await office.host_leaves()
    await chat.say("/cron in 1h " + "x" * 4001)
    await chat.sees("4,000")
    for _ in range(3):
        await chat.say("/cron every 1s spin")
    await chat.sees("more than 120 times a minute")
    for _ in range(19):
        await chat.say("/cron in 1h later")
    await chat.sees("already have 20 jobs")
    assert await office.store.run(job_table.count) == 20


async def test_a_proposal_runs_only_once_its_person_confirms_it(office, chat, host, clock):
    prompt = await office.running()
    for when in ("every 2h", "in 1m", "in 999d"):
        proposed = ScheduleProposed(turn=prompt.key, when=when, text=f"Do {when}")
        await host.write(prompt, events.FeatureEvent(**proposed.model_dump()))
    await chat.sees("cannot be scheduled")
    regular, single = await chat.sees("Do every 2h"), await chat.sees("Do in 1m")
    assert list(regular.buttons) == ["Confirm", "Dismiss"]
    assert await clock.passes(3 * HOUR) == 0

    await chat.press(regular, "Confirm", BOB)
    await chat.sees("This job is ada's")
    await chat.press(single, "Confirm")
    await chat.sees("time has passed")
    await chat.press(regular, "Confirm")
    assert [await clock.passes(HOUR + 60), await clock.passes(HOUR)] == [0, 1]


@pytest.mark.parametrize("capped", [False, True])
async def test_a_proposal_is_shown_in_full_and_runs_as_capped_as_its_turn(
    office, chat, host, clock, capped
):
    prompt = await office.running()
    changed = events.SessionChanged(setup=Setup(mode="auto"), folder="/shop")
    text = "Tidy\u202e up"
    proposed = ScheduleProposed(turn=prompt.key, when="every 1h", text=text, capped=capped)
    await host.write(prompt, changed, events.FeatureEvent(**proposed.model_dump()))
    card = await chat.sees(r"Tidy\u202e up")
    assert ("· ask ·" if capped else "· auto ·") in card.text
    await chat.press(card, "Confirm")
    await clock.passes(HOUR + 1)
    run = await host.gets(Prompt)
    assert run.scheduled and run.capped == capped


@pytest.mark.parametrize("gone", ["channel", "account"])
async def test_a_job_is_paused_once_its_results_would_not_reach_its_creator(
    office, chat, host, gone
):
    office.other_channels = {"old": (old := MemoryChannel())}
    office.people["ada"] = PersonSettings(role="admin", accounts=["chat:1", "old:1"])
    await office.restart()
    await old.say("/cron every 1h report")
    await old.button("Pause")

    accounts = ["chat:1", "old:9"] if gone == "account" else ["chat:1"]
    office.people["ada"] = PersonSettings(role="admin", accounts=accounts)
    office.other_channels = {"old": old} if gone == "account" else {}
    await office.stop()
    office.ahead = HOUR + 1
    await office.start()
    await chat.press(await chat.sees("taken out of the settings"), "Resume")
    await until("the refusal", lambda: len(chat.showing("taken out of the settings")) == 2)
    assert await office.store.run(tables.turns.count) == 0
