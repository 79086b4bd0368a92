"""Merge and Pull request take the agent's work, and nothing else, to where the button says."""

import pytest

from host_agent.api.events import SessionChanged
from host_agent.api.worktree import Discard, Merge, OpenPullRequest, SetMessage
from tests.host_agent.features.review.repository import Repository, counts
from tests.support.programs import program

FIX = {"branch": "fix"}
GIT = "git -c user.name=A -c user.email=a@example.com"
COMMIT = f"git add -A; {GIT} commit -qm Work"
LINES = "".join(f"{n}\n" for n in range(1, 10))


@pytest.fixture
def remote(repo, tmp_path):
    repo.git("clone", "--bare", ".", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", (tmp_path / "remote.git").as_uri())
    repo.git("fetch")
    return Repository(tmp_path / "remote.git")


def hook(repo, path, script):
    repo.write({path: f"#!/bin/sh\n{script}\n"})
    (repo.folder / path).chmod(0o755)


@pytest.mark.parametrize("then", ["true", COMMIT], ids=["uncommitted", "committed"])
async def test_the_users_edits_stay_theirs_even_in_the_same_file(repo, remote, host, then):
    repo.commit({"app": LINES})
    repo.write({"app": LINES.replace("1", "staged"), "draft": "DRAFT\n"})
    repo.git("add", "app")
    repo.write({"app": host.read("app").replace("5", "unstaged")})
    await host.turn(f"sed -i s/9/agent/ app; {then}", setup=FIX)
    repo.git("gc", "--prune=now")

    assert await host.refusal(OpenPullRequest) is None
    assert counts((await host.order(Merge)).changes) == {"app": (1, 1)}

    for history in (repo.git("log", "--all", "-p"), remote.git("log", "--all", "-p")):
        assert "+agent" in history and "staged" not in history and "DRAFT" not in history
    assert repo.git("status", "--short") == "MM app\n?? draft"
    assert repo.git("show", ":app").split()[::4] == ["staged", "5", "agent"]
    assert host.read("app").split()[::4] == ["staged", "unstaged", "agent"]
    assert (await host.order(Discard)).unconfirmed.is_nothing
    await host.turn("echo again > more")
    assert counts((await host.order(Merge)).changes) == {"more": (1, 0)}


async def test_edits_that_the_user_has_since_committed_are_not_taken_back(repo, host):
    repo.write({"draft": "d\n"})
    await host.turn(f"touch work; {COMMIT}", setup=FIX)
    repo.commit({})
    await host.turn(f"{GIT} merge main -m Merge")
    assert counts((await host.order(Merge)).changes) == {"work": (0, 0)}


@pytest.mark.parametrize("committed", [False, True])
async def test_work_that_builds_on_the_users_edits_asks_unless_they_are_committed(
    repo, host, committed
):
    repo.write({"draft": "mine\n", "other": "o\n"})
    await host.turn("echo finished >> draft", setup=FIX)
    confirms = ""
    if committed:
        repo.git("add", "draft")
        repo.git("commit", "-m", "Draft")
    else:
        question = (await host.order(Merge)).unconfirmed
        assert question.edits == ("draft",) and host.read("draft") == "mine\n"
        confirms = question.fingerprint
    assert (await host.order(Merge, confirms=confirms)).into == "main"
    assert (host.read("draft"), repo.git("status", "--short")) == ("mine\nfinished\n", "?? other")


async def test_it_goes_into_the_branch_that_it_began_from(repo, host, tmp_path):
    repo.git("branch", "release")
    repo.commit({"unreleased": "u\n"})
    await host.turn("touch one", setup=FIX)
    assert host.events(SessionChanged)[-1].setup.target == "main"
    repo.git("switch", "release")
    before = repo.files(), repo.git("rev-parse", "release")

    assert (await host.order(Merge)).unconfirmed.into == "main"  # a button that names none
    assert (await host.order(Merge, into="main")).into == "main"
    await host.turn("touch two")
    repo.git("branch", "-m", "main", "trunk")
    repo.git("worktree", "add", tmp_path / "elsewhere", "trunk")
    assert (await host.order(Merge, into="main")).into == "trunk"
    assert {"one", "two"} < Repository(tmp_path / "elsewhere").files().keys()

    repo.git("worktree", "remove", tmp_path / "elsewhere")
    repo.git("branch", "-D", "trunk")
    question = (await host.order(Merge, into="trunk")).unconfirmed
    assert (question.gone, question.into) == ("trunk", "release")
    assert (repo.files(), repo.git("rev-parse", "release")) == before


@pytest.mark.parametrize("then", ["true", "git add -A", COMMIT])
async def test_credential_files_are_left_out_and_named(repo, host, then):
    repo.commit({".npmrc": "registry\n"})
    repo.write({"users.pem": "SECRET\n"})
    await host.turn(f"echo SECRET | tee -a .npmrc id_rsa; touch work; {then}", setup=FIX)
    merged = await host.order(Merge)
    assert (counts(merged.changes), merged.left_out) == ({"work": (0, 0)}, (".npmrc", "id_rsa"))
    assert "SECRET" not in repo.git("log", "--all", "-p")
    assert (await host.order(Discard)).unconfirmed.files == (".npmrc", "id_rsa")


@pytest.mark.parametrize("name", ["pre-commit", "commit-msg", "pre-merge-commit", "pre-push"])
async def test_a_failing_hook_stops_the_action_and_is_quoted(repo, remote, host, name):
    hook(repo, f".git/hooks/{name}", "echo It says no; exit 1")
    await host.turn("touch work", setup=FIX)
    refusal = (await host.order(OpenPullRequest if name == "pre-push" else Merge)).refusal
    assert "hook" in refusal.code and "It says no" in refusal.detail
    assert host.read("work") is None and remote.git("branch") == "* main"


async def test_hooks_see_all_of_the_work_and_may_amend_it(repo, host):
    seen = repo.folder.parent / "seen"
    for name in ("pre-commit", "commit-msg", "post-merge"):
        hook(repo, f".husky/_/{name}", f'sh "$(dirname "$0")/../{name}" "$@"')
    look = f"git branch --show-current > {seen}; git diff --cached --name-only >> {seen}"
    repo.commit(
        {
            ".husky/_/.gitignore": "*\n",
            ".husky/pre-commit": f"{look}; echo tidy > late; git add late",
            ".husky/commit-msg": 'echo "\nTicket: 7" >> "$1"',
            ".husky/post-merge": "echo Installing in $PWD; exit 1",
        }
    )
    repo.git("config", "core.hooksPath", ".husky/_")
    await host.turn(f"touch early; {COMMIT} --no-verify; touch late", setup=FIX)
    merged = await host.order(Merge, message="Fix")
    assert seen.read_text() == "fix\nearly\nlate\n" and host.read("late") == "tidy\n"
    assert repo.git("log", "-2", "--format=%B").split() == ["Fix", "Ticket:", "7", "Work"]
    assert merged.hook_output == f"Installing in {repo.folder}"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ('rm "$(git rev-parse --git-path hooks)/pre-commit"', ".git/hooks/pre-commit"),
        ("touch .pre-commit-config.yaml", ".pre-commit-config.yaml"),
    ],
)
async def test_a_changed_hook_is_asked_about(repo, host, change, named):
    hook(repo, ".git/hooks/pre-commit", f"touch {repo.folder}/ran.log")
    await host.turn(f"touch work; {change}", setup=FIX)
    question = (await host.order(Merge)).unconfirmed
    assert question.hooks == (named,) and host.read("ran.log") is host.read("work") is None
    assert (await host.order(Merge, confirms=question.fingerprint)).into == "main"


