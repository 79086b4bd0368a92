"""The commands that choose and reach a session's agent."""

from host_agent.api import events
from host_agent.api.attach import Attach, Attached, ListPast, Past, PastList
from host_agent.api.invokes import Configure, ListModels, Models, Prompt
from host_agent.api.values import Model, Setup


async def test_another_agent_does_not_inherit_the_model(chat, host):
    await chat.say("/model Opus‑4")
    assert (await host.gets(Configure)).setup.model == "Opus-4"
    await chat.say("/agent")
    await chat.press(await chat.button("shell"), "shell")
    await chat.sees("Agent: shell\n")
    await chat.say("/new ls")
    setup = (await host.gets(Prompt)).setup
    assert (setup.harness, setup.model) == ("shell", "")


async def test_efforts_are_those_of_the_model_in_use(chat, host):
    models = [Model(id="", efforts=["low", "high"]), Model(id="big", efforts=["max"])]
    host.replies[ListModels] = Models(models=models)
    await chat.say("/effort")
    assert list((await chat.sees("Effort")).buttons) == ["✓ Default", "low", "high"]
    await chat.say("/effort max")
    await chat.sees("Choose from: low, high")
    await chat.say("/effort HIGH")
    assert (await host.gets(Configure)).setup.effort == "high"


async def test_a_steer_joins_the_turn_and_says_so(office, chat, host):
    await office.running()
    await chat.say("/steer use staging")
    steer = await host.gets(Prompt)
    assert (steer.text, steer.steers) == ("use staging", True)
    await host.write(steer, events.TurnEnded(outcome="done", steered=True))
    await chat.sees("Passed to the running turn")


async def test_a_harnesss_own_command_passes_through(office, chat, host):
    prompt = await office.running()
    changed = events.SessionChanged(setup=Setup(), folder="/shop", commands=["compact", "model"])
    await host.write(prompt, changed, events.TurnEnded(outcome="done", answer="Over"))
    await chat.sees("Over")
    await chat.say("！Compact keep the tests")
    passed = await host.gets(Prompt)
    assert (passed.text, passed.slash) == ("/compact keep the tests", True)
    await chat.say("/model")
    await host.gets(ListModels)


async def test_accepting_a_plan_changes_the_mode_and_goes_on_once(office, chat, host):
    await chat.say("plan it")
    await host.answer(await host.gets(Prompt), "The plan", plan=True)
    card = await chat.sees("The plan")
    for label in card.buttons:
        await chat.press(card, label)
    await chat.sees("already been accepted")
    await office.settled()
    _, configure, prompt = host.orders
    assert (configure.setup.mode, prompt.text) == ("ask", "Go ahead with your plan.")


async def test_attach_continues_a_terminal_conversation_as_a_new_session(chat, host):
    past = Past(project="Blog", harness="claude", id="c 1", title="Fix the feed", seconds_ago=7300)
    host.replies |= {ListPast: PastList(conversations=[past]), Attach: Attached(forked=True)}
    await chat.say("/attach")
    await chat.press(await chat.sees("claude · Blog · 2 h 1 min ago"), "1. Fix the feed")
    await chat.sees("this is a copy")
    await chat.say("go on")
    attach, prompt = await host.gets(Attach), await host.gets(Prompt)
    assert (attach.conversation, attach.setup.project) == ("c 1", "Blog")
    assert prompt.session == attach.session
