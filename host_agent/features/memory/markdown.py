"""The notes' format: each list item or paragraph is a note, and headings are the owner's. Pure."""

import hashlib
import re
from textwrap import indent

from host_agent.api.memory import Note

_BULLET = r"(?:(?:[-*+•]|\d{1,9}[.)])(?:[^\S\n]|$)|\d{1,9}、)"
_FENCED = r"^```[^`\n]*+\n(?:(?!```).*\n)*+```.*"  # whatever its lines look like
_NOTE = re.compile(
    rf"""^(?!\#+\ ) (?P<bullet>[^\S\n]*+{_BULLET})? (?P<first>{_FENCED}|[^\S\n]*+\S.*)
    (?P<rest>(?: \n (?:[^\S\n]*+\n)*+ [^\S\n]++\S.* | \n {_FENCED} | \n (?!\#+\ |{_BULLET})\S.* )*+)
    \n?""",
    re.MULTILINE | re.VERBOSE,
)


def notes_in(document: str) -> list[Note]:
    """In the file's order, each once."""
    notes = map(_note, _NOTE.finditer(document))
    return list(dict.fromkeys(note for note in notes if re.search(r"\w", note.text)))


def with_note(document: str, text: str) -> str:
    item = "- " + indent("\n".join(text.splitlines()), "  ").lstrip() + "\n"
    if set(notes_in(item)) <= set(notes_in(document)):
        return document
    return document + ("" if document[-1:] in "\n" else "\n") + item


def without_note(document: str, note: str) -> str:
    return _NOTE.sub(lambda found: "" if _note(found).id == note else found[0], document)


def _note(found: re.Match[str]) -> Note:
    """The note. Its id is from its text, so that no button hits another after an edit."""
    rest = found["rest"]
    rest = rest.replace("\n  ", "\n") if found["bullet"] else rest
    text = (found["first"] + rest).strip()
    return Note(id=hashlib.sha256(text.encode()).hexdigest()[:16], text=text)
