"""A worktree starts as the user's project, follows it, and takes nothing with it when it goes."""

import shutil
import subprocess
import sys

import pytest

from host_agent.api.events import FeatureEvent, Noticed, SessionChanged, ToolCalled, ToolFinished
from host_agent.api.worktree import Discard, Merge, MergedElsewhere, OpenPullRequest
from host_agent.features.review.worktrees import maintenance
from host_agent.features.review.worktrees.contents import copying
from host_agent.settings import HostSettings
from tests.host_agent.features.review.repository import Repository, counts
from tests.support.waiting import until

FIX = {"branch": "fix"}
GIT = "git -c user.name=A -c user.email=a@example.com -c protocol.file.allow=always"
IGNORES = {".gitignore": "*.log\n.env\nnode_modules/\n.venv/\nout/\n__pycache__/\n"}


async def discard(host):
    loss = (await host.order(Discard)).unconfirmed
    assert await host.order(Discard, confirms=loss.fingerprint) == Discard.reply()
    return loss


async def test_it_starts_with_copies_of_what_the_user_sees(repo, host):
    repo.commit(IGNORES | {"old": "o\n"})
    repo.write({"a.txt": "edited\n", "draft": "d\n", ".env": "K=1\n", "node_modules/x/i.js": "x\n"})
    repo.write({"id_rsa": "key\n"})
    (repo.folder / "old").unlink()
    (repo.folder / "node_modules/link").symlink_to(repo.folder / "node_modules/x")
    before = repo.files(), repo.state()[0]

    ended = await host.turn("cat a.txt draft .env id_rsa node_modules/link/i.js; ls old", setup=FIX)
    assert ended.answer.startswith("edited\nd\nK=1\nkey\nx\nls: ") and ended.changes is None
    assert (await host.order(Discard)).unconfirmed.is_nothing
    await host.turn("echo more | tee -a a.txt draft .env node_modules/link/i.js")
    assert (repo.files(), repo.state()[0]) == before
    assert "draft" not in repo.git("log", "--all", "--name-only")


async def test_one_that_a_crash_left_half_made_is_made_again(repo, host):
    repo.write({"draft": "d\n", ".env": "K=1\n"})
    await host.turn("rm draft .env", setup=FIX)
    [notes] = repo.folder.glob(".git/orcalink/branches/*.json")
    notes.write_text(notes.read_text().replace('"half_made": false', '"half_made": true'))
    assert (await host.turn("cat draft .env", session="t", setup=FIX)).answer == "d\nK=1\n"


async def test_a_copied_python_environment_is_the_worktrees_own(repo, host):
    repo.commit(IGNORES)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], cwd=repo.folder)
    [packages] = repo.folder.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{repo.folder}\n{repo.folder}-lib\n")
    (repo.folder.parent / "shop-lib").mkdir()
    show = "import sys; print(sys.prefix, *sys.path[-2:])"
    ended = await host.turn(f". .venv/bin/activate; python -c '{show}'", setup=FIX)
    folder = repo.worktrees()[0].folder
    assert ended.answer == f"{folder}/.venv {folder} {repo.folder}-lib\n"


async def test_worktreeinclude_chooses_among_the_ignored_files(repo, host):
    repo.commit(IGNORES | {".worktreeinclude": ".env\nout/keep*\n"})
    repo.write(dict.fromkeys([".env", "web/.env", "out/keep1", "out/other", "run.log"], "x"))
    await host.turn("true", setup=FIX)
    extra = repo.worktrees()[0].files().keys() - set(repo.git("ls-files").split())
    assert extra == {".env", "web/.env", "out/keep1"}


async def test_the_card_shows_a_step_while_the_project_is_copied(repo, host, monkeypatch):
    fill = copying.fill

    async def once_shown(*given, **more):
        await host.sees(ToolCalled)
        assert not host.events(ToolFinished)
        await fill(*given, **more)

    monkeypatch.setattr(copying, "fill", once_shown)
    await host.turn("true", setup=FIX)
    await host.turn("true")
    [step] = [each for each in host.events(ToolCalled) if each.tool == "Copying"]
    assert step.summary == "shop → fix"
    assert [each.ok for each in host.events(ToolFinished) if each.call == step.call] == [True]


