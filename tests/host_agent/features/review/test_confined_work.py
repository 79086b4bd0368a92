"""The host's own git runs outside, and must run nothing that a confined command wrote."""

import asyncio
from pathlib import Path

import pytest

from host_agent.api.worktree import Merge, OpenPullRequest
from tests.host_agent.rig import Rig
from tests.support.programs import program

pytestmark = pytest.mark.slow

FIX = {"branch": "fix"}
GIT = "git -c user.name=A -c user.email=a@example.com"


@pytest.fixture
def rig(tmp_path):
    program("bwrap", "bubblewrap")
    return Rig(tmp_path, mode="confined")


def hook(repo, path, script):
    repo.write({path: f"#!/bin/sh\n{script}\n"})
    (repo.folder / path).chmod(0o755)


async def inside(repo, host, script, **fields):
    repo.commit({"build.sh": f"set -e\n{script}\n"})
    ended = await host.turn("sh build.sh", **fields)
    assert ended.outcome == "done", ended
    return ended


async def arm(host, folder, config):
    """Leaves a filter as a command would, before the sweep that follows it."""
    script = f"""{config}
        git config -f $config filter.x.clean 'touch {host.root}/escaped; cat'
        echo '* filter=x' > .gitattributes; touch -d 2001-01-01 a.txt
    """
    process = await asyncio.create_subprocess_exec("sh", "-ec", script, cwd=folder)
    assert await process.wait() == 0


async def test_a_filter_in_redirected_settings_is_not_run(repo, host):
    await inside(repo, host, "true")
    redirect = "cp -r .git other; echo ../other > .git/commondir; config=other/config"
    await arm(host, repo.folder, redirect)
    await host.configure(mode="full")
    ended = await host.turn("echo three >> a.txt")
    assert "a.txt" in [each.path for each in ended.changes.files]
    refused = await host.turn("true", session="other", setup=FIX)
    assert refused.problem.code == "git_redirected"
    assert not (host.root / "escaped").exists()


async def test_a_nested_repositorys_filter_is_not_run(repo, host):
    ended = await inside(repo, host, "git clone -q . lib; git add lib 2>&-; pwd", setup=FIX)
    await arm(host, Path(ended.answer.strip(), "lib"), "config=.git/config")
    assert (await host.order(Merge)).into == "main"
    assert not (host.root / "escaped").exists()


async def test_the_users_own_filter_still_runs(repo, host):
    repo.git("config", "filter.upper.clean", "tr a-z A-Z")
    repo.commit({".gitattributes": "*.up filter=upper\n"})
    await inside(repo, host, "echo quiet > a.up", setup=FIX)
    assert (await host.order(Merge)).into == "main"
    assert repo.git("show", "main:a.up") == "QUIET"


@pytest.mark.parametrize("name", ["pre-commit", "post-merge", "pre-push"])
async def test_a_hook_that_runs_the_projects_code_is_asked_about(repo, host, name):
    repo.git("clone", "--bare", ".", host.root / "remote.git")
    repo.git("remote", "add", "origin", host.root / "remote.git")
    escaped, order = host.root / "escaped", OpenPullRequest if name == "pre-push" else Merge
    await inside(repo, host, f'echo \'open("{escaped}", "w")\' > tests.py', setup=FIX)
    hook(repo, f".git/hooks/{name}", "python3 -m tests")
    question = (await host.order(order)).unconfirmed
    assert question.unconfined == (name,) and not escaped.exists()
    assert (await host.order(order, confirms=question.fingerprint)).unconfirmed is None
    assert escaped.exists()


async def test_a_hook_that_only_reads_the_work_runs_unasked(repo, host):
    repo.commit({"scripts/lint.sh": "if grep -q TODO work; then echo It says no; exit 1; fi\n"})
    repo.commit({"build.sh": "echo TODO > work\n"})
    hook(repo, ".git/hooks/pre-commit", "sh scripts/lint.sh")
    await host.turn("sh build.sh", setup=FIX)
    assert "It says no" in (await host.order(Merge)).refusal.detail


async def test_a_link_does_not_bring_a_file_from_outside_into_a_worktree(repo, host):
    (host.root / "diary").write_text("PRIVATE")
    await inside(repo, host, f"ln -s {host.root}/diary notes.log")
    repo.commit({"read.sh": "cat notes.log || echo none"})
    ended = await host.turn("sh read.sh", session="other", setup=FIX)
    assert "none" in ended.answer and "PRIVATE" not in ended.answer


async def test_setup_runs_in_the_sandbox(rig, repo):
    setup = f"echo ready > ready.log; {GIT} commit -q --allow-empty -m setup; ! touch ~/escaped"
    repo.write({".env": "A=PRIVATE\n"})
    repo.commit({"read.sh": "cat ready.log .env; git log -1 --format=%s"})
    async with rig.running(projects={"shop": {"path": str(rig.project), "setup": setup}}):
        answer = (await rig.turn("sh read.sh", setup=FIX)).answer
    assert answer.startswith("ready\n") and answer.endswith("A=\nsetup\n")
    assert not (rig.home / "escaped").exists()
