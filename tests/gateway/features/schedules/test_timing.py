"""What a timing means, and how one is read."""

from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cards.wording import Words
from gateway.features.schedules.job import Task
from gateway.features.schedules.parsing import task_in, timing_in
from gateway.features.schedules.timing import Crontab, Every, Once, occurrences
from gateway.model import RefusalError
from gateway.views import zones

NEW_YORK, BERLIN = ZoneInfo("America/New_York"), ZoneInfo("Europe/Berlin")


def at(written):
    return int(datetime.fromisoformat(written).timestamp())


NOW = at("2027-01-15 10:00+01")  # a Friday


@pytest.mark.parametrize(
    ("zone", "line", "after", "expected"),
    [
        (NEW_YORK, "30 2 * * *", "03-13 12:00-05", ["03-14 03:00-04", "03-15 02:30-04"]),
        (BERLIN, "30 2 * * *", "03-27 12:00+01", ["03-28 03:00+02", "03-29 02:30+02"]),
        (BERLIN, "0,30 2,3 * * *", "03-27 12:00+01", ["03-28 03:00+02", "03-28 03:30+02"]),
        (NEW_YORK, "0 0 * * *", "03-13 12:00-05", ["03-14 00:00-05", "03-15 00:00-04"]),
        (BERLIN, "0 0 * * *", "03-27 12:00+01", ["03-28 00:00+01", "03-29 00:00+02"]),
        (NEW_YORK, "30 1 * * *", "11-06 12:00-04", ["11-07 01:30-04", "11-08 01:30-05"]),
        (BERLIN, "30 2 * * *", "10-30 12:00+02", ["10-31 02:30+02", "11-01 02:30+01"]),
        (NEW_YORK, "30 1 * * *", "11-07 01:10-05", ["11-08 01:30-05"]),
        (BERLIN, "30 * * * *", "10-31 02:00+02", ["10-31 02:30+02", "10-31 02:30+01"]),
        (BERLIN, "0 9 * * 1-5", "01-15 08:00+01", ["01-15 09:00+01", "01-18 09:00+01"]),
        (BERLIN, "0 9 * * 7", "01-15 08:00+01", ["01-17 09:00+01"]),
        (BERLIN, "0 9 19 * 0", "01-15 08:00+01", ["01-17 09:00+01", "01-19 09:00+01"]),
    ],
)
def test_a_crontab_means_what_it_does_to_cron(zone, line, after, expected):
    found = islice(occurrences(Crontab(line), zone, at(f"2027-{after}")), len(expected))
    assert list(found) == [at(f"2027-{each}") for each in expected]


