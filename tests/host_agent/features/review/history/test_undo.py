"""Undo takes back the agent's work and nobody else's, says what is true, and can be undone."""

import os

import pytest

from host_agent.api.review import Redo, ShowDiff, Undo
from host_agent.api.values import Action
from host_agent.api.worktree import Merge
from tests.host_agent.features.review.acting import calling, edit, playing, running
from tests.host_agent.features.review.repository import Repository, counts


def poem(**lines):
    return "".join(f"{lines.get(name, name)}\n" for name in "abcdefghij")


@pytest.fixture
async def host(crew):
    crew.repo.commit({"poem": poem()})
    async with crew.rig.running() as rig:
        yield rig


async def test_edits_by_hand_around_the_agents_calls_are_not_the_turns(crew, host):
    async with playing(crew) as turn:
        crew.repo.write({"before": "mine\n"})
        async with running(turn, "make && make test 2>&1"):
            pass
        await edit(turn, "theirs", "t\n")
        async with running(turn, "git status"):
            crew.repo.write({"a.txt": "mine\n"})
        (crew.repo.folder / "draft").unlink()
    assert counts(turn.ended.changes) == {"theirs": (1, 0)}
    assert (await host.order(Undo)).turn == turn.key
    found = [host.read(name) for name in ("theirs", "before", "a.txt", "draft")]
    assert found == [None, "mine\n", "mine\n", None]


async def test_edits_by_hand_to_the_agents_own_file_stay_through_undo_and_redo(crew, host):
    async with playing(crew) as turn:
        crew.repo.write({"poem": poem(a="before")})
        await edit(turn, "poem", poem(a="before", c="C"))
        crew.repo.write({"poem": poem(a="before", c="C", e="between")})
        await edit(turn, "poem", poem(a="before", c="C", e="between", g="G"))
        crew.repo.write({"poem": poem(a="before", c="C", e="between", g="G", i="after")})
    assert counts(turn.ended.changes) == {"poem": (2, 2)}
    await host.order(Undo)
    assert host.read("poem") == poem(a="before", e="between", i="after")
    crew.repo.write({"poem": poem(a="later", e="between", i="after")})
    await host.order(Redo, turn=turn.key)
    assert host.read("poem") == poem(a="later", c="C", e="between", g="G", i="after")


async def test_it_asks_if_the_agent_wrote_over_an_edit_by_hand(crew, host):
    async with playing(crew) as turn:
        await edit(turn, "poem", poem(c="C"))
        crew.repo.write({"poem": poem(c="mine")})
        await edit(turn, "poem", poem(c="mine", g="G"))
    asked = await host.order(Undo)
    assert (asked.doubtful_turn, asked.unsure, asked.any_certain) == (turn.key, ("poem",), False)


@pytest.mark.parametrize(("scope", "left"), [("certain", "who knows\n"), ("all", "one\ntwo\n")])
async def test_what_changes_while_a_command_runs_is_named_and_chosen(crew, host, scope, left):
    async with playing(crew) as turn:
        await edit(turn, "theirs", "t\n")
        async with running(turn, "make"):
            crew.repo.write({"a.txt": "who knows\n"})
    assert [file.path for file in turn.ended.changes.files if file.unsure] == ["a.txt"]
    asked = await host.order(Undo, confirms=turn.key, scope="ask")
    assert (asked.unsure, asked.any_certain, host.read("theirs")) == (("a.txt",), True, "t\n")
    await host.order(Undo, confirms=asked.doubtful_turn, scope=scope)
    assert (host.read("theirs"), host.read("a.txt")) == (None, left)
    async with playing(crew) as later:
        assert ("a.txt" in later.text) == (scope == "all") and "theirs" in later.text
    await host.order(Redo, turn=turn.key)
    assert (host.read("theirs"), host.read("a.txt")) == ("t\n", "who knows\n")


@pytest.mark.parametrize(
    ("command", "more"), [("./watch &", {}), ("./watch", {"run_in_background": True})]
)
async def test_after_a_background_command_nothing_is_surely_somebody_elses(
    crew, host, command, more
):
    async with playing(crew) as first:
        async with running(first, command, **more):
            pass
        crew.repo.write({"built": "1\n"})
    async with playing(crew) as second:
        crew.repo.write({"built": "2\n"})
    assert [turn.ended.changes.files[0].unsure for turn in (first, second)] == [True, True]


