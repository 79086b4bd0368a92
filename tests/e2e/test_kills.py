"""`kill -9` each of the three processes, during a turn and during a pending approval."""

import asyncio
import signal

import psutil
import pytest

from tests.support.deployment import ORCALINK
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


@pytest.mark.parametrize("part", ["gateway", "relay", "host"])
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
    await until("the agent to go on alone", lambda: finishing.reached, 60)
    finishing.release()
    orcalink.start(part)

    await assert_ran_once_in_order(chat, model, [task, *scripts])
    assert ["Task finished." in text for text in results(chat)] == [True, False, False]
    assert orcalink.read("proof") == "started\nended\n"


async def working(orcalink, chat, model):
    await chat.say(
        task := model.script(Shell(f"nohup sleep 600 & {WAIT_FOR_GO}"), Say("Finished."))
    )
    await chat.tap(await chat.sees(button="Allow", seconds=60), "Allow")
    await until("the command", lambda: orcalink.read("proof"))
    return task


async def test_a_restart_takes_new_settings_and_interrupts_nothing(orcalink, chat, model):
    await orcalink.up()
    task, process = await working(orcalink, chat, model), orcalink.processes["up"]
    settings = orcalink.folder / "up.toml"
    settings.write_text(settings.read_text().replace('"laptop"', '"tower"'))
    command = ORCALINK, "service", "restart", "up", "--config", settings
    restarting = await asyncio.create_subprocess_exec(*command, env=orcalink.environment)
    assert await restarting.wait() == 0
    assert process.poll() is None

    (orcalink.project / "go").touch()
    await until("the result", lambda: "Finished." in "".join(results(chat)), 60)
    assert (model.starts(task), orcalink.read("proof")) == (1, "started\nended\n")
    await chat.say("/host")
    await chat.sees("tower")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
async def test_a_host_that_is_stopped_ends_everything_and_offers_resume(
    orcalink, chat, model, stop
):
    await orcalink.apart()
    task = await working(orcalink, chat, model)
    started = psutil.Process(orcalink.processes["host"].pid).children(recursive=True)
    assert len(started) >= 5

    orcalink.processes["host"].send_signal(stop)
    assert await orcalink.exits("host") == 0
    assert not [each for each in started if each.is_running() and each.status() != "zombie"]
    orcalink.start("host")

    await chat.tap(await chat.sees("Interrupted", button="Resume", seconds=60), "Resume")
    await until("the agent to be told of its task", lambda: model.starts(task) == 2)
    assert orcalink.read("proof") == "started\n"