@pytest.mark.parametrize(
    ("written", "timing"),
    [
        ("in 20m", Once(NOW + 1200)),
        ("In ２Ｈ：", Once(NOW + 7200)),
        ("in 1h30m", Once(NOW + 5400)),
        ("in  1 hour 30 mins,", Once(NOW + 5400)),
        ("in 1.5h", Once(NOW + 5400)),
        ("in 20分钟，", Once(NOW + 1200)),
        ("every\u00a02s\n", Every(2, NOW)),
        ("every hour", Every(3600, NOW)),
        ("every 1d", Every(86400, NOW)),
        ("at 9:00", Once(at("2027-01-16 09:00+01"))),
        ("AT １０：３０", Once(NOW + 1800)),
        ("at 9:30 PM", Once(at("2027-01-15 21:30+01"))),
        ("at 9:30 p.m.", Once(at("2027-01-15 21:30+01"))),
        ("at 12am", Once(at("2027-01-16 00:00+01"))),
        ("at 2027–03–28 02:30", Once(at("2027-03-28 03:00+02"))),
        ("at 2027-02-01 00:00", Once(at("2027-02-01 00:00+01"))),
        ("at 9:00 on 31 december", Once(at("2027-12-31 09:00+01"))),
        ("on the 3rd of Jan at 9:00", Once(at("2028-01-03 09:00+01"))),
        ("Dec 31st, 2027 at 11.59 pm", Once(at("2027-12-31 23:59+01"))),
        ("Friday 22 January 9:00", Once(at("2027-01-22 09:00+01"))),
        ("at 5:00 in the afternoon", Once(at("2027-01-15 17:00+01"))),
        ("at 5 o’clock in the evening", Once(at("2027-01-15 17:00+01"))),
        ("at 11:00 at night", Once(at("2027-01-15 23:00+01"))),
        ("this evening at 19:30", Once(at("2027-01-15 19:30+01"))),
        ("tonight at 9", Once(at("2027-01-15 21:00+01"))),
        ("tonight at 2", Once(at("2027-01-16 02:00+01"))),
        ("at midnight", Once(at("2027-01-16 00:00+01"))),
        ("tomorrow 9 a.m.", Once(at("2027-01-16 09:00+01"))),
        ("Tomorrow, at noon", Once(at("2027-01-16 12:00+01"))),
        ("tomorrow morning at 11", Once(at("2027-01-16 11:00+01"))),
        ("at 11:00 Tomorrow", Once(at("2027-01-16 11:00+01"))),
        ("9pm the day after tomorrow", Once(at("2027-01-17 21:00+01"))),
        ("at 9:00 on monday", Once(at("2027-01-18 09:00+01"))),
        ("at 9:30 UTC", Once(at("2027-01-15 09:30+00"))),
        ("at 9:00 GMT+8", Once(at("2027-01-16 09:00+08"))),
        ("every day at 9:00 except sunday", Crontab("0 9 * * mon,tue,wed,thu,fri,sat")),
        ("daily at 9:00, except on weekends", Crontab("0 9 * * 1-5")),
        ("every mon, wed and Friday at noon", Crontab("0 12 * * mon,wed,fri")),
        ("every friday to monday 9am", Crontab("0 9 * * mon,fri,sat,sun")),
        ("every evening at 6", Crontab("0 18 * * *")),
        ("at 9:00 every day", Crontab("0 9 * * *")),
        ("at 9:00 on Sundays", Crontab("0 9 * * sun")),
        ("every day at 9:00", Crontab("0 9 * * *")),
        ("in an hour", Once(NOW + 3600)),
        ("in 20分钟后", Once(NOW + 1200)),
        ("at 5:00 tomorrow afternoon", Once(at("2027-01-16 17:00+01"))),
        ("every day 9am", Crontab("0 9 * * *")),
        ("Every Weekday 9:05", Crontab("5 9 * * 1-5")),
        ("every wednesday at 5pm", Crontab("0 17 * * wed")),
        ('"0 9 * * 1-5"', Crontab("0 9 * * 1-5")),
        ("“0  9 ＊ * 1–5”", Crontab("0 9 * * 1-5")),
        ("‘0， 30 9 * * MON’", Crontab("0,30 9 * * mon")),
        ("*/5 9 * * *", Crontab("*/5 9 * * *")),
    ],
)
def test_a_timing_is_read_as_phones_type_it_and_the_task_is_left_alone(written, timing):
    task = "Say “Ｈi” — it's\n  2H"
    assert timing_in(f"{written} {task}", BERLIN, NOW) == (timing, task)


def test_a_task_may_itself_begin_like_a_length_of_time():
    assert timing_in("in 5m 3 days of logs", UTC, NOW) == (Once(NOW + 300), "3 days of logs")
    assert timing_in("in 5m second try", UTC, NOW) == (Once(NOW + 300), "second try")
    for timing in ("at 9:00,", '"0 9 * * *"'):
        assert timing_in(f"{timing} Monday report", UTC, NOW)[1] == "Monday report"
    assert timing_in("at 9:00 tomorrow’s agenda", UTC, NOW)[1] == "tomorrow’s agenda"
    for task in ("cat the log", "for each test, say why", "in the shop, run make", "may I deploy?"):
        assert timing_in(f"at 9:00 {task}", UTC, NOW)[1] == task
    for task in ("check time to first byte", "sh time make", "on 3 servers, run", "10 push-ups"):
        assert timing_in(f"at 9:00 {task}", UTC, NOW)[1] == task
    assert timing_in("at 9:00: tomorrow is the release", UTC, NOW)[1] == "tomorrow is the release"


LEFT_OVER = [
    *("at 9:00, tomorrow", "at 5:00, in the afternoon", "at 9:00, every day", "at 5:00 p m"),
    *("at 9:00 tmrw", "at 9:00 tommorow", "at 9:00 Fri", "at 9:00 (monday)", "at 9:00 31st"),
    *("at 9:00 two days from now", "at 9:00 this coming monday", "at 9:00 on business days"),
    *("at 9:00 --silent tomorrow", "at 9:00 on monday, thursday", "at 9:00 on 5 may 27"),
    *("every day at 9:00, 13:00", "every day at 9:00 (except sunday)", "every day at nine"),
    *("every day at 9:00 apart from sunday", "every day at 9:00 mon-fri", "every second day"),
    *("every hour at :30", "every 2h, starting at 9:00", "in 1 hour, 30 minutes", "in 1h 30"),
    *("0 0 9 * * mon", "0 0 9 * * ?", '"0 9 * * *" except sunday', "every day at 9:00 除了周日"),
]
UNREAD_TIMES = ["next monday", "Monday", "on the 31st", "31/12", "in two days", "daily", "下午"]
UNREAD_REPEATS = ["and 17:00", "until friday", "for 3 days", "except holidays", "on 1 may"]
ZONES = ["EST", "cest", "(PT)", "Europe/Berlin", "New York time", "+08:00", "in Tokyo", "+8"]


