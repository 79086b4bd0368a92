"""A quick look at whether changed files parse. Nothing is run, and in doubt a file passes."""

import asyncio
from collections.abc import Sequence
from pathlib import Path, PurePath

from host_agent.features.review.checks.findings import Finding
from host_agent.features.review.checks.grammars import fault_in, is_known
from host_agent.features.review.checks.observation import KEPT, Observation, listing

LARGEST = 256 * 1024  # bytes
MOST_FILES = 500
# Files there are often broken on purpose, or become whole only once they are filled in.
UNCHECKED = {"fixtures", "testdata", "templates", "snapshots", "__snapshots__", "node_modules"}


async def check_syntax(folder: Path, paths: Sequence[str]) -> Observation | None:
    """Reports the files that do not parse, if any. `paths` are relative to `folder`."""
    wanted = [path for path in dict.fromkeys(paths) if _is_wanted(PurePath(path))]
    faults = [await asyncio.to_thread(_check, folder, path) for path in wanted[:MOST_FILES]]
    found = tuple(filter(None, faults))
    if not found:
        return None
    return Observation(1, f"These files do not parse:\n{listing(found)}", None, found[:KEPT])


def _is_wanted(path: PurePath) -> bool:
    is_template = "{{" in str(path)
    return is_known(path) and not is_template and UNCHECKED.isdisjoint(path.parts[:-1])


def _check(folder: Path, path: str) -> Finding | None:
    try:
        file = folder.resolve() / path
        # A link may lead out of the project, and an error quotes what it read.
        direct = file.resolve() == file and file.is_relative_to(folder.resolve())
        if not (direct and file.is_file()) or file.stat().st_size > LARGEST:
            return None
        data = file.read_bytes()
    except (OSError, ValueError, RuntimeError):  # the last is a loop of links
        return None
    fault = fault_in(PurePath(path), data)
    return fault and Finding(path, fault[0], "syntax", fault[1])
