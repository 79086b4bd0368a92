"""What a terminal has printed since it was last read, as clean text. Pure."""

import codecs
import re

from wcwidth import strip_sequences

KEPT = 128_000  # characters, escapes included
UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}|\][^\x07\x1b\n]{0,2048}\x1b?|[ -/])?\Z")
REDRAWN = re.compile(r"(?m)^[^\n\r\x08]*+[\r\x08].*")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Unread:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._raw = ""
        self.overflowed = False

    def add(self, data: bytes) -> None:
        raw = self._raw + self._decoder.decode(data)
        self.overflowed |= len(raw) > KEPT
        self._raw = raw[-KEPT:]

    @property
    def text(self) -> str:
        text = strip_sequences(UNFINISHED_ESCAPE.sub("", self._raw)).replace("\r\n", "\n")
        return CONTROL.sub("", REDRAWN.sub(_as_it_ended, text))

    def clear(self) -> None:
        unfinished = UNFINISHED_ESCAPE.search(self._raw)
        self._raw, self.overflowed = unfinished[0] if unfinished else "", False


def _as_it_ended(line: re.Match[str]) -> str:
    """A progress bar draws its line again and again, and a spinner its last character."""
    first, *rubbed = line[0].rstrip("\r").rpartition("\r")[2].split("\b")
    shown = list(first)
    for part in rubbed:
        shown[-1:] = part
    return "".join(shown)
