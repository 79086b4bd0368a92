import re

from channels.protocol import Edit, Recall
from gateway.store import tables
from host_agent.api import events
from host_agent.api.invokes import Prompt, Receipt, Reword, Stop
from host_agent.api.values import Problem, Usage
from tests.support.memory_channel import ADA, MemoryChannel
from tests.support.waiting import until


async def test_a_quick_turn_gets_a_receipt_and_one_card(office, chat, host):
    office.store.clock = lambda: 1e9  # no second passes, however slow the machine
    message = await chat.say("hello")
    prompt = await host.gets(Prompt)
    usage = Usage(input_tokens=12_300, output_tokens=45, cost_usd=0.0123)
    await host.answer(prompt, "**Hi** there", usage=usage, seconds=75)

    card = (await chat.sees("Hi there")).card
    await office.settled()
    assert (prompt.text, prompt.actor.person) == ("hello", "ada")
    assert card.footer == "“hello” · laptop · shop · 1 min 15 s · 12.3k in, 45 out · $0.0123"
    assert chat.receipts == [message.id]
    assert len(chat.calls) == 1


async def test_a_long_turn_has_one_live_card_that_goes_when_the_answer_comes(office, chat, host):
    prompt = await office.running()
    await host.write(prompt, events.ToolCalled(call="1", tool="Bash", summary="make build"))
    await chat.sees("make build")
    await host.write(prompt, events.ToolFinished(call="1", ok=True), events.Text(text="Nearly"))
    progress = await chat.sees("Nearly")
    assert list(chat.shown.values()) == [progress]
    assert "✓ Bash make build" in progress.text

    await host.write(prompt, events.TurnEnded(outcome="done", answer="Built"))
    await until("only the answer", lambda: [s.card.kind for s in chat.shown.values()] == ["result"])


async def test_a_redelivered_message_runs_once_even_after_a_restart(office, chat, host):
    message = await chat.say("once")
    await office.settled()
    await office.restart()
    await chat.inlet.accept(message, message)
    await office.settled()
    assert len({prompt.key for prompt in host.got(Prompt)}) == 1


async def test_prompts_for_an_offline_workstation_say_so_and_arrive_in_order(office, chat, host):
    await office.host_leaves()
    for text in "abc":
        await chat.say(text)
    await chat.sees("laptop is offline")
    host.connect()
    assert [(await host.gets(Prompt)).text for _ in range(3)] == ["a", "b", "c"]


async def test_a_prompt_that_waited_fifteen_minutes_needs_a_tap(office, chat, host):
    await office.host_leaves()
    await chat.say("deploy")
    office.ahead = 15 * 60 + 1
    await chat.say("behind it")
    await chat.say("fresh", thread="other")
    host.connect()

    card = await chat.sees("Still wanted?")
    assert (await host.gets(Prompt)).text == "fresh"
    await chat.press(card, "Run all")
    assert [(await host.gets(Prompt)).text for _ in range(2)] == ["deploy", "behind it"]
    await chat.press(card, "Run all")
    await chat.sees("no longer waits")
    assert len(host.got(Prompt)) == 3


async def test_a_message_that_the_platform_kept_for_an_hour_needs_a_tap(office, chat, host):
    await chat.say("deploy", sent_at=office.store.clock() - 3600)
    await chat.press(await chat.button("Run now"), "Cancel")
    await chat.sees("Cancelled")
    assert not host.got(Prompt)


async def test_stop_cancels_the_prompts_before_it_sent_or_not(office, chat, host):
    running = await office.running()
    await office.host_leaves()
    await chat.say("unsent")
    await chat.say("/stop")
    await chat.say("afterwards")
    await chat.sees("Cancelled")
    host.connect()

    stop = await host.gets(Stop)
    assert stop.turns[0] == running.key and len(stop.turns) == 2
    assert (await host.gets(Prompt)).text == "afterwards"


async def test_a_cancelled_prompt_that_had_started_after_all_still_reports(office, chat, host):
    host.replies[Prompt] = TimeoutError()  # the host takes it, but no confirmation comes back
    await chat.say("work")
    prompt = await host.gets(Prompt)
    await chat.say("/stop")
    await chat.sees("Cancelled")
    await host.answer(prompt, "It ran")
    await chat.sees("It ran")


async def test_editing_or_recalling_an_unsent_message_changes_what_runs(office, chat, host):
    await office.host_leaves()
    recalled, edited = await chat.say("mistake"), await chat.say("/sh ls")
    await chat.inlet.accept(Recall(recalled.id, recalled.address))
    await chat.inlet.accept(Edit("e1", edited.id, edited.address, ADA, "/sh ls -l"))
    host.connect()
    await office.settled()
    assert [(prompt.text, prompt.shell) for prompt in host.got(Prompt)] == [("ls -l", True)]
    assert host.got(Stop)[0].only_queued


