"""A list of changed files, as several cards show it."""

from cards.tree import Blocks, Line, Paragraph, Span, plain
from cards.wording import Words
from gateway.views.phrases import stacked
from host_agent.api.values import Changes, FileChange

LISTED = 6  # files
LONGEST_PATH = 60
UNSURE = "(?)"


def changed(words: Words, changes: Changes) -> Paragraph:
    return stacked([(Span(heading(words, changes), bold=True),), *file_lines(words, changes)])


def heading(words: Words, changes: Changes) -> str:
    count = file_count(changes)
    return words("review.one_file" if count == 1 else "review.files", n=count)


def file_count(changes: Changes) -> int:
    return len(changes.files) + changes.more


def file_lines(words: Words, changes: Changes, *, marked: bool = True) -> list[Line]:
    lines = [file_line(words, file, marked=marked) for file in changes.files[:LISTED]]
    if more := file_count(changes) - len(lines):
        lines.append((Span(words("review.more_files", n=more)),))
    return lines


def file_line(words: Words, file: FileChange, *, marked: bool = True) -> Line:
    counts = f" +{file.added}" * bool(file.added) + f" −{file.removed}" * bool(file.removed)
    note = f" {words('review.binary')}" if file.added is None else counts
    note += f" {UNSURE}" * (marked and file.unsure)
    name = Span(short_path(file.path), code=True)
    return (name, Span(note)) if note else (name,)


def unsure_note(words: Words, changes: Changes) -> Blocks:
    """Explains the mark, if a file has it."""
    marked = any(file.unsure for file in changes.files[:LISTED])
    return (plain(f"{UNSURE} {words('review.unsure_mark')}"),) if marked else ()


def short_path(path: str) -> str:
    return path if len(path) <= LONGEST_PATH else "…" + path[1 - LONGEST_PATH :]
