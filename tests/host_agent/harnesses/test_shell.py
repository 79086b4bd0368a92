import pytest

from host_agent.api import events, invokes
from tests.host_agent.rig import SECRET, SPRAWL
from tests.support.waiting import until


@pytest.fixture
def rig(rig):
    rig.settings["mode"] = "full"
    return rig


async def test_output_is_verbatim_and_the_exit_code_is_a_problem(host):
    ended = await host.turn("echo '**out**'; echo err >&2; printf '\\377'; cat; exit 3")
    assert (ended.outcome, ended.answer, ended.verbatim) == ("failed", "**out**\nerr\n�", True)
    assert (ended.problem.code, ended.problem.values) == ("exit_code", {"code": "3"})


async def test_a_silent_command_is_done(host):
    assert (await host.turn("true")).outcome == "done"


async def test_a_phones_punctuation_is_straightened_before_it_is_shown(host):
    await host.configure(mode="ask")
    turn = await host.prompt(" echo “a  b” ‘c’\u00a0—force | tee x\r\n")
    asked = await host.asked(turn)
    assert asked.action.detail == "echo \"a  b\" 'c' --force | tee x"
    await host.decide(asked, "allow")
    assert (await host.ended(turn)).answer == "a  b c --force\n"


async def test_long_output_keeps_its_beginning_and_its_end(host):
    ended = await host.turn("seq 1000000")
    answer = ended.answer
    assert ended.cut and "\n[…]\n" in answer
    assert answer.startswith("1\n2\n")
    assert answer.endswith("999999\n1000000\n")
    assert len(answer) < 201_000


async def test_a_stopped_command_keeps_the_end_of_its_long_output(host):
    turn = await host.prompt("seq 100000; seq 100000 | tr 0-9 a-j; sleep 300")
    await until("the sleeper", host.sleepers)
    await host.stop(turn)
    ended = await host.ended(turn)
    assert ended.cut and "\n[…]\n" in ended.answer and ended.answer[-20:].strip()[-1].isalpha()


async def test_a_background_process_does_not_hold_the_turn_and_ends_with_the_host(rig):
    async with rig.running():
        assert (await rig.turn("sleep 300 & echo started")).answer == "started\n"
        await until("the sleeper", rig.sleepers)
    assert not rig.processes()


async def test_stop_ends_the_whole_tree_and_no_other_sessions(host):
    await host.prompt("sleep 300", session="other")
    other = await until("the other session's command", host.sleepers)
    turn = await host.prompt(f"echo begun; {SPRAWL}")
    await until("the sleepers", lambda: len(host.sleepers()) == 5)
    await host.sees(events.Text, turn)
    await host.stop(turn)
    ended = await host.ended(turn)
    assert (ended.outcome, ended.answer) == ("stopped", "begun\n")
    assert host.sleepers() == other


async def test_a_secret_is_redacted_also_when_it_straddles_two_batches(host):
    (host.project / "a").write_text(f"is {SECRET[:12]}")
    (host.project / "b").write_text(f"{SECRET[12:]}.")
    turn = await host.prompt("cat a; until [ -e go ]; do sleep 0.02; done; cat b")
    await host.sees(events.Text, turn)
    (host.project / "go").touch()
    assert (await host.ended(turn)).answer == "is [redacted]."
    assert "".join(text.text for text in host.events(events.Text)) == "is [redacted]."


async def test_plan_mode_runs_no_command(host):
    await host.configure(mode="plan")
    assert (await host.turn("touch x")).problem.code == "command_read_only"
    assert host.read("x") is None


async def test_the_owner_can_switch_the_shell_off(rig):
    async with rig.running(sh="nobody", harness="claude"):
        assert await rig.refusal(invokes.Prompt, text="ls", shell=True) == "sh_off"
        assert await rig.refusal(invokes.Configure, setup={"harness": "shell"}) == "sh_off"


async def test_a_missing_folder_is_named_until_it_is_back(host):
    host.project.rmdir()
    assert (await host.turn("true")).problem.code == "missing_folder"
    host.project.mkdir()
    assert (await host.turn("true")).outcome == "done"


async def test_a_command_that_the_system_refuses_fails_only_its_turn(host):
    assert (await host.turn("echo \0")).problem.code == "cannot_start"


async def test_a_queued_command_does_not_outlast_the_right_to_run_it(rig):
    async with rig.running():
        await rig.prompt("sleep 300")
        queued = await rig.prompt("touch x")
    async with rig.running(sh="nobody", harness="claude"):
        assert (await rig.ended(queued)).problem.code == "sh_off"