async def test_a_tool_of_a_server_may_change_anything(crew, host):
    async with playing(crew) as turn, calling(turn, Action(kind="tool", tool="mcp__a__b"), "", {}):
        crew.repo.write({"made": "1\n"})
    assert (await host.order(Undo)).unsure == ("made",)


async def test_parallel_edits_of_namesakes_each_end_with_their_own_result(crew, host):
    slow = Action(kind="edit", tool="Write", target=str(crew.repo.folder / "b/init.py"))
    async with playing(crew) as turn, calling(turn, slow, "b/init.py", {}):
        await edit(turn, "a/init.py", "a\n")
        crew.repo.write({"b/init.py": "b\n", "a/init.py": "mine\n"})
    assert counts(turn.ended.changes) == {"a/init.py": (1, 0), "b/init.py": (1, 0)}
    assert not any(file.unsure for file in turn.ended.changes.files)
    assert await host.refusal(Undo) == "changed_since"


async def test_another_sessions_file_command_is_not_the_turns(crew):
    shared = {"shop": {"path": str(crew.repo.folder), "concurrent": True}}
    host = crew.rig
    async with host.running(projects=shared), playing(crew) as turn, running(turn, "make"):
        other = await host.turn("echo 1 > other", session="other", shell=True)
    assert counts(other.changes) == {"other": (1, 0)} and turn.ended.changes is None


async def test_the_agent_hears_of_an_undo_and_of_a_redo_once_each(crew, host):
    async with playing(crew) as turn:
        await edit(turn, "theirs", "t\n")
    heard = []
    for kind, fields in ((Undo, {"confirms": turn.key}), (Redo, {"turn": turn.key})):
        assert await host.refusal(kind, **fields) is None
        assert await host.refusal(kind, **fields) in ("already_undone", "not_undone")
        for _ in range(2):
            async with playing(crew) as later:
                heard.append(("undid" in later.text, "restored" in later.text))
    assert heard == [(True, False), (False, False), (True, True), (False, False)]


async def test_redo_changes_nothing_if_it_would_overwrite_a_later_edit(crew, host):
    async with playing(crew) as turn:
        await edit(turn, "theirs", "t\n")
        await edit(turn, "poem", poem(c="C"))
    await host.order(Undo)
    crew.repo.write({"theirs": "mine\n"})
    assert await host.refusal(Redo, turn=turn.key) == "changed_since"
    assert (host.read("theirs"), host.read("poem")) == ("mine\n", poem())


async def test_a_button_undoes_its_own_turn_and_no_other_sessions(crew, host):
    async with playing(crew) as first:
        await edit(first, "poem", poem(a="A"))
    async with playing(crew) as second:
        await edit(second, "poem", poem(a="A", j="J"))
    await host.turn("true", session="other", shell=True)
    assert await host.refusal(Undo, session="other", confirms=first.key) == "snapshot_expired"
    await host.order(Undo, confirms=first.key, scope="ask")
    assert host.read("poem") == poem(j="J")


async def test_it_asks_once_git_has_the_change_and_names_the_branches(crew, host, tmp_path):
    repo = crew.repo
    repo.git("init", "--bare", str(tmp_path / "remote"))
    repo.git("remote", "add", "origin", str(tmp_path / "remote"))
    async with playing(crew) as turn:
        await edit(turn, "poem", poem(c="C"))
    repo.git("branch", "unrelated")
    repo.commit({"poem": poem(c="C", h="mine")})
    repo.git("push", "origin", "main")
    asked = await host.order(Undo)
    assert (asked.doubtful_turn, asked.kept_by) == (turn.key, ("main", "origin/main"))
    repo.git("reset", "HEAD^")
    undone = await host.order(Undo, confirms=turn.key)
    assert undone.kept_by == ("origin/main",) and host.read("poem") == poem(h="mine")


async def test_a_commit_of_other_lines_or_a_reverted_one_does_not_keep_the_change(crew, host):
    async with playing(crew) as turn:
        await edit(turn, "poem", poem(c="C"))
    crew.repo.commit({})
    crew.repo.commit({"poem": poem(h="mine")})
    crew.repo.write({"poem": poem(c="C", h="mine")})
    undone = await host.order(Undo)
    assert (undone.turn, undone.kept_by) == (turn.key, ())


