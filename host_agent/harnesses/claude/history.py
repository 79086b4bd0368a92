"""Prints Claude Code's conversations in the current folder, as JSON.

It is run as a program, since the SDK takes Claude Code's home from the environment.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


def home_in(environment: Mapping[str, str]) -> Path:
    home = Path(environment.get("HOME") or Path.home())
    return Path(environment.get("CLAUDE_CONFIG_DIR") or home / ".claude")


class Running(NamedTuple):
    pid: int
    conversation: str
    entrypoint: str


def running(home: Path) -> list[Running]:
    """Claude Code lets a second process into an open conversation, and the two then diverge."""
    found = []
    for path in (home / "sessions").glob("*.json"):
        with suppress(OSError, ValueError, KeyError):
            process = json.loads(path.read_bytes())
            if psutil.pid_exists(process["pid"]):
                found.append(
                    Running(process["pid"], process["sessionId"], process.get("entrypoint"))
                )
    return found


def main() -> None:
    from claude_agent_sdk import list_sessions

    open_now = {each.conversation for each in running(home_in(os.environ))}
    conversations = [
        {
            "id": each.session_id,
            "title": each.summary,
            "changed_at": each.last_modified / 1000,
            "maybe_open": each.session_id in open_now,
        }
        for each in list_sessions(str(Path.cwd()), limit=20, include_worktrees=False)
    ]
    print(json.dumps(conversations))


if __name__ == "__main__":
    main()
