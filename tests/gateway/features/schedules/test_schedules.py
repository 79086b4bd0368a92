"""Jobs in a real gateway, whose clock the tests move."""

import re
import time
from dataclasses import replace

import pytest

from channels.protocol import HeldError
from gateway.features.schedules import runs, scheduler
from gateway.features.schedules.job import NOTHING_TO_REPORT
from gateway.features.schedules.tables import jobs as job_table
from gateway.store import tables
from gateway.upkeep import retention
from host_agent.api import events
from host_agent.api.invokes import Prompt, Stop
from host_agent.api.values import Setup
from tests.gateway.clock import ABOUT, DAY, HOUR, finish
from tests.support.waiting import until


async def test_a_job_runs_by_itself_again_and_again_in_fresh_sessions(office, chat):
    await chat.say("/cron every 1s check the build")
    first, second = await finish(office, "Green."), await finish(office, "Red.")

    assert first.text == second.text == "check the build" and first.session != second.session
    result = await chat.sees("Green.")
    assert "check the build" in result.text and "Job " in result.card.title
    await chat.press(await chat.button("Delete"), "Delete")
    await chat.sees("Deleted")
    await chat.say("/sessions")
    await office.settled()
    assert not [each for each in chat.shown.values() if "check the build" in each.buttons]

    await chat.press(result, "Continue this session")
    await chat.say("why?")
    asked = await until("it", lambda: [p for p in office.host.got(Prompt) if p.text == "why?"])
    assert asked[0].session == first.session


async def test_the_card_shows_three_runs_in_the_workstations_zone_until_one_is_chosen(
    office, chat, host, clock
):
    host.offer = host.offer.model_copy(update={"timezone": "America/New_York"})
    await office.share()
    await clock.reads("2027-01-15 07:00-05")
    await chat.say("/cron “0 9 * * 1-5” stand-up")
    card = await chat.sees("America/New_York")
    assert re.findall(r"\w+ \d+ Jan 09:00", card.text) == [
        f"{day} Jan 09:00" for day in ("Fri 15", "Mon 18", "Tue 19")
    ]
    assert list(card.buttons) == ["Pause", "Run now", "Delete"]

    await chat.say("/timezone berln")
    await chat.sees("/timezone Europe/Berlin")
    await chat.say("/timezone Berlin")
    await chat.sees("Next (Europe/Berlin)")
    assert await clock.reads("2027-01-15 09:00:01-05") == 0
    assert await clock.reads("2027-01-18 09:00:01+01") == 1
    await chat.say("/timezone")
    await chat.press(await chat.button("The workstation's"), "The workstation's")
    await chat.sees("Your time zone is America/New_York, where it is Mon 18 Jan 03:00")


@pytest.mark.parametrize(
    ("zone", "hour", "night", "expected"),
    [
        ("New York", 2, "2027-03-14 05:00Z", ["07:00"]),
        ("New York", 1, "2027-11-07 04:00Z", ["05:30"]),
        ("Berlin", 2, "2027-03-28 00:00Z", ["01:00"]),
        ("Berlin", 2, "2027-10-31 00:00Z", ["00:30"]),
    ],
)
async def test_a_job_runs_once_on_a_daylight_saving_night(
    office, chat, clock, zone, hour, night, expected
):
    await clock.reads(night)
    await chat.say(f"/timezone {zone}")
    await chat.say(f'/cron "30 {hour} * * *" back up')
    ran = []
    for _ in range(24):
        if await clock.passes(600) > len(ran):
            ran.append(time.strftime("%H:%M", time.gmtime(office.store.clock()))[:4] + "0")
            await finish(office)
    assert ran == expected and not chat.showing("Missed")


async def test_a_paused_job_waits_and_makes_up_for_nothing(office, chat, clock):
    await chat.say("/cron every 10m tidy")
    card = await chat.button("Pause")
    await chat.press(card, "Pause")
    card = await chat.button("Resume")
    assert await clock.passes(1900) == 0
    await chat.press(card, "Run now")
    await chat.press(card, "Run now")
    await chat.sees("has not finished")
    await finish(office)

    await chat.press(card, "Resume")
    assert await clock.passes(0) == 1
    assert await clock.passes(600) == 2
    code = re.search(r"Job (\w+)", card.text)[1]
    await chat.say(f"/cron Delete {code.lower()}")
    await chat.sees("is deleted")
    await chat.press(card, "Resume")
    await chat.sees("no such job")


