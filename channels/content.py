"""What a message holds, as far as a channel can read it. Pure."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from channels.protocol import Attachment, Cut, Unread

# A command copied from a card, or all of one's arguments: backticks would change either.
COMMAND_AS_CODE = re.compile(r"(`|```)([/!]\w+(?:\s[^`]*)?)\1|([/!]\w+\s+)(`|```)([^`]+)\4")


@dataclass(frozen=True)
class Content:
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    unread: tuple[Unread, ...] = ()
    shared: bool = False  # the text describes a thing, such as a poll: it is no prompt or command


UNKNOWN = Content(unread=("other",))


def joined(parts: Iterable[Content], separator: str = "\n") -> Content:
    listed = list(parts)
    return Content(
        separator.join(part.text for part in listed if part.text),
        tuple(file for part in listed for file in part.attachments),
        distinct(kind for part in listed for kind in part.unread),
    )


def distinct(kinds: Iterable[Unread]) -> tuple[Unread, ...]:
    return tuple(dict.fromkeys(kinds))


def described(name: str, details: Iterable[object], otherwise: Unread) -> Content:
    """A shared thing under its name, one detail a line."""
    if lines := [str(detail) for detail in details if detail]:
        return Content("\n".join((f"[{name}]", *lines)), shared=True)
    return Content(unread=(otherwise,), shared=True)


def location(latitude: object, longitude: object, *names: object) -> Content:
    known = latitude not in (None, "") and longitude not in (None, "")
    position = known and f"latitude {latitude}, longitude {longitude}"
    return described("Location", (*names, position), "location")


def bare_command(text: str) -> str:
    found = COMMAND_AS_CODE.fullmatch(text)
    return found[2] or found[3] + found[5].strip() if found else text


def cut_after(typed: str, shortest: int, limit: int | None = None) -> Cut:
    """Whether an app that cuts long texts, after `shortest` characters, may have cut this one."""
    units = len(typed.encode("utf-16-le", "surrogatepass")) // 2
    if limit in (units, len(typed)):
        return "exactly"
    return "maybe" if units >= shortest else ""


def or_else(default: Callable[[], object]) -> WrapValidator:
    """A validator that gives a malformed field a default, so that the rest is still read."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            return default()

    return WrapValidator(validate)
