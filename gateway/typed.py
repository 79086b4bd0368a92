"""Reads commands and choices the way people really type them. Pure."""

import difflib
import re
import unicodedata
from collections.abc import Collection

# A path such as /etc/hosts is no command, since a name must end at a space or a sentence's end.
_COMMAND = re.compile(r"[/!／！](\w[\w:-]{0,63}?)(?:[.。!！?？:：]?(?:\s+|$)|：)(.*)", re.DOTALL)
# A keyboard puts a space after a slash, and a Chinese one types 、 for it.
_LOOSE_START = re.compile(r"[/／]\s+|、\s*|[!！]\s+(?=\S+$)")
# What apps and keyboards add unseen: marks of direction, joiners, soft hyphens and fillers.
_UNSEEN = (
    "\u00ad\u034f\u061c\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2061\u2062\u2063\u2064\u2066\u2067\u2068\u2069\u2800\u3164\ufeff\ufffc"
)
_WITHOUT_UNSEEN = str.maketrans("", "", _UNSEEN)
_SPACES = " \t\r\n\u00a0\u2002\u2003\u2005\u2009\u202f\u3000"
_URGING = "please|pls|now|it|that|this|just|请|快|先|立即|马上|吧|啊|一下"
_STOPPING = "stop|halt|abort|cancel|停止|停下来|停下|停|暂停|中止|终止|取消"
_VERDICTS = (
    "y|yes|yep|yeah|ok|okay|sure|allow|approved?|goahead|do|n|no|nope|deny"
    "|是|是的|好|好的|行|可以|同意|允许|不|不要|拒绝"
)
_AROUND = "\"'`“”‘’「」<>.,:;!?。、"
_AFTER_WORD = r"[,，:：]+\s*|\s++(?:[，：]\s*|[,:]+(?:\s+|$))?"  # `add ::1` keeps its colons
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-"))
_QUOTES = str.maketrans(dict.fromkeys("'`“”„‟‘’‚«»「」", '"'))
_UNITS = {
    unit: seconds
    for units, seconds in [
        ("s sec secs second seconds 秒", 1),
        ("m min mins minute minutes 分 分钟", 60),
        ("h hr hrs hour hours 小时", 3600),
        ("d day days 天", 86400),
    ]
    for unit in units.split()
}


def clean(text: str) -> str:
    return text.replace("\r\n", "\n").strip(_UNSEEN + _SPACES)


def command(text: str, known: Collection[str] = ()) -> tuple[str, str] | None:
    """The command's name and its argument, if the text is one.

    What only nearly looks like a command, such as `/ status`, counts if its name is `known`, or
    if nothing follows it.
    """
    if loose := _LOOSE_START.match(text):
        meant = command("/" + text[loose.end() :].lstrip("/／、"))
        alone = meant and not meant[1] and text[0] in "/／"
        return meant if meant and (alone or meant[0] in known) else None
    first, *rest = re.split(r"(\s)", text, maxsplit=1)
    if not (match := _COMMAND.fullmatch(first.translate(_WITHOUT_UNSEEN) + "".join(rest))):
        return None
    head = word(match[1])
    return (head, clean(match[2].strip())) if head.isascii() and head[:1].isalpha() else None


def means_stop(text: str) -> bool:
    """Whether it says to stop, and no more than that."""
    return _only(_STOPPING, text)


def is_yes_or_no(text: str) -> bool:
    return _only(_VERDICTS, text) or (text.startswith(("👍", "👎", "👌")) and says_nothing(text))


def says_nothing(argument: str) -> bool:
    """Whether it is only punctuation or courtesy, as in `/stop now!`."""
    return re.fullmatch(f"(?:{_URGING})*", _letters(argument)) is not None


def _only(words: str, text: str) -> bool:
    """Whether it has one of these words, and nothing else but courtesy."""
    pattern = f"(?:{_URGING})*(?:{words})(?:{words}|{_URGING})*"
    return len(text) <= 40 and re.fullmatch(pattern, _letters(text)) is not None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, word(text)))


def name(text: str) -> str:
    """A name without what a phone's keyboard does to it."""
    return (
        unicodedata.normalize("NFKC", text.translate(_WITHOUT_UNSEEN))
        .translate(_DASHES)
        .strip()
        .strip(_AROUND)
    )


def word(text: str) -> str:
    """A name, code or keyword, in the form in which they are compared."""
    return name(text).casefold()


def folded(text: str) -> str:
    """Lower case, with plain digits, spaces, dashes and quotes. Each character keeps its index."""
    plain = (unicodedata.normalize("NFKC", each).lower() for each in text)
    kept = (new if len(new) == 1 else old for old, new in zip(text, plain, strict=True))
    return re.sub(r"\s", " ", "".join(kept)).translate(_DASHES).translate(_QUOTES)


def split(argument: str) -> tuple[str, str]:
    """The first word, and the rest as it was typed."""
    first, *rest = re.split(_AFTER_WORD, argument.strip(), maxsplit=1)
    return word(first), "".join(rest)


def choose(argument: str, among: Collection[str]) -> str | None:
    if argument in among:
        return argument
    return next((choice for choice in among if word(choice) == word(argument)), None)


def nearest(mistyped: str, among: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(mistyped, among, n=1, cutoff=0.6)), None)


def seconds(text: str) -> float | None:
    """The length of a time such as `90m` or `2h`."""
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?(\D+)", word(text))
    return float(match[1]) * _UNITS[match[2]] if match and match[2] in _UNITS else None


def numbers(text: str, most: int) -> list[int]:
    """The indexes that `1, 3` picks out of `most` choices; none if it is anything else."""
    parts = re.split(r"[\s,、;]+", word(text))
    offered = [str(number + 1) for number in range(most)]
    return sorted({int(part) - 1 for part in parts}) if set(parts) <= set(offered) else []