async def test_edits_to_ignored_files_and_in_submodules_are_undone(crew, host, tmp_path):
    (tmp_path / "library").mkdir()
    library = Repository.create(tmp_path / "library", {"code": "old\n"})
    adding = "-c", "protocol.file.allow=always", "submodule", "add"
    crew.repo.git(*adding, str(library.folder), "vendor")
    crew.repo.commit({".env": "old\n"})
    before = crew.repo.files()
    async with playing(crew) as turn:
        for path in (".env", "new.log", "vendor/code", "vendor/new"):
            await edit(turn, path, "new\n")
    after = crew.repo.files()
    assert (await host.order(Undo)).turn == turn.key and crew.repo.files() == before
    await host.order(Redo, turn=turn.key)
    assert crew.repo.files() == after


@pytest.mark.parametrize(
    ("path", "size", "named"), [("out.log", 1, ("out.log",)), ("big", 10_000_001, ("big",))]
)
async def test_it_asks_before_it_passes_over_a_turn_with_nothing_to_undo(
    crew, host, path, size, named
):
    async with playing(crew) as first:
        await edit(first, "theirs", "t\n")
    async with playing(crew) as second, running(second, "make"):
        crew.repo.write({path: "x" * size})
    asked = await host.order(Undo)
    assert (asked.doubtful_turn, asked.followed, asked.unrecorded) == (first.key, True, named)
    assert host.read("theirs") == "t\n"


async def test_an_ignored_file_in_the_way_is_not_overwritten(crew, host):
    async with playing(crew) as turn, running(turn, "rm draft"):
        (crew.repo.folder / "draft").unlink()
    crew.repo.write({"draft/kept.log": "mine\n"})
    assert await host.refusal(Undo) == "changed_since"
    assert host.read("draft/kept.log") == "mine\n"


async def test_snapshots_are_not_in_the_repository_and_outlast_its_cleaning_and_moving(crew):
    rig, repo = crew.rig, crew.repo
    repo.write({"staged": "only staged\n"})
    repo.git("add", "staged")
    objects = repo.git("count-objects", "-v")
    async with rig.running(), playing(crew) as turn, running(turn, "./tidy"):
        assert repo.git("count-objects", "-v") == objects
        repo.git("rm", "--force", "staged")
        repo.write({"a.txt": "new\n", "draft": "new\n"})
        repo.git("commit", "--all", "--amend", "--message=Other")
        repo.git("gc", "--prune=now")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")
    assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    rig.project = rig.project.rename(rig.root / 'a:"moved"')
    async with rig.running():
        assert "-two" in (await rig.order(ShowDiff)).hunks[0].text
        assert await rig.refusal(Undo, confirms=turn.key) is None
    found = [rig.read(name) for name in ("a.txt", "draft", "staged")]
    assert found == ["one\ntwo\n", "d\n", "only staged\n"]


async def test_a_plain_command_may_change_files_that_it_does_not_name(repo, rig):
    async with rig.running():
        changes = (await rig.turn("sed -i.bak s/one/1/ a.txt")).changes
    assert {file.path: file.unsure for file in changes.files} == {"a.txt": False, "a.txt.bak": True}


async def test_after_merge_it_names_the_target_and_the_undo_can_be_merged_too(repo, rig):
    async with rig.running() as host:
        await host.turn("echo three >> a.txt", setup={"branch": "fix"})
        assert not (await host.order(Merge)).unconfirmed
        asked = await host.order(Undo)
        assert asked.doubtful_turn and "main" in asked.kept_by
        assert "main" in (await host.order(Undo, confirms=asked.doubtful_turn)).kept_by
        assert host.read("a.txt") == "one\ntwo\nthree\n"
        assert counts((await host.order(Merge)).changes) == {"a.txt": (0, 1)}
        assert host.read("a.txt") == "one\ntwo\n"


async def test_a_name_that_is_not_valid_text_is_still_in_doubt_after_a_restart(repo, rig):
    name = os.fsdecode(b"caf\xe9 100%41")
    repo.commit({"make": "echo 1 > \"$(printf 'caf\\351 100%%41')\"\n"})
    async with rig.running():
        await rig.turn("sh make")
    async with rig.running():
        asked = await rig.order(Undo)
        assert asked.unsure == ("caf\ufffd 100%41",) and rig.read(name)
        await rig.order(Undo, confirms=asked.doubtful_turn)
    assert rig.read(name) is None
