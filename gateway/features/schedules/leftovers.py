"""Finds words after a timing that may be more of it, such as `until friday`. Pure.

Taken for the start of the task, they would have the job run at another time than was meant.
"""

import re
from contextlib import suppress

from gateway.features.schedules.calendar import ADJECTIVE, DAYTIME, MONTH, WEEKDAY, WORD_END
from gateway.model import RefusalError
from gateway.views import zones

_ZONE = re.compile(
    r"[ ,(]*((?:[aecmp][sd]t|[ecmp]t|ak[sd]t|a[ecw][sd]t|nz[sd]t|[cew]es?t|[bghijks]st|hkt|sgt|msk"
    r"|ict|wib|brt|sast|utc|gmt|z|eastern|pacific|(?:africa|america|asia|australia|europe|us)/\w+"
    rf"|(?:my|your|local|server|central|mountain|u[ks]|india|japan) time){WORD_END}"
    r"|[+-][0-9]{1,2}(?::?[0-9]{2})?\b|\w{2,3}时间)"
)
_CITY = re.compile(r"[ ,(]*(?:in +)?((?:(?:new|los|san|sao|hong) )?[a-z]+)(?: time)?" + WORD_END)

_COUNT = "[0-9]+|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
# What leads up to a time word, and is none itself.
_LINK = (
    r"(?:on|in|at|around|about|from|to|till?|until|through|by|between|before|after|during|for"
    r"|start(?:s|ing)?|begin(?:s|ning)?|end(?:s|ing)?|exc?ept|excl(?:uding)?|skip(?:ping)?|but|not"
    r'|apart|without|unless|it"s|other|than|only|and|or|then|sharp|exactly|next|this|coming|every'
    r"|each|once|twice|the|of|first|last|half|business|work(?:ing)?|office|silent|continue"
    rf"|{_COUNT})\b"
)
_TIME = (
    rf"(?:{WEEKDAY}s?(?:-{WEEKDAY})?|(?!may\b|march\b){MONTH}|(?:over)?{DAYTIME}s?|eve|noon"
    r'|midnight|to(?:day|night|mm?orr?ow)|tmrw?|christmas|new year"?s?'
    r"|everyday|except|times|past|quarter"
    r"|(?:minute|hour|day|week|month|year|weekday|workday|weekend|holiday)s?(?! of (?!the|e[av]))"
    r"|(?:dai|night|hour|(?:bi)?week|month|quarter|year|annual)ly|p\.? ?m|p|a half"
    r"|[0-9]+(?:st|nd|rd|th| ?[ap]\.?m|[hm]|(?:[:/-][0-9]+)+|\.[0-9]+)|[0-9]+ +ma(?:y|rch)"
    rf"|(?:at|around|from|between|till|until) +:?(?:{_COUNT}|half)|on the first){WORD_END}"
    r"|(?:除了?|大)?(?:[今明后每][天晚早周月]|下?(?:周|星期|礼拜).|工作日"
    r"|[上中下]午|[早晚]上|傍晚|凌晨)"
    r"|[0-9一二三四五六七八九十]+[月日号点]"
)
_MORE_TIME = re.compile(
    rf"[ ,]*((?:{_LINK}|[ ,.()&+/@-])*?(?:{_TIME})"
    r"|\?|(?<![ ,])半)"
)
# As in "in 1h 30" or "every day 9". Nothing is left to say after a time's minutes.
_NUMBER = re.compile(r'(?<![0-9m])(?<!min)(?<!minutes) +([@"]? ?[0-9]+)(?![0-9a-z.]| \w+ of )')
_SET_APART = re.compile(rf'(?:(?<!day) *,|(?<=")) *{ADJECTIVE} +[a-z]| *:')


def require_none(written: str, head: str, end: int, *, has_clock: bool) -> None:
    """Refuses such words. `head` is `written`, folded, and its timing ends at `end`."""
    if has_clock and (zone := _ZONE.match(head, end) or _city(head, end)):
        raise RefusalError("cron.zone_in_time", words=written[slice(*zone.span(1))])
    if _SET_APART.match(head, end):
        return
    if more := _MORE_TIME.match(head, end) or _NUMBER.match(head, end):
        raise RefusalError("cron.more_time", words=written[slice(*more.span(1))])


def _city(head: str, end: int) -> re.Match[str] | None:
    with suppress(RefusalError):
        if (match := _CITY.match(head, end)) and "/" in zones.named(match[1]):
            return match
    return None
