"""The difference between two trees or commits: as counts, as a patch, and cut down for a phone."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby, islice

from host_agent.api.review import Hunks
from host_agent.api.values import Changes, FileChange
from host_agent.features.review.git import Checkout, readable

LISTED = 50  # files
NAMED = 10  # files, in a message
PREVIEWED = 8  # files
PREVIEW_CHARACTERS = 2_800  # shared among them
LONGEST_LINE = 160
COMPARE = "diff-tree", "-r", "--find-renames"  # plumbing, which a user's diff settings leave alone


async def changes(
    checkout: Checkout, before: str, after: str, unsure: Collection[str] = ()
) -> Changes:
    fields = iter((await checkout.git(*COMPARE, "--numstat", "-z", before, after)).fields)
    files = []
    for field in fields:
        added, removed, path = field.split("\t", 2)
        paths = [path] if path else [next(fields), next(fields)]
        shown = " → ".join(named(paths, checkout.prefix))
        doubted = any(each in unsure for each in paths)
        counts = {} if added == "-" else {"added": int(added), "removed": int(removed)}
        files.append(FileChange(path=shown, unsure=doubted, **counts))
    return Changes(files=tuple(files[:LISTED]), more=len(files[LISTED:]))


async def renames(checkout: Checkout, before: str, after: str) -> list[tuple[str, str]]:
    options = "--diff-filter=R", "--name-status", "-z"
    fields = (await checkout.git(*COMPARE, *options, before, after)).fields
    return list(zip(fields[1::3], fields[2::3], strict=True))


async def patch(checkout: Checkout, before: str, after: str) -> tuple[bytes, bool]:
    """The patch as `git apply` takes it, and whether that is all of it."""
    ran = await checkout.git(*COMPARE, "--patch", "--binary", before, after, accept=(0, None))
    return ran.output, ran.code == 0


def preview(patch: bytes) -> tuple[Hunks, ...]:
    """The start of each of the first files' diffs, in the order of `changes`."""
    sections = re.split(rb"(?m)^diff --git ", patch)[1:]
    # A file that became a link has two sections, under the same first line.
    files = groupby(sections, key=lambda section: section.partition(b"\n")[0])
    bodies = [b"".join(map(_hunks_of, parts)) for _, parts in islice(files, PREVIEWED)]
    shown: dict[int, Hunks] = {}
    room = PREVIEW_CHARACTERS
    for at in sorted(range(len(bodies)), key=lambda at: len(bodies[at])):
        shown[at] = _cut(bodies[at], room // (len(bodies) - len(shown)))
        room -= len(shown[at].text)  # what a short one leaves goes to the longer ones
    return tuple(shown[at] for at in range(len(bodies)))


def named(paths: Sequence[str], prefix: str = "") -> tuple[str, ...]:
    """The first few paths, as a card shows them."""
    names = [readable(path.removeprefix(prefix)) for path in paths[:NAMED]]
    return tuple(names + ["…"] * (len(paths) > NAMED))


def listing(paths: Sequence[str], prefix: str = "") -> str:
    return "\n".join(named(paths, prefix))


def _hunks_of(section: bytes) -> bytes:
    _headers, first, rest = section.partition(b"\n@@ ")
    return (first[1:] + rest).replace(b"\n\\ No newline at end of file", b"")


def _cut(body: bytes, room: int) -> Hunks:
    lines: list[str] = []
    for raw in body.split(b"\n", room)[:-1]:
        line = raw.decode(errors="replace").rstrip("\r")
        line = line if len(line) <= LONGEST_LINE else line[: LONGEST_LINE - 1] + "…"
        if (room := room - len(line) - 1) < 0:
            break
        lines.append(line)
    return Hunks(text="\n".join(lines), more=body.count(b"\n") - len(lines))
