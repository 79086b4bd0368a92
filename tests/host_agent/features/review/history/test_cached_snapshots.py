"""A warm session starts from its last snapshot, for as long as nothing has changed."""

import shutil

import pytest

from host_agent.api.review import Undo
from host_agent.features.review.service import Review
from host_agent.system import deferred
from host_agent.system.processes import Spawner
from tests.host_agent.features.review.acting import edit, playing, running
from tests.host_agent.features.review.repository import Repository, counts
from tests.support.waiting import until


async def turn(crew, files=None):
    """What a turn that writes these files is said to have changed."""
    key, played = await crew.rig.prompt("Go on"), await crew.turn("lead")
    if not files:  # a command that happens to change nothing
        async with running(played, "./check"):
            pass
    for path, text in (files or {}).items():
        await edit(played, path, text)
    played.end("Done")
    changes = (await crew.rig.ended(key)).changes
    return changes and counts(changes)


@pytest.fixture
def spawned(monkeypatch):
    spawn, commands = Spawner.spawn, []

    def noting(spawner, command, *rest, **more):
        commands.append(command)
        return spawn(spawner, command, *rest, **more)

    monkeypatch.setattr(Spawner, "spawn", noting)
    return commands


async def test_a_turn_that_only_talks_runs_git_once_while_the_model_thinks(crew, spawned):
    async with crew.rig.running() as rig:
        await turn(crew)
        spawned.clear()
        async with playing(crew):
            await until("the snapshot", lambda: spawned)
        assert ["status" in command for command in spawned] == [True]
    assert list((rig.data / "indexes").iterdir()) == []


async def test_an_answer_does_not_wait_for_a_snapshot_but_an_edit_does(crew, spawned, monkeypatch):
    monkeypatch.setattr(deferred, "HEAD_START", 3600)
    async with crew.rig.running() as rig:
        await turn(crew)
        spawned.clear()
        async with playing(crew):
            pass
        assert spawned == []
        assert await turn(crew, {"draft": "e\n"}) == {"draft": (1, 1)}
        assert await rig.refusal(Undo) is None
        assert rig.read("draft") == "d\n"


async def test_a_turn_that_starts_from_a_cached_snapshot_can_be_undone(crew):
    async with crew.rig.running() as rig:
        await turn(crew, {"first": "1\n"})
        await turn(crew)
        crew.repo.write({".env": "key\n"})
        crew.repo.git("gc", "--prune=now")
        assert (await turn(crew, {"draft": "e\n", ".gitignore": ""})).keys() == {
            "draft",
            ".gitignore",
        }
        assert await rig.refusal(Undo) is None
        assert [rig.read(name) for name in ("draft", ".env", "first")] == ["d\n", "key\n", "1\n"]


@pytest.mark.parametrize("path", ["a.txt", "draft", "new"])
async def test_what_a_person_changes_between_turns_is_not_the_agents(crew, path):
    async with crew.rig.running():
        await turn(crew)
        crew.repo.write({path: "mine\n"})
        assert await turn(crew, {"theirs": "t\n"}) == {"theirs": (1, 0)}


async def test_a_file_that_is_excluded_between_turns_is_no_longer_recorded(crew):
    async with crew.rig.running():
        await turn(crew)
        crew.repo.write({".git/info/exclude": "draft\n"})
        key, played = await crew.rig.prompt("Go on"), await crew.turn("lead")
        async with running(played, "./generate"):
            played.tree.write({"draft": "private\n"})
        played.end("Done")
        assert (await crew.rig.ended(key)).changes is None


async def test_a_repository_that_is_replaced_between_turns_is_recorded_afresh(crew):
    async with crew.rig.running():
        await turn(crew)
        shutil.rmtree(crew.repo.folder / ".git")
        Repository.create(crew.repo.folder, {"b.txt": "b\n"})
        assert await turn(crew, {"theirs": "t\n"}) == {"theirs": (1, 0)}


async def test_a_cached_snapshot_that_a_crash_leaves_is_only_forgotten(crew, monkeypatch):
    async def nothing(*_):
        pass

    with monkeypatch.context() as crashing:
        crashing.setattr(Review, "release", nothing)
        async with crew.rig.running():
            await turn(crew)
    crew.repo.write({"draft": "mine\n"})
    async with crew.rig.running() as rig:
        assert await rig.refusal(Undo) == "nothing_to_undo"
        assert list((rig.data / "indexes").iterdir()) == []
