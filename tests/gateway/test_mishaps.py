"""A clock that is set back, and text that a platform has cut in the middle of an emoji."""

from channels.protocol import Attachment, Quoted, Sender
from host_agent.api.events import Text
from host_agent.api.invokes import Prompt
from tests.support.memory_channel import MemoryChannel

HALF = "\ud83d"


async def test_half_an_emoji_does_not_cost_a_prompt(chat, host):
    chat.files["f"] = b"data"
    await chat.say(
        f"look {HALF}",
        Sender("1", f"Ada {HALF}"),
        quoted=(Quoted(f"Bob {HALF}", f"this {HALF}"),),
        attachments=(Attachment("f", f"a{HALF}.txt"),),
    )
    prompt = await host.gets(Prompt)
    assert (prompt.text, prompt.excerpts[0].text, len(prompt.files)) == ("look ?", "this ?", 1)


async def test_a_progress_card_keeps_moving_when_the_clock_is_set_back(office, host):
    await office.restart(chat := MemoryChannel(progress_seconds=0.1))
    prompt = await office.running()
    await host.write(prompt, Text(text="before "))
    await chat.sees("before")
    await office.settled()
    office.ahead = -3 * 3600
    await host.write(prompt, Text(text="after "))
    await chat.sees("after")
