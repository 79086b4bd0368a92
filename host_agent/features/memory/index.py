"""Ranks notes with SQLite's full-text search. The index is built anew, so it is never stale."""

import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise

from host_agent.api.memory import Note

MOST_TERMS = 200
SHORTEST_PREFIX = 5
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"  # kana, Han, Hangul
_RUN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")
_COMMON = re.compile(
    "a|an|and|are|as|at|be|by|do|for|from|how|i|in|is|it|of|on|or|that|the|this|to|we|what|with"
)


def ranked(notes: Sequence[Note], query: str, most: int) -> list[Note]:
    """Those with any of the query's words: the best first, and of equals the latest. Blocks."""
    if not (terms := _terms(query)):
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE notes USING fts5(words, tokenize='porter unicode61')")
        rows = ((number, _words(note.text)) for number, note in enumerate(notes))
        index.executemany("INSERT INTO notes (rowid, words) VALUES (?, ?)", rows)
        found = index.execute(
            "SELECT rowid FROM notes WHERE notes MATCH ? ORDER BY rank, rowid DESC LIMIT ?",
            (" OR ".join(terms), most),
        )
        return [notes[number] for (number,) in found]


def _words(text: str) -> str:
    """The text in words. SQLite would take a Chinese sentence as one, or need three characters."""
    return " ".join(word or " ".join([*run, *_pairs(run)]) for run, word in _runs(text))


def _terms(query: str) -> list[str]:
    """The search terms: only letters and digits, in quotes, so that none is FTS syntax."""
    words = [each for run, word in _runs(query) for each in _pairs(run) or [run or word]]
    telling = [word for word in words if not _COMMON.fullmatch(word)] or words
    return [
        # The stemmer makes "deploi" of "deploy", but "deploy" of "deployment".
        f'"{word}"* OR "{word.removesuffix("y")}"*' if len(word) >= SHORTEST_PREFIX else f'"{word}"'
        for word in list(dict.fromkeys(telling))[:MOST_TERMS]
    ]


def _runs(text: str) -> list[tuple[str, str]]:
    return _RUN.findall(unicodedata.normalize("NFKC", text).casefold())


def _pairs(run: str) -> list[str]:
    return list(map("".join, pairwise(run)))
