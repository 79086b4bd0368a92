"""Time zones, by the names that people give them, and a moment as it reads in one."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from cards.wording import Words
from gateway import typed
from gateway.model import Host, Person, RefusalError

_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]) ?(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?")
_CHINA = "beijing china 北京 北京时间 上海 中国 东八区"
_ALIASES = dict.fromkeys(_CHINA.split(), "Asia/Shanghai")
# Those who write EST or MST mostly have daylight saving, which the zones of these names lack.
_UNMEANT = {"localtime", "Factory", "EST", "MST"}
LONGEST_ABBREVIATION = 4  # of which the one that is spelt most alike is no good guess


def of(person: Person, host: Host | None) -> tzinfo:
    """The zone that a person chose, or else the workstation's."""
    return from_name(person.timezone or (host.offer.timezone if host and host.offer else ""))


def from_name(name: str) -> tzinfo:
    """The zone with this stored name, or else UTC."""
    try:
        return _offset(name) or ZoneInfo(name)
    except (KeyError, ValueError, OSError):  # the workstation names none that is known here
        return UTC


def named(written: str) -> str:
    """The name to store for `Europe/Berlin`, `new york` or `UTC+8`."""
    if offset := _offset(written):
        return str(offset)
    wanted = re.sub(r" ?/ ?", "/", " ".join(typed.word(written).split())).replace(" ", "_")
    zones = sorted(available_timezones() - _UNMEANT, reverse=True)
    known = {zone.rpartition("/")[2].lower(): zone for zone in zones}
    known |= {zone.lower(): zone for zone in zones} | _ALIASES
    if wanted in known:
        return known[wanted]
    if len(wanted) > LONGEST_ABBREVIATION and (meant := typed.nearest(wanted[:60], known)):
        raise RefusalError("cron.zone_mistyped", name=written[:60], meant=known[meant])
    raise RefusalError("cron.zone_unknown", name=written[:60])


def moment(words: Words, at: float, zone: tzinfo, now: float, *, exact: bool = False) -> str:
    local = datetime.fromtimestamp(at, zone)
    said = words(
        "cron.moment",
        weekday=words("cron.weekdays").split()[local.weekday()],
        month=words("cron.months").split()[local.month - 1],
        day=local.day,
        time=local.strftime("%H:%M:%S" if exact else "%H:%M"),
    )
    this_year = local.year == datetime.fromtimestamp(now, zone).year
    return said if this_year else words("cron.with_year", moment=said, year=local.year)


def _offset(written: str) -> tzinfo | None:
    if not (match := _OFFSET.fullmatch(typed.word(written))):
        return None
    ahead = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(ahead if match[1] == "+" else -ahead)
