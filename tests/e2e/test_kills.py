"""`kill -9` each of the three processes, during a turn and during a pending approval."""

import pytest

from tests.support.model import Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow

WAIT_FOR_GO = "echo started >> proof; until [ -e go ]; do sleep 0.1; done; echo ended >> proof"


def results(chat):
    return [shown.text for shown in chat.shown if " out · " in shown.text]


async def send_two(chat, model):
    scripts = [model.script(Say(f"Answer {number}.")) for number in (1, 2)]
    for script in scripts:
        await chat.say(script)
    return scripts


async def assert_ran_once_in_order(chat, model, scripts):
    await until("both answers", lambda: "Answer 2." in "".join(results(chat)), 90)
    answers = [text for text in results(chat) if "Answer" in text]
    assert len(answers) == 2 and "Answer 1." in answers[0]
    assert [model.starts(script) for script in scripts] == [1] * len(scripts)


@pytest.mark.parametrize("part", ["gateway", "relay"])
async def test_the_agent_outlives_a_kill_during_an_approval_and_a_turn(orcalink, chat, model, part):
    await orcalink.apart()
    task = model.script(Shell(WAIT_FOR_GO), finishing := Hold(), Say("Task finished."))
    await chat.say(task)
    card = await chat.sees(button="Allow", seconds=60)

    await orcalink.kill(part)
    await chat.tap(card, "Allow")
    orcalink.start(part)
    await until("the old button to work", lambda: orcalink.read("proof"), 60)
    await chat.sees("Allowed by ada")

    await orcalink.kill(part)
    scripts = await send_two(chat, model)
    (orcalink.project / "go").touch()
    await until("the agent to go on alone", lambda: finishing.reached)
    finishing.release()
    orcalink.start(part)

    await assert_ran_once_in_order(chat, model, [task, *scripts])
    assert ["Task finished." in text for text in results(chat)] == [True, False, False]
    assert orcalink.read("proof") == "started\nended\n"


async def test_a_host_killed_during_a_turn_reports_it_and_leaves_no_orphan(orcalink, chat, model):
    await orcalink.apart()
    await chat.say(
        task := model.script(Shell(f"nohup sleep 600 & {WAIT_FOR_GO}"), Say("Finished."))
    )
    await chat.tap(await chat.sees(button="Allow", seconds=60), "Allow")
    await until("the command", lambda: orcalink.read("proof"))
    orphans = orcalink.working_in_project()
    assert len(orphans) >= 3

    await orcalink.kill("host")
    scripts = await send_two(chat, model)
    await chat.sees("laptop is offline")
    orcalink.start("host")

    interrupted = await chat.sees("Interrupted", button="Resume", seconds=60)
    assert not set(orphans) & set(orcalink.working_in_project())
    await assert_ran_once_in_order(chat, model, [task, *scripts])
    assert orcalink.read("proof") == "started\n"

    await chat.tap(interrupted, "Resume")
    await until("the agent to be told of its task", lambda: model.starts(task) == 2)


async def test_a_host_killed_during_an_approval_never_runs_the_command(orcalink, chat, model):
    await orcalink.apart()
    await chat.say(model.script(Shell("echo ran >> proof"), Say("Finished.")))
    card = await chat.sees(button="Allow", seconds=60)
    orphans = orcalink.working_in_project()

    await orcalink.kill("host")
    await chat.tap(card, "Allow")
    orcalink.start("host")

    await chat.sees("already settled. No longer needed", seconds=60)
    interrupted = await chat.sees("Interrupted", button="Resume")
    assert orphans and not set(orphans) & set(orcalink.working_in_project())
    assert orcalink.read("proof") == ""

    await chat.tap(interrupted, "Resume")
    await until("the old card to close", lambda: "Allow" not in card.buttons)
    await chat.tap(await chat.sees(button="Allow"), "Allow")
    await until("the result", lambda: "Finished." in "".join(results(chat)))
    assert orcalink.read("proof") == "ran\n"
