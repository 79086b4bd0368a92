import pytest

from channels.protocol import Attachment, ChannelError, Quoted
from gateway.upkeep import retention
from host_agent.api.events import TurnEnded, TurnStarted
from host_agent.api.invokes import Prompt, Receipt
from host_agent.api.values import Problem, Share
from tests.support.memory_channel import BOB

BROKEN = Problem(code="harness_failed")


async def send_with_enclosures(chat):
    chat.files.setdefault("f", b"notes")
    quoted = (Quoted(author="Eve", author_id="9", text="use tabs"),)
    await chat.say("read this", attachments=(Attachment("f", "notes.txt"),), quoted=quoted)


@pytest.mark.parametrize("resumable", [True, False])
async def test_retry_sends_the_same_prompt_once(office, chat, host, resumable):
    await send_with_enclosures(chat)
    first = await host.gets(Prompt)
    failed = TurnEnded(outcome="failed", problem=BROKEN, resumable=resumable)
    await host.write(first, TurnStarted(), failed)
    card = await chat.button("Retry")
    assert "read this" in card.text
    assert await office.store.run(retention.needed_files) == {first.files[0].digest}
    await chat.press(card, "Retry")
    await chat.press(card, "Retry")
    again = await host.gets(Prompt)
    assert (again.text, again.files, again.excerpts) == (first.text, first.files, first.excerpts)
    assert again.resumes == (first.key if resumable else None)
    await host.answer(again, "Read.")
    await chat.sees("Read.")
    assert len(host.got(Prompt)) == 2 and not await office.store.run(retention.needed_files)


async def test_retry_fetches_an_attachment_that_could_not_be_fetched(chat, host):
    chat.files["f"] = ChannelError("gone for now")
    await send_with_enclosures(chat)
    card = await chat.button("Retry")
    chat.files["f"] = b"notes"
    await chat.press(card, "Retry")
    prompt = await host.gets(Prompt)
    assert prompt.files[0].name == "notes.txt" and prompt.excerpts[0].foreign


async def test_the_owners_tap_does_not_run_what_a_guest_was_refused(office, chat, host):
    await office.share(Share(project="shop", person="bob", rights=["prompt"]))
    host.replies[Prompt] = Receipt(refusal=BROKEN)
    await chat.say("/sh rm -rf build", BOB, group="g")
    await chat.press(await chat.button("Retry"), "Retry")
    await chat.sees("Only bob")
    assert len(host.got(Prompt)) == 1
