"""A warm session starts from its last snapshot, for as long as nothing has changed."""

import shutil

import pytest

from host_agent import agent
from host_agent.api.review import ShowDiff, Undo
from host_agent.processes import Spawner
from host_agent.review import snapshots
from host_agent.review.service import Review
from tests.host_agent.review.repository import Repository, counts
from tests.host_agent.teams.puppets import Crew, Puppets


@pytest.fixture
def crew(rig, repo, monkeypatch):
    puppets, load = Puppets(), agent.load_harnesses
    monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": puppets})
    rig.settings["harness"] = "puppet"
    repo.write({"draft": "d\n"})
    return Crew(rig, puppets, repo)


async def turn(crew, files=None):
    """What a turn that writes these files is said to have changed."""
    key, played = await crew.rig.prompt("Go on"), await crew.turn("lead")
    played.tree.write(files or {})
    played.end("Done")
    changes = (await crew.rig.ended(key)).changes
    return changes and counts(changes)


async def test_a_further_turn_that_changes_nothing_runs_git_twice(crew, monkeypatch):
    spawn, commands = Spawner.spawn, []

    def noting(spawner, command, *rest, **more):
        commands.append(command)
        return spawn(spawner, command, *rest, **more)

    async with crew.rig.running() as rig:
        await turn(crew)
        monkeypatch.setattr(Spawner, "spawn", noting)
        assert await turn(crew) is None
        assert ["status" in command for command in commands] == [True, True]
    assert crew.repo.git("for-each-ref", "refs/orcalink") == ""
    assert list((rig.data / "indexes").iterdir()) == []


async def test_a_turn_that_starts_from_a_spare_can_be_undone(crew):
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
    assert len(crew.repo.git("for-each-ref", "refs/orcalink").splitlines()) == 2


async def test_a_file_that_is_excluded_between_turns_is_no_longer_recorded(crew):
    async with crew.rig.running():
        await turn(crew)
        crew.repo.write({".git/info/exclude": "draft\n"})
        assert await turn(crew, {"draft": "private\n"}) is None


async def test_a_repository_that_is_replaced_between_turns_is_recorded_afresh(crew):
    async with crew.rig.running():
        await turn(crew)
        shutil.rmtree(crew.repo.folder / ".git")
        Repository.create(crew.repo.folder, {"b.txt": "b\n"})
        assert await turn(crew, {"theirs": "t\n"}) == {"theirs": (1, 0)}


async def test_a_spare_in_use_is_not_taken_for_abandoned(crew, monkeypatch):
    take_next = snapshots.take_next

    async def interrupted(*arguments):
        await crew.rig.order(ShowDiff)  # which tidies up first
        return await take_next(*arguments)

    async with crew.rig.running():
        await turn(crew)
        monkeypatch.setattr(snapshots, "take_next", interrupted)
        assert await turn(crew, {"theirs": "t\n"}) == {"theirs": (1, 0)}
    assert len(crew.repo.git("for-each-ref", "refs/orcalink").splitlines()) == 2


async def test_a_spare_that_a_crash_leaves_is_only_forgotten(crew, monkeypatch):
    async def nothing(*_):
        pass

    with monkeypatch.context() as crashing:
        crashing.setattr(Review, "release", nothing)
        async with crew.rig.running():
            await turn(crew)
    crew.repo.write({"draft": "mine\n"})
    async with crew.rig.running() as rig:
        assert await rig.refusal(Undo) == "nothing_to_undo"
    assert crew.repo.git("for-each-ref", "refs/orcalink") == ""
