"""A conversation goes back and forth between the chat and the harness's own terminal program."""

import asyncio
import shlex

import pytest

from host_agent.api import events
from host_agent.policy.redaction import Redactor
from host_agent.store import sessions
from host_agent.store.transaction import open_store
from tests.support.harnesses import agents, bare_environment
from tests.support.model import Say
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def notices(rig):
    return [notice.problem.code for notice in rig.events(events.Noticed)]


async def at_the_desk(rig, agent, prompt):
    """Takes one turn with the command that `/status` shows."""
    table = rig.settings["harnesses"][agent]
    _, folder, _, program, *resume = shlex.split(
        rig.events(events.SessionChanged)[-1].terminal_command
    )
    process = await asyncio.create_subprocess_exec(
        *(program, *agents()[agent].one_turn(resume, prompt)),
        cwd=folder,
        env=bare_environment(rig.home) | table["env"],
        stdin=asyncio.subprocess.DEVNULL,
    )
    assert await process.wait() == 0


async def test_each_side_has_the_others_turns_while_the_agent_is_warm(host, model, agent):
    await host.turn("Remember the walrus. " + model.script(Say("Noted.")))
    await until("the conversation to be free", lambda: not [*host.home.rglob("*-locks/*-*.lock")])
    await at_the_desk(host, agent, "And the puffin. " + model.script(Say("Noted too.")))
    assert "walrus" in model.heard("user", last=True)

    assert (await host.turn("And the otter. " + model.script(Say("Yes.")))).answer == "Yes."
    assert "puffin" in model.heard("user", last=True)
    warm = set(host.processes())
    await host.turn(model.script(Say("Still here.")))
    assert warm & set(host.processes())
    assert not notices(host)


@pytest.mark.needs("shared file")
async def test_a_turn_that_an_open_terminal_never_saw_is_not_lost(rig, model, agent):
    async with rig.running():
        await rig.turn(model.script(Say("Hello.")))
    conversation = rig.events(events.SessionChanged)[-1].terminal_command.split()[-1]
    [file] = rig.home.rglob(f"*{conversation}.jsonl")
    as_the_terminal_read_it = file.read_bytes()
    async with rig.running():
        await rig.turn("Remember the walrus. " + model.script(Say("A fine beast.")))
    from_the_phone = file.read_bytes()
    file.write_bytes(as_the_terminal_read_it)
    await at_the_desk(rig, agent, "And the puffin. " + model.script(Say("Noted.")))
    file.write_bytes(from_the_phone + file.read_bytes().removeprefix(as_the_terminal_read_it))

    async with rig.running():
        await rig.turn(model.script(Say("Yes.")))
        heard = model.heard("user", last=True)
        assert "walrus" in heard and "A fine beast." in heard and "puffin" in heard
    async with rig.running():
        await rig.turn(model.script(Say("Yes.")))
    assert model.heard("user", last=True).count("walrus") == 1
    assert notices(rig) == ["branches_joined"]


async def test_a_conversation_goes_on_after_its_folder_is_renamed_or_says_not(rig, model, agent):
    async with rig.running():
        await rig.turn("Remember the walrus. " + model.script(Say("Noted.")))
    rig.project = rig.project.rename(rig.root / "store")
    async with open_store(rig.data, Redactor(())) as store:
        await store.run(sessions.move, "s", rig.project)
    async with rig.running():
        assert (await rig.turn(model.script(Say("Yes.")))).answer == "Yes."
    kept = "moving" not in agents()[agent].LACKS
    assert ("walrus" in model.heard("user", last=True)) == kept
    assert notices(rig) == ([] if kept else ["context_lost"])