async def test_a_pull_request_sends_large_file_storages_objects(repo, remote, host):
    program("git-lfs", "git-lfs")
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit({})
    await host.turn("echo weights > model.bin", setup=FIX)
    assert await host.refusal(OpenPullRequest) is None
    stored = [f.read_text() for f in (remote.folder / "lfs/objects").rglob("*") if f.is_file()]
    assert stored == ["weights\n"] and "oid sha256" in remote.git("show", "fix:model.bin")
    assert await host.refusal(Merge) is None and host.read("model.bin") == "weights\n"


@pytest.mark.parametrize("tracked", [True, False], ids=["tracked", "new"])
async def test_a_file_that_only_looks_private_can_be_merged_after_all(repo, host, tracked):
    repo.commit({"locales/auth.json" if tracked else "locales/home.json": "{}\n"})
    before = host.read("locales/auth.json")
    key = "echo PRIVATE KEY > tls.pem"
    await host.turn(f"echo '[]' | tee locales/auth.json id_rsa; {key}; touch work", setup=FIX)
    offer = (await host.order(Merge)).offer
    assert offer.private == ("locales/auth.json",) and host.read("locales/auth.json") == before
    merged = await host.order(Merge, include="auth.json")
    assert list(counts(merged.changes)) == ["locales/auth.json"]
    assert merged.left_out == ("id_rsa", "tls.pem")


