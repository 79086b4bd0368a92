"""Turns that a reboot has cut off together."""

from host_agent.api import events
from host_agent.api.invokes import Prompt
from tests.support.memory_channel import BOB

INTERRUPTED = events.TurnEnded(outcome="interrupted")


async def cut_off(office, *threads):
    prompts = [await office.running(f"Work on {name}", thread=name) for name in threads]
    for prompt in prompts:
        await office.host.write(prompt, INTERRUPTED)
    return prompts


async def test_one_tap_resumes_each_once_in_its_own_thread(office, chat, host):
    prompts = await cut_off(office, "tax", "tip", "fees")
    card = await chat.sees("3 tasks were cut off on laptop")
    assert all(f"Work on {name}" in card.text for name in ("tax", "tip", "fees"))
    [own] = [each for each in chat.showing("Work on tip") if "Resume" in each.buttons]
    await chat.press(own, "Resume")
    button = card.buttons["Resume all"]
    await chat.press(card, button, sender=BOB)
    await office.settled()
    assert len(host.got(Prompt)) == 4
    for _ in range(2):
        await chat.press(card, button)
    await chat.sees("All resumed")
    await office.settled()
    again = {each.resumes: each for each in host.got(Prompt)[3:]}
    assert len(host.got(Prompt)) == 6
    assert [again[each.key].session for each in prompts] == [each.session for each in prompts]
    await host.answer(again[prompts[2].key], "Fees are in.")
    assert (await chat.sees("Fees are in.")).to.thread == "fees"
    assert len(chat.showing("cut off on")) == 1


async def test_turns_that_are_cut_off_at_different_times_are_not_gathered(office, chat):
    await cut_off(office, "tax")
    await chat.button("Resume")
    office.ahead = 120
    await cut_off(office, "tip")
    await chat.sees("Work on tip")
    await office.settled()
    assert not chat.showing("cut off on")