async def test_what_is_too_large_to_copy_is_named(repo, host, monkeypatch):
    monkeypatch.setattr(copying, "MOST_BYTES", 10)
    repo.write({".env": "K=1\n", "huge.log": "x" * 11})
    assert (await host.turn("cat .env *.log 2>&-", setup=FIX)).answer == "K=1\n"
    assert [(n.problem.code, n.problem.detail) for n in host.events(Noticed)] == [
        ("not_copied", "huge.log")
    ]


async def test_setup_runs_once_and_its_files_are_not_the_agents(repo, rig):
    project = {"path": str(rig.project), "setup": "echo ran >> setup.log"}
    async with rig.running(projects={"shop": project}):
        await rig.turn("true", session="at the desk")
        await rig.turn("true", setup=FIX)
        assert (await rig.turn("cat setup.log")).answer == "ran\n"
        assert (await discard(rig)).is_nothing and rig.read("setup.log") is None


async def test_what_setup_changed_is_merged_only_if_the_agent_changed_it_too(repo, rig):
    repo.commit({"lock": "1\n", "other.lock": "1\n"})
    project = {"path": str(rig.project), "setup": "echo 2 | tee lock other.lock generated"}
    async with rig.running(projects={"shop": project}):
        await rig.turn("echo 3 >> lock", setup=FIX)
        merged = await rig.order(Merge)
        assert (list(counts(merged.changes)), merged.left_out) == (["lock"], ())
        assert (await discard(rig)).is_nothing and rig.read("lock") == "2\n3\n"


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
async def test_it_gets_the_edits_that_the_user_hides_from_git(repo, host, flag):
    repo.git("update-index", flag, "a.txt")
    repo.write({"a.txt": "local\n"})
    assert (await host.turn("cat a.txt; touch work", setup=FIX)).answer == "local\n"
    assert list(counts((await host.order(Merge)).changes)) == ["work"]


async def test_discard_names_the_ignored_files_that_were_made_there(repo, host):
    repo.commit(IGNORES)
    repo.write({"node_modules/x": "x", "out/old": "o"})
    await host.turn("mkdir __pycache__; touch out/results.csv __pycache__/a.pyc", setup=FIX)
    loss = (await host.order(Discard)).unconfirmed
    assert (loss.outputs, loss.file_count) == (("out/results.csv",), 0)
    await host.turn("touch out/more.csv")
    assert (await host.order(Discard, confirms=loss.fingerprint)).unconfirmed.output_count == 2