@pytest.mark.parametrize(
    ("key", "texts"),
    [
        ("usage", ["tomorrow x", "inspect it", '"0 9 * * * x', "0 0 9 * * * x"]),
        ("bad_length", ["in 20 x", "every 0s x", "in 367d x", "in 1h30 x", "in 2w x", "in -5m x"]),
        ("bad_time", ["at 24:00 x", "at 9 x", "at 9:60 x", "at 9:00:30 x", "at 2027-02-30 9:00 x"]),
        ("out_of_reach", ["at 2027-01-15 9:00 x", "at 9999-12-31 9:00 x"]),
        ("bad_crontab", ['"0 9 * *" x', '"* * * * * *" x', '"0 0 30 2 *" x', '"61 * * * *" x']),
        ("more_time", ["every 2d at 9:00 x", "in 1d at 9am x", "every 2h on weekdays x"]),
        ("more_time", [f"at 9:00 {more} x" for more in UNREAD_TIMES]),
        ("more_time", [f"every day at 9:00 {more} x" for more in UNREAD_REPEATS]),
        ("zone_in_time", [f"at 9:00 {zone} x" for zone in ZONES]),
        ("zone_in_time", ["every day at 9:00 UTC x", '"0 9 * * *" PST x']),
        ("bad_time", ["at 9am in the evening x", "at 17:00 in the morning x", "31 feb at 9:00 x"]),
        ("out_of_reach", ["today at 9:00 x"]),
        ("wrong_weekday", ["monday 22 january at 9:00 x"]),
        ("which_night", ["friday at midnight x", "tomorrow night at 2 x"]),
        ("more_time", ["every hour from 9 to 5 x", "in 1h and 30m x", "in 1小时半 x"]),
        ("more_time", [f"{written} x" for written in LEFT_OVER]),
        ("which_night", ["every friday at midnight x", "every monday night at 1 x"]),
        ("no_task", ["in 5m", "in 5m --silent", "in 5m sh"]),
        ("bad_option", ["in 5m --silnt x"]),
        ("option_last", ["in 5m check it --silent", "in 5m 检查——Continue。", "in 5m x\n—silent "]),
        ("option_last", ["in 5m --silent x --continue", f"in 5m {'long ' * 99}--silent"]),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(key, texts):
    for text in texts:
        with pytest.raises(RefusalError) as refused:
            task_in(timing_in(text, BERLIN, NOW)[1])
        assert refused.value.key == f"cron.{key}", text


PIECES = 'in |every |at |day |"|0|9|12|31|:|-|/|,|*|#|L|W| |m|h|pm|.|2027-02-28 |0001-01-01 |²|İ'


@given(st.lists(st.sampled_from(PIECES.split("|")), max_size=14).map("".join))
def test_any_text_is_a_timing_that_comes_or_a_refusal_in_words(text):
    try:
        timing, _ = timing_in(text, NEW_YORK, NOW)
    except RefusalError as refusal:
        assert Words()(refusal.key, **refusal.values)
    else:
        assert next(occurrences(timing, NEW_YORK, NOW)) > NOW


def test_options_survive_a_phones_long_dashes():
    assert task_in("—Silent –continue ！sh ls -L") == Task("ls -L", "sh", True, True)
    assert task_in("——silent，检查") == task_in("--silent检查") == Task("检查", silent=True)
    assert task_in("continue to shut up") == Task("continue to shut up")


def test_a_tasks_own_last_option_stays_in_it():
    assert task_in("sh npm test --silent") == Task("npm test --silent", "sh")
    assert task_in("--silent run npm test --silent") == Task("run npm test --silent", silent=True)
    for text in ("run `git rebase --continue`", "use “--silent”", "fix it—continue", "be silent"):
        assert task_in(text) == Task(text)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("europe／berlin", "Europe/Berlin"),
        ("New York.", "America/New_York"),
        ("utc", "UTC"),
        ("ＧＭＴ＋８", "UTC+08:00"),
        ("UTC−3:30", "UTC-03:30"),
        ("北京", "Asia/Shanghai"),
    ],
)
def test_a_time_zone_is_known_by_its_everyday_names(written, name):
    assert zones.named(written) == name


@pytest.mark.parametrize("written", ["EST", "PST", "CST"])
def test_an_abbreviation_is_not_guessed_at(written):
    with pytest.raises(RefusalError, match="zone_unknown"):
        zones.named(written)
