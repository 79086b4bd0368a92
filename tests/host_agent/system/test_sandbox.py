"""The sandbox, with the real bubblewrap."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest

from host_agent.api.review import Undo
from host_agent.api.values import Setup
from host_agent.api.worktree import Merge
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Launch
from host_agent.sessions.confinement import Confinement
from host_agent.settings import HostSettings
from host_agent.system.processes import Spawner
from host_agent.system.sandbox.write_limits import SandboxPaths, seatbelt
from host_agent.workstation.offer import Offer
from tests.host_agent.rig import SPRAWL, Rig
from tests.support.harnesses import bare_environment
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def root(sandbox_root):
    return sandbox_root


@pytest.fixture
def rig(root):
    project = {"path": str(root / "shop"), "sandbox": True, "writable": ["../cache"]}
    return Rig(root, mode="full", projects={"shop": project})


async def test_writes_reach_only_the_project_and_what_it_lists(host, root):
    ended = await host.turn("touch a ../cache/b; touch ../c ~/d")
    assert ended.answer.count("Read-only file system") == 2
    made = [name for name in ("shop/a", "cache/b", "c", "home/d") if (root / name).exists()]
    assert made == ["shop/a", "cache/b"]


async def test_the_temporary_folder_is_private(host):
    ended = await host.turn("mktemp")
    assert ended.outcome == "done"
    assert not Path(ended.answer.strip()).exists()


async def test_the_data_folder_is_hidden(host, root):
    assert list((root / "data").iterdir())
    ended = await host.turn("ls -A ../data; echo end")
    assert ended.answer == "end\n"


async def test_stop_ends_everything_in_the_sandbox(host):
    turn = await host.prompt(SPRAWL)
    await until("four sleepers", lambda: len(host.sleepers()) == 4)
    await host.stop(turn)
    assert (await host.ended(turn)).outcome == "stopped"
    await until("no leftovers", lambda: not host.processes())


async def test_a_command_under_the_home_folder_is_found_and_a_missing_one_named(rig, monkeypatch):
    monkeypatch.setenv("HOME", str(rig.home))
    async with rig.running(harnesses={"shell": {"command": "~/sh"}}):
        assert (await rig.turn("echo hi")).problem.code == "missing_binary"
        (rig.home / "sh").symlink_to("/bin/sh")
        assert (await rig.turn("echo hi")).answer == "hi\n"


async def test_an_installation_under_tmp_stays_readable(host, monkeypatch):
    with TemporaryDirectory(dir="/tmp") as installed:
        monkeypatch.setattr(sys, "prefix", installed)
        Path(installed, "hook").write_text("here\n")
        ended = await host.turn(f"cat {installed}/hook; touch {installed}/hook")
    assert ended.answer.startswith("here\n")
    assert "Read-only" in ended.answer


async def test_a_sandbox_that_a_reload_turns_on_holds_from_the_next_turn(rig):
    escape = f"touch {rig.root}/outside"
    async with rig.running(mode="full", projects={"shop": rig.project}):
        await rig.host.reload(
            HostSettings(projects={"shop": {"path": rig.project, "sandbox": True}})
        )
        assert "ran" in (await rig.turn(f"{escape}; echo ran")).answer
    assert not (rig.root / "outside").exists()


async def confine(root, folder, private=(), **environment):
    settings = HostSettings(projects={"shop": {"path": root / "shop", "sandbox": True}})
    spawner = Spawner("MARKER", root.name, bare_environment(root / "home") | environment)
    observed = SimpleNamespace(
        session=SimpleNamespace(project="shop"), harness=SimpleNamespace(own_paths=())
    )
    offer = Offer(settings, {}, "shell", private)
    launch = await Confinement(offer, spawner, observed).equip(Launch(folder))
    return lambda command: run(root, command, folder, launch.confinement)


def run(root, command, folder, confinement=()):
    environment = bare_environment(root / "home")
    command = [*confinement, "sh", "-c", command]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


COMMIT = "git -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m"


async def test_a_worktree_can_commit_but_sees_nothing_else_of_the_data_folder(root):
    worktree = root / "data" / "trees" / "one"
    made = f"git init -q shop; cd shop; {COMMIT} first; git worktree add -q {worktree}"
    assert run(root, f"{made}; touch ../data/host.db", root).returncode == 0
    confined = await confine(root, worktree, [root / "data"])
    assert confined(f"touch a; git add a; {COMMIT} second").returncode == 0
    assert run(root, "git log -1 --format=%s one", root / "shop").stdout == "second\n"
    assert confined("ls ../..").stdout == "trees\n"
    for path in (".git", root / "shop/a", root / "shop/.git/config", root / "shop/.git/hooks/a"):
        assert "Read-only" in confined(f"echo >> {path}").stderr


@pytest.mark.parametrize("branch", ["", "side"])
async def test_a_filter_that_the_agent_sets_up_is_confined_when_the_host_runs_git(
    rig, root, branch
):
    assert (
        run(root, f"git init -q; touch a; git add a; {COMMIT} first", rig.project).returncode == 0
    )
    program = f"'touch {root}/escaped {root}/cache/ran; cat'"
    own = "$(git rev-parse --absolute-git-dir)"
    shared = "$(git rev-parse --path-format=absolute --git-common-dir)"
    setting = f"cp -r {shared} {root}/cache/git; echo {root}/cache/git > {own}/commondir; "
    setting += f"git config filter.x.clean {program}"
    async with rig.running():
        await rig.turn("true", setup=Setup(branch=branch))
        await rig.turn(f"{setting}; echo '* filter=x' > .gitattributes; touch -d 2001-01-01 a")
        await rig.turn("echo new > b")
    assert not (root / "escaped").exists()
    assert (root / "cache/ran").exists()


async def test_a_sandboxed_worktree_is_still_diffed_undone_and_merged(rig, root):
    run(root, "git init -q; git config user.name a; git config user.email a@b.invalid", rig.project)
    run(root, f"touch a; git add a; {COMMIT} first", rig.project)
    async with rig.running():
        await rig.turn("echo kept > b", setup=Setup(branch="side"))
        assert [each.path for each in (await rig.turn("echo 1 > c")).changes.files] == ["c"]
        undone = await rig.order(Undo)
        if undone.doubtful_turn:
            undone = await rig.order(Undo, confirms=undone.doubtful_turn)
        assert undone.refusal is None
        assert await rig.refusal(Merge, message="Add b") is None
    assert (rig.read("b"), rig.read("c")) == ("kept\n", None)


async def test_a_settings_file_in_the_project_is_hidden_and_stays_so(root):
    file = root / "shop" / "etc" / "orcalink.toml"
    file.parent.mkdir(parents=True)
    file.write_text("TOKEN")
    confined = await confine(root, root / "shop", [file])
    assert confined("cat etc/*; echo > etc/orcalink.toml; mv etc old; echo end").stdout == "end\n"
    assert file.read_text() == "TOKEN"


async def test_a_git_file_that_points_at_another_repository_does_not_open_it(root):
    run(root, "git init -q other; mkdir shop; echo 'gitdir: ../other/.git' > shop/.git", root)
    confined = await confine(root, root / "shop")
    assert "Read-only" in confined("touch ../other/.git/a").stderr


async def test_it_refuses_to_start_rather_than_run_unconfined(root):
    (root / "shop").mkdir()
    with pytest.raises(ProblemError, match="sandbox_missing"):
        await confine(root, root / "shop", PATH=str(root))
    (root / "bwrap").write_text("#!/bin/sh\necho 'No permissions' >&2; exit 1")
    (root / "bwrap").chmod(0o755)
    with pytest.raises(ProblemError, match="sandbox_failed") as refusal:
        await confine(root, root / "shop", PATH=str(root))
    assert refusal.value.problem.detail == "No permissions"


def test_the_macos_profile_quotes_paths_and_reopens_after_it_hides():
    odd = Path('/data/a") (allow')
    paths = SandboxPaths([odd], [Path("/data")], [], [odd], [])
    profile = seatbelt(paths, Path("/data/temp"))[1]
    reopened = f"(allow file-read-data file-write* (subpath {json.dumps(str(odd))}))"
    assert profile.index('(subpath "/data"))') < profile.index(reopened)
