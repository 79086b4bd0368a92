"""What is kept outlasts `git gc`, and no push sends it."""

import os

import pytest

from host_agent.features.review.git import locate
from host_agent.features.review.git.kept_packs import find, keep
from host_agent.system.processes import open_spawner


@pytest.fixture
async def checkout(repo, tmp_path):
    async with open_spawner(tmp_path, {"PATH": os.defpath}) as spawner:
        yield await locate(spawner, repo.folder)


def loose_commit(repo, text):
    repo.write({"private": text})
    repo.git("add", "private")
    commit = repo.git("commit-tree", "-m", "State", "-p", "HEAD", repo.git("write-tree"))
    repo.git("reset", "--hard")
    return commit


async def test_a_kept_commit_has_no_ref_and_stays_until_it_is_let_go(repo, checkout):
    first = loose_commit(repo, "one")
    await keep(checkout, "carried/a", first)
    repo.git("gc", "--prune=now")
    assert repo.git("show", f"{find(checkout, 'carried/a')}:private") == "one"
    assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"

    await keep(checkout, "carried/a", second := loose_commit(repo, "two"))
    repo.git("branch", "adopted", second)
    repo.git("gc", "--prune=now")
    assert find(checkout, "carried/a") == second
    await keep(checkout, "carried/a", "")
    repo.git("gc", "--prune=now")
    assert find(checkout, "carried/a") == await checkout.resolve(f"{first}^{{commit}}") == ""
    assert repo.git("show", "adopted:private") == "two"
    repo.git("fsck", "--full")