async def test_a_job_keeps_its_setup_or_continues_its_session(office, chat, host, clock):
    mine = await office.running()
    setup = Setup(project="Blog", harness="claude", mode="auto", model="big", branch="wip")
    changed = events.SessionChanged(setup=setup, folder="/blog", commands=("compact",))
    await host.write(mine, changed, events.TurnEnded(outcome="done", answer="Ready."))
    await chat.sees("Ready.")
    for line in ["1m look", "2m --continue /Compact", "3m sh make", "4m /status"]:
        await chat.say(f"/cron in {line}")
    await chat.sees("/status cannot be scheduled")
    await chat.say("/new")

    await clock.passes(200)
    runs = {prompt.text: prompt for prompt in [await host.gets(Prompt) for _ in range(3)]}
    assert runs["look"].setup == setup.model_copy(update={"branch": None})
    assert runs["look"].session != mine.session == runs["/compact"].session
    assert runs["/compact"].slash and runs["make"].shell
    await office.stored(job_table, 0)


async def test_a_silent_job_speaks_only_when_it_has_something_to_say(office, chat, host, clock):
    await chat.say("/cron every 1h --silent any new errors?")
    await office.settled()
    said = set(chat.shown)
    await clock.passes(HOUR + 1)
    assert NOTHING_TO_REPORT in (await finish(office, f"**{NOTHING_TO_REPORT}**")).text
    await office.settled()
    assert set(chat.shown) == said and [call for call, _ in chat.calls].count("send") == len(said)

    await clock.passes(HOUR)
    await finish(office, "The disk is full.")
    assert NOTHING_TO_REPORT not in (await chat.sees("The disk is full.")).text
    await clock.passes(HOUR)
    await host.write(
        await host.gets(Prompt), events.TurnStarted(), events.TurnEnded(outcome="failed")
    )
    await chat.sees("Failed")


async def test_runs_never_overlap_and_the_chat_hears_of_it_once(office, chat, clock):
    await chat.say("/cron every 10m slow")
    assert [await clock.passes(601) for _ in range(4)] == [1, 1, 1, 1]
    await finish(office)
    assert await clock.passes(601) == 2
    await chat.sees("Fine.")
    assert len(chat.showing("Skipped the run")) == 1


async def test_a_resumed_run_is_still_the_jobs(office, chat, host, clock):
    await chat.say("/cron every 10m slow")
    await clock.passes(601)
    interrupted = events.TurnEnded(outcome="interrupted")
    await host.write(await host.gets(Prompt), events.TurnStarted(), interrupted)
    await chat.press(await chat.button("Resume"), "Resume")
    assert [await clock.passes(0), await clock.passes(601)] == [2, 2]


async def test_a_job_waits_for_its_workstation_and_catches_up_once(office, chat, host, clock):
    await chat.say("/cron every 10m poll")
    await chat.say("/cron in 5m remind me")
    await office.host_leaves()
    assert [await clock.passes(HOUR - 100) for _ in range(3)] == [0, 0, 0]
    await until("both reports", lambda: len(chat.showing("Missed the run")) == 2)

    host.connect()
    assert (await finish(office)).text == "poll"
    assert await clock.passes(0) == 1
    single = next(each for each in chat.showing("remind me") if each.buttons)
    assert list(single.buttons) == ["Run now", "Delete"]
    await chat.press(single, "Run now")
    assert (await finish(office)).text == "remind me"
    await until("the single one's card to close", lambda: len(chat.showing("Missed the run")) == 1)


async def test_a_run_that_waits_for_a_tap_gives_way_to_the_next(office, chat, host, clock):
    await chat.say("/cron every 1h poll")
    await office.host_leaves()
    await chat.press(await chat.button("Run now"), "Run now")
    office.ahead += 1000
    host.connect()
    await office.stored(tables.turns, 1, tables.turns.c.phase == "held")
    assert await clock.passes(HOUR - 900) == 2
    assert (await host.gets(Prompt)).key not in (await host.gets(Stop)).turns


