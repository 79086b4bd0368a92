"""Copies each team into a git repository of plain files. Nothing is ever read back from it."""

import asyncio
import json
import logging
import os
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from host_agent.api.team import TeamChanged
from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout
from host_agent.features.review.git.plumbing import STAND_IN
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.model import LEAD
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.system.tasks import until_set

log = logging.getLogger(__name__)

PAUSE_SECONDS = 3  # changes within it share a commit
REGISTERED = {"id", "label", "role", "state", "merged", "harness", "model", "branch", "host"}
# The owner's settings, such as for signing, could make a commit wait for them.
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | STAND_IN


def files_of(tx: Transaction, team_id: str) -> dict[str, str]:
    team, workers = tables.teams.one(tx, team_id), records.workers(tx, team_id)
    registry = {"id": team.id, "goal": team.goal, "state": team.state, "branch": team.branch}
    views = [each.model_dump(include=REGISTERED) for each in status.team_view(tx, team_id).workers]
    memories = {LEAD: team.memory} | {each.label: each.memory for each in workers}
    logged = records.messages(tx, team_id)
    messages = [each.model_dump_json(exclude={"position", "team"}) for each in logged]
    return {
        "registry.json": _json(registry | {"workers": views}),
        "board.md": team.board,
        "tasks.json": _json({name: task.model_dump() for name, task in team.tasks.items()}),
        "log.jsonl": "".join(f"{each}\n" for each in messages),
    } | {f"agents/{name}/memory.md": memory for name, memory in memories.items()}


@asynccontextmanager
async def mirroring(store: Store, spawner: Spawner, folder: Path) -> AsyncIterator[None]:
    """Copies teams as they change, and catches up when it starts and when it ends."""
    stale = {team.id for team in await store.run(tables.teams.find) if team.state != "ended"}
    due, closing = asyncio.Event(), asyncio.Event()

    def hear(event: object) -> None:
        if isinstance(event, TeamChanged):
            stale.add(event.team.id)
            due.set()

    async def keep_up() -> None:
        while stale or not closing.is_set():
            await due.wait()
            await until_set(closing, PAUSE_SECONDS)
            if not closing.is_set():
                due.clear()
            for team_id in [stale.pop() for _ in range(len(stale))]:
                await _copy(store, spawner.adding(PLAIN_GIT), folder / team_id)

    if stale:
        due.set()
    keeping_up = asyncio.create_task(keep_up())
    try:
        with store.listening(hear):
            yield
    finally:
        closing.set()
        due.set()
        await keeping_up


async def _copy(store: Store, spawner: Spawner, root: Path) -> None:
    files = await store.run(files_of, root.name)
    repository = Checkout(spawner, root, "", root / ".git" / "index", root / ".git")
    try:
        safe = {name: store.redactor.text(text) for name, text in files.items()}
        await asyncio.to_thread(_write, root, safe)
        if not repository.index.exists():
            await repository.git("init", "--quiet")
        if await repository.status():
            await repository.git("add", "--all")
            await repository.git("commit", "--quiet", "--message=Record the team's progress")
    except (OSError, ProblemError) as error:  # the store has it all, and the next change retries
        log.warning("The team in %s was not mirrored: %r", root, getattr(error, "problem", error))


def _write(root: Path, files: Mapping[str, str]) -> None:
    root.parent.mkdir(mode=0o700, exist_ok=True)
    (root / ".git" / "index.lock").unlink(missing_ok=True)  # only a killed host leaves one
    shutil.rmtree(root / "agents", ignore_errors=True)  # a worker may have been renamed
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