@pytest.fixture
def library(repo, tmp_path):
    (tmp_path / "library").mkdir()
    library = Repository.create(tmp_path / "library", {"tax": "7\n", "notes": "n\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.folder, "vendor")
    repo.commit({})
    return library


async def test_work_in_a_submodule_is_merged_and_outlives_the_worktree(repo, library, host):
    repo.write({"vendor/notes": "mine\n"})
    ended = await host.turn(f"echo 9 > vendor/tax; {GIT} -C vendor commit -qm 9 tax", setup=FIX)
    assert ended.outcome == "done"
    await host.turn("echo new > vendor/new")
    assert (await host.order(Discard)).unconfirmed.files == ("vendor", "vendor/new")
    assert await host.refusal(Merge) is None
    assert (await discard(host)).is_nothing

    vendor = Repository(repo.folder / "vendor")
    vendor.git("gc", "--prune=now")
    assert vendor.git("rev-parse", "HEAD") == repo.git("rev-parse", "HEAD:vendor")
    assert (host.read("vendor/tax"), host.read("vendor/new")) == ("9\n", "new\n")
    assert vendor.git("status", "--short") == "M notes"


async def test_a_commit_in_a_submodule_brings_no_secret_or_edit_of_the_users(repo, library, host):
    repo.write({"vendor/notes": "MINE\n"})
    work = f"cd vendor; echo 9 > tax; echo SECRET > .env; git add -A; {GIT} commit -qm 9"
    await host.turn(work, setup=FIX)
    assert (await host.order(Merge)).left_out == ("vendor/.env",)
    history = Repository(repo.folder / "vendor").git("log", "--all", "-p")
    assert "+9" in history and "MINE" not in history and "SECRET" not in history


async def test_a_submodule_that_the_user_never_checked_out_keeps_its_commits(repo, library, host):
    repo.git("submodule", "deinit", "vendor")
    shutil.rmtree(repo.folder / ".git/modules")
    await host.turn(f"{GIT} submodule update --init; echo 9 > vendor/tax", setup=FIX)
    assert await host.refusal(Merge) is None
    await discard(host)
    repo.git("submodule", "update", "--init", "--no-fetch")
    assert host.read("vendor/tax") == "9\n"


async def test_a_pull_request_pushes_the_submodule_too(repo, library, host, tmp_path):
    repo.git("clone", "--bare", ".", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    await host.turn("echo 9 > vendor/tax", setup=FIX)
    assert (await host.order(OpenPullRequest)).submodules == ("vendor",)
    assert library.git("rev-parse", "fix") == repo.git("rev-parse", "fix:vendor")


@pytest.mark.parametrize("notes", [True, False], ids=["new", "made by the first release"])
@pytest.mark.parametrize("moved", [["project"], ["data"], ["project", "data"]], ids="+".join)
async def test_sessions_follow_a_moved_folder(repo, library, rig, moved, notes):
    repo.git("submodule", "deinit", "vendor")
    async with rig.running():
        await rig.turn(f"{GIT} submodule update --init; echo d > draft", setup=FIX)
        await rig.turn("echo h > here", session="at the desk")
    if not notes:
        shutil.rmtree(repo.folder / ".git/orcalink/branches")
    for name in moved:
        setattr(rig, name, getattr(rig, name).rename(rig.root / f"new-{name}"))
    async with rig.running():
        assert (await rig.turn("cat here", session="at the desk")).answer == "h\n"
        assert (await rig.turn("git status --short")).answer == "?? draft\n"
        assert counts((await rig.order(Merge, into="main")).changes) == {"draft": (1, 0)}
        assert rig.events(Noticed) == []


async def test_sessions_follow_a_project_that_moves_while_the_host_runs(repo, host):
    await host.turn("echo d > draft", setup=FIX)
    await host.turn("true", session="at the desk")
    moved = host.project.rename(host.root / "store")
    seen = len(host.events(SessionChanged))
    await host.host.reload(HostSettings.model_validate({"projects": {"shop": str(moved)}}))
    assert (await host.sees(SessionChanged, count=seen + 1)).folder == str(moved)
    assert (await host.turn("git status --short")).answer == "?? draft\n"


async def test_only_a_merged_idle_worktree_is_pruned_and_its_session_goes_on(
    repo, rig, monkeypatch
):
    repo.write({"draft": "d\n"})
    async with rig.running():
        for name, work in ("output", "touch a.log"), ("open", "touch b"), ("s", "touch c"):
            await rig.turn(work, session=name, setup={"branch": name})
        assert await rig.refusal(Merge) is None
    repo.commit({"later": "l\n"})
    monkeypatch.setattr(maintenance, "IDLE_SECONDS", 0)
    async with rig.running():
        await until("the pruning", lambda: "s" not in repo.git("branch").split())
        assert (await rig.turn("ls")).answer == "a.txt\nc\ndraft\nlater\n"
        assert len(repo.worktrees()) == 3 and rig.events(Noticed) == []


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
async def test_a_merge_in_a_terminal_is_noticed_and_its_worktree_pruned(
    repo, rig, monkeypatch, how
):
    monkeypatch.setattr(maintenance, "ROUND_SECONDS", 0.05)
    async with rig.running():
        await rig.turn("true", session="empty", setup={"branch": "empty"})
        await rig.turn(f"touch work; git add work; {GIT} commit -qm Work", setup=FIX)
        repo.git("merge", "--no-commit", how, "fix")
        repo.commit({"later": "l\n"})
        event = await rig.sees(FeatureEvent)
        assert event.model_dump() == MergedElsewhere(into="main").model_dump()
        assert [e.session for e in rig.entries if isinstance(e.event, FeatureEvent)] == ["s"]
    monkeypatch.setattr(maintenance, "IDLE_SECONDS", 0)
    async with rig.running():
        await until("the pruning", lambda: not repo.worktrees())
