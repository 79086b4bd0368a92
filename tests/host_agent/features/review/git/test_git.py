"""Running git and the like."""

import pytest

from host_agent.errors import ProblemError
from host_agent.features.review import git
from host_agent.system.processes import open_spawner
from tests.support.harnesses import bare_environment


@pytest.fixture
async def shell(rig):
    async with open_spawner(rig.root, bare_environment(rig.home)) as spawner:
        yield lambda script: git.run(spawner, rig.project, ["sh", "-c", script])


async def test_the_errors_of_a_program_that_exits_at_once_are_kept(shell):
    for _ in range(200):
        assert await shell("echo no >&2; exit 4") == git.Ran(4, b"", "no")


async def test_a_program_that_runs_or_writes_without_end_is_ended(rig, shell, monkeypatch):
    monkeypatch.setattr(git, "LARGEST_OUTPUT", 4)
    assert await shell("echo 123456; sleep 300") == git.Ran(None, b"1234", "")
    monkeypatch.setattr(git, "SECONDS", 0.1)
    with pytest.raises(ProblemError, match="git_too_slow"):
        await shell("sleep 300")
    assert not rig.processes()
