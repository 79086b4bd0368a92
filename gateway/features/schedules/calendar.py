"""Reads a time of day with its date or weekdays, such as `tomorrow 9 a.m.`. Pure.

The text has been through `typed.folded`. Its parts come in any order, and each kind at most once.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from gateway.features.schedules.timing import LONGEST_WAIT, Crontab, Once, following
from gateway.model import RefusalError
from gateway.views import zones

_WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_YEAR = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_GROUPS = {"day": _WEEK, "weekday": _WEEK[:5], "workday": _WEEK[:5], "weekend": _WEEK[5:]}
_AHEAD = {"today": 0, "tonight": 0, "this": 0, "tomorrow": 1, "day after tomorrow": 2}

WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)"
MONTH = (
    r"(?:january|february|march|april|june|july|august|september|october|november|december"
    rf"|sept|{'|'.join(_YEAR)})"
)
DAYTIME = r"(?:morning|afternoon|evening|night)"
# A time word that may as well describe the task, as in "Monday report" or "daily summary".
ADJECTIVE = rf"(?:{WEEKDAY}|{DAYTIME}|(?:dai|night|hour|week|month)ly)"
WORD_END = r'(?![0-9a-z/]|"[a-z]|[:.-][0-9a-z])'  # "tomorrow's" and "sun.py" are other words

_ONE = rf"(?:{WEEKDAY}|weekday|workday|weekend)s?"
_RANGE = r" ?- ?| +(?:to|through) +"
_DAYS = rf"{_ONE}(?:(?:{_RANGE}| ?[,/&] ?(?:and +)?| +(?:and|or) +){_ONE}{WORD_END})*"
_NTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th|\.)?"
_IN_YEAR = r"(?:,? +(?P<year>2[0-9]{3}))?"
_HALF = r" *(?P<half>[ap])(?:m|\.m\.?)"  # dictation writes "p.m."
_HOUR = r"(?P<hour>[0-9]{1,2})(?: ?[:.] ?(?P<minute>[0-9]{2}))?"
_IS_HOUR = r'(?=[0-9]+(?::[0-9]| ?[ap]\.?m\b| o"clock))'  # where no "at" says that it is one

_PARTS = [
    (kind, re.compile(f"(?:{pattern}){WORD_END}"))
    for kind, pattern in [
        ("days", rf"(?:every|each) +(?P<days>day|1d|{_DAYS}|(?P<daytime>{DAYTIME}))"),
        ("days", rf"daily|(?:on +)?(?=[a-z]+(?:day|end)s)(?P<days>{_DAYS})"),
        ("except", rf"(?:except|excluding|but not)(?: +(?:on|for))?(?: +the)? +(?P<days>{_DAYS})"),
        ("date", r"(?:(?:on|at) *)?(?P<year>[0-9]{4})-(?P<month>[0-9]{1,2})-(?P<day>[0-9]{1,2})"),
        ("date", rf"(?:on +)?(?:the +)?{_NTH} +(?:of +)?(?P<month>{MONTH}){_IN_YEAR}"),
        ("date", rf"(?:on +)?(?P<month>{MONTH})\.? +(?:the +)?{_NTH}{_IN_YEAR}"),
        ("date", rf"(?P<ahead>this) +(?P<daytime>{DAYTIME})"),
        ("date", r"(?:the +)?(?P<ahead>today|to(?P<daytime>night)|(?:day after )?tomorrow)"),
        ("weekday", rf"(?:on +|this +|(?<![^ ,]))(?P<name>{WEEKDAY})"),
        ("clock", r"(?:at +)?(?:12(?::00)? )?(?P<named>noon|midnight)"),
        ("clock", rf'(?:at *|{_IS_HOUR}){_HOUR}(?:{_HALF}| o"clock)?'),
        ("daytime", rf"(?:in the +|at +)?(?P<daytime>{DAYTIME})"),
        ("zone", r"(?:utc|gmt)(?: ?[+-] ?[0-9]{1,2}(?::?[0-9]{2})?)?"),
    ]
]
_GAP = re.compile(r" *")
_LOOSE_GAP = re.compile(r"[ ,]*")

Parts = dict[str, re.Match[str]]


def read(head: str, zone: tzinfo, now: float) -> tuple[Once | Crontab, int] | None:
    """The timing that `head` opens with, and where it ends. None if it names no time of day."""
    parts = dict(_parts(head))
    if "clock" not in parts:
        return None
    clock, end = _clock(parts), max(match.end() for match in parts.values())
    repeats = "days" in parts
    for kind in ("date", "weekday", "zone") if repeats else ("except",):
        if kind in parts:
            key = "cron.zone_in_time" if kind == "zone" else "cron.more_time"
            raise RefusalError(key, words=parts[kind][0])
    if repeats:
        if (weekdays := _weekdays(parts)) != "*" and _in_the_small_hours(parts, clock):
            raise RefusalError("cron.which_night")
        return Crontab(f"{clock.minute} {clock.hour} * * {weekdays}"), end
    if "zone" in parts:
        zone = zones.from_name(zones.named(parts["zone"][0]))
    return _once(parts, clock, zone, now), end


def _parts(head: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each part, with its kind. A comma after the time ends them: "Monday" may begin a task."""
    end, seen = 0, list[str]()
    while True:
        for kind, pattern in _PARTS:
            gap = (_GAP if "clock" in seen and kind != "except" else _LOOSE_GAP).match(head, end)
            match = pattern.match(head, gap.end() if gap else end)
            if match and kind not in seen and not _may_be_task(kind, match[0], seen):
                break
        else:
            return
        seen.append(kind)
        end = match.end()
        yield kind, match


