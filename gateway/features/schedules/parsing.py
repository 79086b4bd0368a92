"""Parses `WHEN [OPTIONS] WHAT` as it is typed on a phone. Pure."""

import math
import re
from datetime import tzinfo

from cronsim import CronSimError

from gateway import typed
from gateway.features.schedules import calendar, leftovers
from gateway.features.schedules.job import Task
from gateway.features.schedules.timing import LONGEST_WAIT, Crontab, Every, Once, Timing, following
from gateway.model import RefusalError

LONGEST_HEAD = 300  # characters before the task

_SPAN = re.compile(r"(in|every)(?![a-z])")
_AMOUNT = re.compile(
    r" *(?:([0-9]{1,6}(?:\.[0-9]+)?)|an? )? ?([a-z]+|秒|分钟|分|小时|天)(?:以?后)?"
)
_CRONTAB = re.compile(r'"([^"]*)"|([0-9*]\S*(?: +\S+){4})(?!\S)(?! +[0-9*][0-9*,/-]* )')
_OPTION = re.compile(r"-{1,2}([a-z]+)(?![a-z0-9-])[ ,:]*")
_LAST_OPTION = re.compile(r"(?<![a-z0-9-])-{1,2}(continue|silent)[ .,!。]*$")
_SHELL = re.compile(r"[/!]?sh(?: +|$)")
_PAUSE = re.compile(r"[ ,:]*")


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
    leftovers.require_none(written, head, end, has_clock=not _SPAN.match(head) or bool(found))
    pause = _PAUSE.match(head, end)
    return timing, written[pause.end() if pause else end :]


def task_in(written: str) -> Task:
    """The task in what follows a timing. Its options come first."""
    head, at, options = typed.folded(written[:LONGEST_HEAD]), 0, set()
    while match := _OPTION.match(head, at):
        if match[1] not in ("continue", "silent"):
            raise RefusalError("cron.bad_option", option=match[1][:40])
        options.add(match[1])
        at = match.end()
    shell = _SHELL.match(head, at)
    if not (text := written[shell.end() if shell else at :].strip()):
        raise RefusalError("cron.no_task")
    last = _LAST_OPTION.search(typed.folded(text[-LONGEST_HEAD:]))
    if last and not shell and last[1] not in options:  # it may be the task's, as in `git rebase`
        raise RefusalError("cron.option_last", option=last[1])
    return Task(text, "sh" if shell else "prompt", "continue" in options, "silent" in options)


def _length(head: str, at: int) -> tuple[int, int]:
    """The seconds in `1h30m`, and its end. Units get smaller: `5m 3 days of` ends at `5m`."""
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
