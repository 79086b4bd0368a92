"""Reads the bot's messages as a person would. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bench.chaos.evidence import Job, Message


@dataclass(frozen=True)
class Ending:
    job: str  # empty if the card names none, as when a report has woken a team's lead
    outcome: str
    message: Message


def ending_of(message: Message) -> Ending | None:
    if not (title := re.match(r"\W*(Done|Interrupted|Failed|Stopped|Cancelled)\b", message.text)):
        return None
    text = re.sub("“.*”", "", message.text)  # the task's name is its session's first prompt
    named = re.search(r"answer (\w+)" if title[1] == "Done" else r"job (\w+)", text)
    return Ending(named[1] if named else "", title[1], message)


def command_of(message: Message) -> str | None:
    """The job whose command this card asks about."""
    shown = "Allow" in message.buttons and re.search(r" ran (\w+) >>", message.text)
    return shown[1] if shown else None


def endings(messages: Iterable[Message], jobs: Iterable[Job]) -> dict[str, list[Ending]]:
    """By job. A resumed turn's card quotes the same prompt, but has a Resume button of its own."""
    tapped = {job.id: job.detail for job in jobs}
    found = defaultdict(list)
    for ending in filter(None, map(ending_of, messages)):
        resumed, button = f"{ending.job}r", ending.message.buttons.get("Resume")
        again = button and tapped.get(resumed, button) != button
        found[resumed if again else ending.job].append(ending)
    return dict(found)