async def test_editing_a_queued_message_rewords_it_on_the_host(chat, host):
    message = await chat.say("frist")
    prompt = await host.gets(Prompt)
    await chat.inlet.accept(Edit("e1", message.id, message.address, ADA, "first"))
    reword = await host.gets(Reword)
    assert (reword.turn, reword.text) == (prompt.key, "first")
    await chat.sees("as you edited it")


async def test_editing_a_message_that_has_run_runs_nothing(office, chat, host):
    message = await chat.say("first")
    await host.answer(await host.gets(Prompt), "Did it")
    await chat.sees("Did it")
    await chat.inlet.accept(Edit("e1", message.id, message.address, ADA, "second"))
    await chat.sees("already run")
    assert len(host.orders) == 1


async def test_the_queue_is_listed_and_one_entry_can_be_cancelled(office, chat, host):
    await office.running()
    await chat.say("second")
    queued = await host.gets(Prompt)
    await host.write(queued, events.TurnQueued())
    await chat.say("/queue")
    listing = await chat.button("Cancel 1")
    assert "second" in listing.text
    await chat.press(listing, "Cancel 1")
    assert (await host.gets(Stop)).turns == (queued.key,)


async def test_an_interrupted_turn_resumes_once(office, chat, host):
    prompt = await office.running()
    await host.write(prompt, events.TurnEnded(outcome="interrupted"))
    card = await chat.button("Resume")
    await chat.press(card, "Resume")
    await chat.press(card, "Resume")
    await chat.sees("already been resumed")
    await office.settled()
    assert [each.resumes for each in host.got(Prompt)] == [None, prompt.key]


async def test_a_refused_prompt_fails_visibly_even_for_an_unknown_reason(chat, host):
    host.replies[Prompt] = Receipt(refusal=Problem(code="from_the_future", detail="No moon"))
    await chat.say("hello")
    assert "Upgrade the gateway" in (await chat.sees("No moon")).text


async def test_an_unknown_event_is_skipped(office, chat, host):
    prompt = await office.running()
    await host.write(
        prompt, events.FeatureEvent(kind="new"), events.TurnEnded(outcome="done", answer="Fine")
    )
    await chat.sees("Fine")


async def test_a_very_long_answer_comes_whole_as_a_file(chat, host):
    answer = "A line of the answer, 中文.\n" * 2000
    await chat.say("write")
    await host.answer(await host.gets(Prompt), answer)
    await chat.sees("The whole answer is in answer.md")
    assert [sent.text for sent in chat.shown.values() if sent.upload] == [answer]


async def test_the_gateways_secrets_never_reach_a_card(chat, host):
    await chat.say("print the settings")
    await host.answer(await host.gets(Prompt), "token = bot-token-0123456789")
    await chat.sees("token = [secret]")


async def test_prompts_past_the_limits_are_refused(office, chat):
    await office.host_leaves()
    await chat.say("x" * 100_001)
    await chat.sees("over 100,000 characters")
    for number in range(51):
        await chat.say(f"job {number}")
    await chat.sees("already have 50 prompts")
    assert await office.store.run(tables.outbox.count) == 50


async def test_an_undo_that_waited_too_long_is_dropped_and_a_stop_is_not(office, chat, host):
    await office.running()
    await office.host_leaves()
    await chat.say("/undo")
    await chat.say("/stop")
    office.ahead = 3600
    host.connect()
    await chat.sees("too old to send now")
    await office.stored(tables.outbox, 0)
    assert [order.name for order in host.orders] == ["turn.prompt", "turn.stop"]


async def test_a_button_sends_its_prompt_once(office, chat, host):
    await chat.say("!deploy now")
    card = await chat.button("Send as a prompt")
    for _ in range(2):
        await chat.press(card, "Send as a prompt")
    await chat.sees("already been sent")
    await office.settled()
    assert len(host.got(Prompt)) == 1


async def test_without_buttons_a_number_presses_nothing_on_a_result(office, host):
    await office.restart(chat := MemoryChannel(buttons=False, edits=False, deletes=False))
    prompt = await office.running()
    await host.write(prompt, events.TurnEnded(outcome="interrupted", answer="1. Test\n2. Revert"))
    card = await chat.sees("Resume: /pick ")
    await office.settled()
    await chat.say("1")
    assert (await host.gets(Prompt)).text == "1"
    await chat.say(re.search(r"/pick \w+", card.text)[0].lower())
    assert (await host.gets(Prompt)).resumes == prompt.key


async def test_an_answer_arrives_even_if_its_card_cannot_be_made(chat, host, monkeypatch):
    def broken(_markdown):
        raise RecursionError

    monkeypatch.setattr("gateway.views.speech.parse", broken)
    await chat.say("work")
    await host.answer(await host.gets(Prompt), "The **answer**")
    await chat.sees("The **answer**")
