"""Reads `WHEN [OPTIONS] WHAT` as it is typed on a phone. Pure."""

import math
import re
from datetime import datetime, tzinfo

from cronsim import CronSimError

from gateway import typed
from gateway.model import RefusalError
from gateway.schedules.job import Task
from gateway.schedules.timing import Crontab, Every, Once, Timing, following

LONGEST_WAIT = 366 * 86400
LONGEST_HEAD = 300  # characters before the task

_DAYS = {"day": "*", "1d": "*", "weekday": "1-5"} | {
    f"{name}day": name[:3] for name in ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
}
_HALF = r" ?(?P<half>[ap])(?:m|\.m\.?)(?![a-z])"  # dictation writes "p.m."
_CLOCK = rf"(?P<hour>[0-9]{{1,2}})(?: ?[:.] ?(?P<minute>[0-9]{{2}}))?(?:{_HALF})?"
_END = r"(?![0-9a-z]|[:.-][0-9])"
_HOUR = r"[0-9]+(?::[0-9]| ?[ap]\.?m\b)"  # where no "at" says that it is one
_DAILY = re.compile(rf"every +(?P<days>{'|'.join(_DAYS)}) +(?:at +|(?={_HOUR})){_CLOCK}{_END}")
_AT = re.compile(rf"at *(?:(?P<date>[0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}) +)?{_CLOCK}{_END}")
_SPAN = re.compile(r"(in|every)(?![a-z])")
_AMOUNT = re.compile(r" *([0-9]{1,6}(?:\.[0-9]+)?)? ?([a-z]+|秒|分钟|分|小时|天)")
_CRONTAB = re.compile(r'"([^"]*)"|([0-9*]\S*(?: +\S+){4})(?!\S)(?! +[0-9*][0-9*,/-]* )')
_OPTION = re.compile(r"-{1,2}([a-z]+)(?![a-z0-9-])[ ,:]*")
_SHELL = re.compile(r"[/!]?sh(?: +|$)")
_PAUSE = re.compile(r"[ ,:]*")
# Taken for the task's first words, these would have it run at another time than was meant.
_MORE_TIME = re.compile(
    r" *((?:tomorrow|utc|gmt|at (?:noon|midnight)|and a half|every (?:day|week)"
    rf'|(?:(?:on|and|every|next) )?(?:{"|".join(list(_DAYS)[2:])})s?)(?![a-z"])'
    rf"|(?:at )?{_HOUR}[0-9]*|(?:and|between) [0-9]+|[明后每]天|[上下]午|[早晚]上|(?<! )半)"
)


def timing_in(written: str, zone: tzinfo, now: float) -> tuple[Timing, str]:
    """The timing that a text opens with, and the rest as it was typed."""
    head = typed.folded(written[:LONGEST_HEAD])
    timing: Timing
    if match := _DAILY.match(head):
        timing, end = Crontab(f"{_clock(match)} * * {_DAYS[match['days']]}"), match.end()
    elif match := _AT.match(head):
        timing, end = _at(match, zone, now), match.end()
    elif match := _SPAN.match(head):
        seconds, end = _length(head, match.end())
        timing = Once(round(now) + seconds) if match[1] == "in" else Every(seconds, round(now))
    elif match := _CRONTAB.match(head):
        timing, end = _crontab(match[1] or match[2] or "", zone, now), match.end()
    else:
        raise RefusalError("cron.bad_time" if re.match(r"at\b", head) else "cron.usage")
    if head[0].isalpha() and (more := _MORE_TIME.match(head, end)):  # a crontab says it all
        raise RefusalError("cron.more_time", words=more[1])
    pause = _PAUSE.match(head, end)
    return timing, written[pause.end() if pause else end :]


def task_in(written: str) -> Task:
    head, at, options = typed.folded(written[:LONGEST_HEAD]), 0, set()
    while match := _OPTION.match(head, at):
        if match[1] not in ("continue", "silent"):
            raise RefusalError("cron.bad_option", option=match[1][:40])
        options.add(match[1])
        at = match.end()
    shell = _SHELL.match(head, at)
    if not (text := written[shell.end() if shell else at :].strip()):
        raise RefusalError("cron.no_task")
    return Task(text, "sh" if shell else "prompt", "continue" in options, "silent" in options)


def _length(head: str, at: int) -> tuple[int, int]:
    """Of `1h30m`, and where it ends. Units get smaller, so `5m 3 days of logs` ends at `5m`."""
    total, last_unit = 0.0, math.inf
    while match := _AMOUNT.match(head, at):
        unit = typed.seconds(f"1{match[2]}")
        if not unit or unit >= last_unit or (not match[1] and last_unit < math.inf):
            break
        total, last_unit, at = total + float(match[1] or 1) * unit, unit, match.end()
    if not 1 <= total <= LONGEST_WAIT or re.match(r"[0-9]", head[at:]):
        raise RefusalError("cron.bad_length")
    return round(total), at


def _clock(match: re.Match[str]) -> str:
    """As a crontab's first two fields."""
    hour, minute, half = int(match["hour"]), int(match["minute"] or 0), match["half"]
    if minute > 59 or hour > (12 if half else 23) or not (match["minute"] or half):
        raise RefusalError("cron.bad_time")
    return f"{minute} {hour % 12 + 12 * (half == 'p') if half else hour}"


def _at(match: re.Match[str], zone: tzinfo, now: float) -> Once:
    """By way of a crontab, so that a skipped or repeated hour means the same in both."""
    after = now
    if match["date"]:
        try:
            day = datetime.strptime(match["date"], "%Y-%m-%d").replace(tzinfo=zone)
        except ValueError:
            raise RefusalError("cron.bad_time") from None
        after = day.timestamp() - 1
    if abs(after - now) > LONGEST_WAIT:
        raise RefusalError("cron.out_of_reach")
    at = following(Crontab(f"{_clock(match)} * * *"), zone, after)
    if not at or at <= now:
        raise RefusalError("cron.out_of_reach")
    return Once(at)


def _crontab(written: str, zone: tzinfo, now: float) -> Crontab:
    fields = re.sub(r" *, *", ",", written).split()
    crontab = Crontab(" ".join(fields))
    try:
        if len(fields) == 5 and following(crontab, zone, now):
            return crontab
    except CronSimError:
        pass
    raise RefusalError("cron.bad_crontab", line=crontab.line[:60])