def _may_be_task(kind: str, words: str, seen: list[str]) -> bool:
    """Whether `words` may begin the task, as in "at 9:00 Monday report"."""
    if "clock" not in seen or (kind, seen[-1]) == ("daytime", "date"):
        return False
    return bool(re.fullmatch(ADJECTIVE, words))


def _clock(parts: Parts) -> time:
    match = parts["clock"]
    if named := match.groupdict().get("named"):
        return time(12 if named == "noon" else 0)
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    daytimes = filter(None, (each.groupdict().get("daytime") for each in parts.values()))
    halves = {_half_of(daytime, hour) for daytime in daytimes} | {match["half"]} - {None}
    if minute > 59 or hour > 23 or len(halves) > 1 or not (match["minute"] or halves):
        raise RefusalError("cron.bad_time")
    if hour > 12 and (match["half"] or "a" in halves):
        raise RefusalError("cron.bad_time")
    return time(hour % 12 + 12 * ("p" in halves) if halves else hour, minute)


def _half_of(daytime: str, hour: int) -> str:
    return "a" if daytime == "morning" or (daytime == "night" and hour in (12, *range(6))) else "p"


def _weekdays(parts: Parts) -> str:
    """The days on which it repeats, as a crontab's last field."""
    days = _listed(parts["days"]["days"] or "day")
    days -= _listed(parts["except"]["days"]) if "except" in parts else set()
    if not days:
        raise RefusalError("cron.more_time", words=parts["except"][0])
    usual = {frozenset(_WEEK): "*", frozenset(_WEEK[:5]): "1-5"}
    return usual.get(frozenset(days)) or ",".join(day for day in _WEEK if day in days)


def _listed(written: str) -> set[str]:
    days = set[str]()
    for first, last in re.findall(rf"({_ONE})(?:(?:{_RANGE})({_ONE}))?", written):
        if group := _GROUPS.get(first.removesuffix("s")):
            days |= set(group)
        else:
            onwards = (_WEEK * 2)[_WEEK.index(first[:3]) :]
            count = onwards.index(last[:3]) + 1 if last[:3] in _WEEK else 1
            days.update(onwards[:count])
    return days or set(_WEEK)


def _in_the_small_hours(parts: Parts, clock: time) -> bool:
    """Whether it is after midnight: "Friday night at 1" is Saturday to some, Friday to others."""
    return clock.hour < 6 and any("night" in match[0] for match in parts.values())


def _once(parts: Parts, clock: time, zone: tzinfo, now: float) -> Once:
    """The next such moment. A crontab finds it, so daylight saving treats both kinds alike."""
    after, weekday = now, parts["weekday"]["name"][:3] if "weekday" in parts else "*"
    if _in_the_small_hours(parts, clock):
        if "weekday" in parts or ("date" in parts and parts["date"][0] != "tonight"):
            raise RefusalError("cron.which_night")
    elif "date" in parts:
        day = _date(parts["date"].groupdict(), datetime.fromtimestamp(now, zone).date())
        if weekday not in ("*", _WEEK[day.weekday()]):
            raise RefusalError("cron.wrong_weekday", date=day.isoformat())
        after, weekday = datetime.combine(day, time(), zone).timestamp() - 1, "*"
    if abs(after - now) > LONGEST_WAIT:
        raise RefusalError("cron.out_of_reach")
    at = following(Crontab(f"{clock.minute} {clock.hour} * * {weekday}"), zone, after)
    if not at or at <= now:
        raise RefusalError("cron.out_of_reach")
    return Once(at)


def _date(found: dict[str, str], today: date) -> date:
    """The day that a date names. Without a year, that is the next such day."""
    if "ahead" in found:
        return today + timedelta(_AHEAD[found["ahead"]])
    written = found["month"]
    month = int(written) if written.isdigit() else _YEAR.index(written[:3]) + 1
    for year in [int(found["year"])] if found["year"] else [today.year, today.year + 1]:
        with suppress(ValueError):
            if (day := date(year, month, int(found["day"]))) >= today or found["year"]:
                return day
    raise RefusalError("cron.bad_time")
