"""The policy's verdicts with a real sandbox behind them, through `/sh`."""

import pytest

from host_agent.api.remote_workers import Profile, common_mode
from tests.host_agent.features.review.repository import Repository


@pytest.fixture
def repo(rig):
    rig.settings["mode"] = "confined"
    (rig.root / "diary").write_text("dear diary\n")
    return Repository.create(rig.project, {".gitignore": "*.db\n", "a.txt": "a\n"})


async def allowed(rig, command, verdict="allow"):
    asked = await rig.asked(turn := await rig.prompt(command))
    await rig.decide(asked, verdict)
    return asked, await rig.ended(turn)


async def test_a_command_runs_inside_unasked_and_outside_after_one_card(rig, repo):
    peek = "for f in ../diary; do cat $f; done"
    async with rig.running():
        assert "dear" not in (await rig.turn(f"{peek}; touch made")).answer
        assert rig.read("made") == ""
        asked, ended = await allowed(rig, f"# outside the sandbox: to see\n{peek}")
        assert [each.values for each in asked.reasons] == [{"what": "to see"}]
        assert ended.answer == "dear diary\n"
        asked, ended = await allowed(rig, "cat ../diary")
        assert (asked.rule, ended.answer) == ("", "dear diary\n")
        _, ended = await allowed(rig, "cat ../diary", "deny")
        assert ended.problem.code == "command_denied"


async def test_a_push_asks_despite_an_earlier_always_and_then_arrives(rig, repo):
    repo.git("init", "--bare", "../remote")
    async with rig.running():
        await rig.configure(mode="ask")
        await allowed(rig, "git push ../remote HEAD:refs/heads/x", "always")
        repo.git("--git-dir=../remote", "branch", "-D", "x")
        await rig.configure(mode="confined")
        await allowed(rig, "git push ../remote HEAD:refs/heads/x")
    assert repo.git("--git-dir=../remote", "rev-parse", "x") == repo.git("rev-parse", "HEAD")


async def test_deleting_an_ignored_file_asks(rig, repo):
    (rig.project / "orders.db").write_text("orders")
    async with rig.running():
        await rig.turn("rm a.txt")
        asked, _ = await allowed(rig, "rm *.db", "deny")
    assert asked.reasons[0].values == {"what": "orders.db"}
    assert (rig.read("a.txt"), rig.read("orders.db")) == (None, "orders")


async def test_without_a_sandbox_confined_asks_for_all_but_reads(rig, repo):
    async with rig.running(projects={"shop": {"path": rig.project, "sandbox": False}}):
        assert (await rig.turn("cat a.txt")).answer == "a\n"
        await rig.asked(await rig.prompt("touch made"))


async def test_a_capped_turn_reads_unasked_and_asks_for_the_rest(rig, repo):
    async with rig.running():
        assert (await rig.turn("cat a.txt", capped=True)).answer == "a\n"
        await rig.asked(await rig.prompt("touch made", capped=True))


async def test_one_always_covers_each_runner_of_its_line(rig, repo):
    async with rig.running(mode="ask"):
        await allowed(rig, "git add a.txt && make test", "always")
        await rig.turn("make test -j2 | tail -1; git add .")


@pytest.mark.parametrize(
    ("highest", "mode"),
    [("full", "confined"), ("confined", "confined"), ("auto", "ask"), ("plan", "plan")],
)
def test_a_confined_leads_worker_is_confined_on_a_peer_or_else_asks(highest, mode):
    facts = {"label": "a", "role": "", "memory": "", "resting": False}
    profile = Profile(mode=common_mode("confined"), confined=True, **facts)
    assert profile.mode == "ask"  # all that a released peer reads of it
    assert profile.mode_within(highest) == mode
