"""Questions in the terminal. Each has a flag, which a script gives instead."""

import getpass
import sys
import unicodedata
from collections.abc import Callable, Mapping
from typing import TypeVar

from orcalink.errors import StartError
from orcalink.process import announce

T = TypeVar("T")


def ask(question: str, flag: str, default: str | None = None, *, secret: bool = False) -> str:
    """Asks for a line of text. An empty one, or the end of the input, means the default."""
    shown = f" [{'as before' if secret else default}]" if default else ""
    read = getpass.getpass if secret and sys.stdin.isatty() else input
    while True:
        try:
            answer = read(f"{question}{shown}: ").strip()
        except EOFError:
            announce("")
            if default is None:
                why = f"That needs an answer. Without a terminal, give {flag}."
                raise StartError(why) from None
            return default
        if answer or default is not None:
            return answer or default or ""


def until_right(attempt: Callable[[], T]) -> T:
    """Someone at a terminal is told what was wrong, and asked again."""
    while True:
        try:
            return attempt()
        except StartError as error:
            if not sys.stdin.isatty() or isinstance(error.__context__, EOFError):
                raise
            announce(str(error))


def folded(answer: str) -> str:
    return unicodedata.normalize("NFKC", answer).strip().lower()


def confirm(question: str, flag: str) -> bool:
    return folded(ask(f"{question} (y/N)", flag, "")) in ("y", "yes")


def choose(question: str, flag: str, titles: Mapping[str, str]) -> str:
    """Asks for one of the choices, by its number, name or title."""
    announce(question)
    names: dict[str, str] = {}
    for number, (name, title) in enumerate(titles.items(), 1):
        announce(f"  {number}. {title}")
        names |= dict.fromkeys((str(number), name, *folded(title).split(" or ")), name)

    def attempt() -> str:
        if (answer := folded(ask("Its number", flag)).rstrip(".。")) not in names:
            raise StartError(f"Type a number from 1 to {len(titles)}.")
        return names[answer]

    return until_right(attempt)
