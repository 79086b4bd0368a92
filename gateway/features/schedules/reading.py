"""Reads `WHEN [OPTIONS] WHAT` as it is typed on a phone. Pure."""

import math
import re
from datetime import tzinfo

from cronsim import CronSimError

from gateway import typed
from gateway.features.schedules import calendar
from gateway.features.schedules.calendar import DAYTIME, MONTH, WEEKDAY, WORD_END
from gateway.features.schedules.job import Task
from gateway.features.schedules.timing import LONGEST_WAIT, Crontab, Every, Once, Timing, following
from gateway.model import RefusalError

LONGEST_HEAD = 300  # characters before the task

_SPAN = re.compile(r"(in|every)(?![a-z])")
_AMOUNT = re.compile(r" *([0-9]{1,6}(?:\.[0-9]+)?)? ?([a-z]+|秒|分钟|分|小时|天)")
_CRONTAB = re.compile(r'"([^"]*)"|([0-9*]\S*(?: +\S+){4})(?!\S)(?! +[0-9*][0-9*,/-]* )')
_OPTION = re.compile(r"-{1,2}([a-z]+)(?![a-z0-9-])[ ,:]*")
_SHELL = re.compile(r"[/!]?sh(?: +|$)")
_PAUSE = re.compile(r"[ ,:]*")
_NUMBER = r"(?:[0-9]|(?:an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b)"
_PERIOD = r"(?:second|minute|hour|day|week|month|year|weekday|workday|weekend|holiday)s?"
_DAY_NAME = r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_TIME_WORD = rf"(?:{WEEKDAY}s?|{MONTH}|{DAYTIME}s?|{_PERIOD}|noon|midnight|today|tomorrow)"
_LINKS = (
    "on|in|at|from|to|till|until|through|by|starting|beginning|between|before|after|during|for"
    "|except|excluding|but|not|only|and|or|next|this|every|each|other|the|of|first|last|half"
)
_ZONE = re.compile(
    r" *\(?((?:[aecmp][sd]t|[ecmp]t|ak[sd]t|a[ecw][sd]t|nz[sd]t|[ce]es?t|[bghijks]st|hkt|sgt|msk"
    r"|brt|sast|utc|gmt|eastern|pacific|(?:africa|america|asia|australia|europe)/[a-z_]+"
    rf"|(?:[a-z]+|(?:new|los|san|hong) [a-z]+) time){WORD_END}|[+-][0-9]{{2}}:?[0-9]{{2}})"
)
# Taken for the task's first words, these would have it run at another time than was meant.
_MORE_TIME = re.compile(
    rf" *((?:(?:{_LINKS}) +)+(?:(?:{_NUMBER}[0-9.]* ?)?{_TIME_WORD}{WORD_END}|[0-9]\S*|a half)"
    rf"|(?:today|tonight|tomorrow|{_DAY_NAME}|{DAYTIME}s?|week(?:day|end)s|except"
    rf"|(?:dai|night|hour|week|month|year)ly){WORD_END}"
    rf"|{MONTH} +[0-9]+|[0-9]+(?:(?:st|nd|rd|th)? +{MONTH}\b|[:/.-][0-9]+| ?[ap]\.?m\b)"
    r"|[今明后每][天晚早周月]|下?(?:周|星期).|[上中下]午|[早晚]上|凌晨"
    r"|北京时间|[0-9]+[月日号点]|(?<! )半)"
)


def timing_in(written: str, zone: tzinfo, now: float) -> tuple[Timing, str]:
    """The timing that a text opens with, and the rest as it was typed."""
    head = typed.folded(written[:LONGEST_HEAD])
    timing: Timing
    if found := calendar.read(head, zone, now):
        timing, end = found
    elif match := _SPAN.match(head):
        seconds, end = _length(head, match.end())
        timing = Once(round(now) + seconds) if match[1] == "in" else Every(seconds, round(now))
    elif match := _CRONTAB.match(head):
        timing, end = _crontab(match[1] or match[2] or "", zone, now), match.end()
    else:
        raise RefusalError("cron.bad_time" if re.match(r"at\b", head) else "cron.usage")
    if (found or isinstance(timing, Crontab)) and (named := _ZONE.match(head, end)):
        raise RefusalError("cron.zone_in_time", words=written[slice(*named.span(1))])
    if (found or head[0].isalpha()) and (more := _MORE_TIME.match(head, end)):
        raise RefusalError("cron.more_time", words=more[1])  # a crontab says it all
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


def _crontab(written: str, zone: tzinfo, now: float) -> Crontab:
    fields = re.sub(r" *, *", ",", written).split()
    crontab = Crontab(" ".join(fields))
    try:
        if len(fields) == 5 and following(crontab, zone, now):
            return crontab
    except CronSimError:
        pass
    raise RefusalError("cron.bad_crontab", line=crontab.line[:60])
