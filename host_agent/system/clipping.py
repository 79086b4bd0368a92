"""Bounds a command's output by leaving out its middle, and marks the place."""

import codecs
import re

GAP = "\n[…]\n"


class Clipped:
    def __init__(self, kept: int) -> None:
        """It keeps that many characters of the beginning, and again of the end."""
        self._kept = kept
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = ""
        self._tail = ""
        self._total = 0

    @property
    def cut(self) -> bool:
        return self._total > len(self._head) + len(self._tail)

    @property
    def text(self) -> str:
        if not self.cut:
            return self._head + self._tail
        # Half a secret would escape redaction, so the words at the cut go too.
        head = self._head[:-200] + re.sub(r"\S+\Z", "", self._head[-200:])
        return head + GAP + re.sub(r"\A\S{1,200}", "", self._tail)

    def add(self, chunk: bytes) -> str:
        """Returns as much of it as belongs to the beginning."""
        text = self._decoder.decode(chunk)
        self._total += len(text)
        room = self._kept - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-self._kept :]
        return text[:room]