@pytest.mark.parametrize("claimed", [False, True])
async def test_a_restart_at_the_due_second_runs_the_job_once(office, chat, host, clock, claimed):
    await chat.say("/cron every 1h deploy")
    if claimed:
        host.replies[Prompt] = TimeoutError()  # so the prompt is still the gateway's to send
        await clock.passes(HOUR + 0.5)
    await office.stop()
    office.ahead, host.replies = HOUR + 0.5, {}
    await office.start()

    await finish(office)
    await office.restart()
    assert await clock.passes(0) == 1
    assert len({prompt.key for prompt in host.got(Prompt)}) == 1 and not chat.showing("Missed")


async def test_a_failure_while_claiming_leaves_the_occurrence_unclaimed(office, chat, clock):
    await chat.say("/cron in 1h deploy")

    def dies(tx):
        runs.run_due(replace(tx, now=tx.now + HOUR + 1), ABOUT)
        assert tables.turns.count(tx) == 1
        raise OSError

    with pytest.raises(OSError):
        await office.store.run(dies)
    assert [await clock.passes(0), await clock.passes(HOUR + 1)] == [0, 1]


async def test_a_clock_that_jumps_neither_repeats_a_run_nor_strands_the_job(office, chat, clock):
    await clock.reads("2027-01-15 08:00Z")
    await chat.say('/cron "0 9 * * *" report')
    assert await clock.reads("2027-01-15 09:00:01Z") == 1
    await finish(office)
    await clock.reads("2027-01-15 08:30Z")
    assert await clock.reads("2027-01-15 09:00:01Z") == 1

    assert await clock.reads("2031-06-01 12:00Z") == 1
    await chat.sees("Missed the run of Sat 16 Jan 09:00 (2027)")
    await clock.reads("2027-01-15 10:00Z")
    assert await clock.reads("2027-01-16 09:00:01Z") == 2


async def test_a_computer_that_slept_is_noticed_without_the_timer(office, chat, monkeypatch):
    monkeypatch.setattr(scheduler, "RECHECK_SECONDS", 0.05)
    await chat.say("/cron in 5h wake up")
    await office.settled()
    office.ahead += 5 * HOUR + 60
    assert (await finish(office)).text == "wake up"


async def test_a_restored_gateway_runs_nothing_until_it_is_resumed(office, chat, clock):
    await chat.say("/cron every 10m deploy")
    office.ahead += 601
    await office.return_from_backup()
    await office.online(1)

    assert await clock.passes(0) == 0
    await chat.press(await chat.button("Resume"), "Resume")
    assert [await clock.passes(0), await clock.passes(600)] == [0, 1]


async def test_retention_keeps_what_a_job_needs(office, chat, clock):
    await chat.say("/cron in 300d --continue renew the certificate")
    await chat.say("/cron in 300d renew the domain")
    await office.settled()
    office.ahead += 299 * DAY
    await office.store.run(retention.prune)
    assert await clock.passes(DAY + 1) == 2


async def test_the_card_keeps_up_with_the_runs_and_with_the_workstations_zone(
    office, chat, host, clock
):
    await clock.reads("2027-01-15 08:00Z")
    await chat.say('/cron "0 9 * * *" report')
    assert await clock.reads("2027-01-15 09:00:01Z") == 1
    assert "Fri 15 Jan" not in (await chat.sees("Mon 18 Jan 09:00")).text
    await finish(office)

    host.offer = host.offer.model_copy(update={"timezone": "Asia/Tokyo"})
    await office.share()
    await chat.sees("Next (Asia/Tokyo)")
    assert await clock.reads("2027-01-16 09:00:01+09") == 2


async def test_results_do_not_pile_up_before_a_chat_that_takes_none(
    office, chat, clock, monkeypatch
):
    def hold(_sent):
        raise HeldError("Not until someone writes")

    monkeypatch.setattr(runs, "MOST_UNSENT", 2)
    await chat.say("/cron every 10m poll")
    await office.settled()
    chat.objection = hold
    for _ in range(2):
        await clock.passes(601)
        await finish(office)
    assert await clock.passes(601) == 2

    chat.objection = lambda _: None
    await chat.say("/status")
    await chat.sees("had not yet reached this chat")
    await office.settled()
    assert await clock.passes(601) == 3