async def test_moving_the_users_draft_does_not_commit_it_unasked(repo, host):
    repo.write({"draft": "mine\n"})
    await host.turn("mv draft done", setup=FIX)
    assert (await host.order(Merge)).unconfirmed.edits == ("done",)


async def test_a_changed_script_that_a_hook_calls_is_asked_about(repo, host):
    repo.commit({"scripts/other.sh": ""})
    hook(repo, ".git/hooks/pre-commit", 'sh "$PWD/scripts/scan.sh"')
    await host.turn("echo true | tee scripts/scan.sh scripts/other.sh", setup=FIX)
    assert (await host.order(Merge)).unconfirmed.hooks == ("scripts/scan.sh",)


async def test_a_message_that_the_hook_refuses_can_be_replaced_from_any_session(repo, host):
    await host.turn("true", session="lead")
    await host.turn("touch work", setup=FIX)
    repo.commit({"meanwhile": "m\n"})
    assert await host.refusal(SetMessage, message="fix: it") == "no_refused_message"
    hook(repo, ".git/hooks/prepare-commit-msg", 'printf "\\nTicket: 7\\n" >> "$1"')
    hook(repo, ".git/hooks/commit-msg", 'grep -q ^fix: "$1" && grep -q Ticket "$1"')
    confirms = (await host.order(Merge)).unconfirmed.fingerprint
    assert await host.refusal(Merge, confirms=confirms) == "hook_refused_message"

    assert (await host.order(SetMessage, session="lead", message="fix: it")).branch == "fix"
    assert await host.refusal(Merge) is None
    assert repo.git("log", "-1", "--format=%B", "HEAD^2") == "fix: it\n\nTicket: 7"
    await host.turn("touch more")
    assert await host.refusal(Merge) == "hook_refused_message"


@pytest.mark.parametrize("order", [Merge, OpenPullRequest])
async def test_an_older_results_button_asks_if_later_turns_changed_files(repo, remote, host, order):
    await host.turn("touch first", setup=FIX)
    await host.ended(looked := await host.prompt("ls"))
    await host.ended(wrote := await host.prompt("touch second"))
    assert (await host.order(order, later_turns=[looked, wrote])).unconfirmed.later == ("second",)
    assert host.read("first") is None and remote.git("branch") == "* main"
    assert (await host.order(order, later_turns=[looked])).unconfirmed is None


async def test_a_file_that_the_agent_untracked_stays_untracked(repo, host):
    await host.turn("echo a.txt >> .gitignore; git rm -q --cached a.txt", setup=FIX)
    assert await host.refusal(Merge) is None and repo.git("ls-files") == ".gitignore"
