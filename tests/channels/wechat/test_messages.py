import io
import wave

import pysilk
import pytest

from channels.protocol import RejectedError, Upload
from tests.support.platforms.base import File
from tests.support.platforms.contract import downloaded
from tests.support.waiting import until


def quoting(reference):
    return [{"type": 1, "text_item": {"text": "why?"}, "ref_msg": reference}]


async def test_a_message_is_committed_with_its_cursor_and_context_token(wechat, inlet):
    earlier = []
    await until("the first cursor", lambda: inlet.notes)
    inlet.before_commit = lambda events: earlier.append((events, dict(inlet.notes)))
    wechat.deliver([{"type": 1, "text_item": {"text": "hi"}}], context_token="the-context")
    await inlet.next()
    await until("the confirmation", lambda: not wechat.unacknowledged())
    ((events, notes),) = earlier
    assert [event.text for event in events] == ["hi"]
    assert "the-context" not in str(notes)
    assert "the-context" in str(inlet.notes)


async def test_odd_messages_and_the_bots_own_spoil_no_others(wechat, inlet):
    wechat.deliver("not a list")
    wechat.deliver([{"type": 1, "text_item": {"text": "echo"}}], message_type=2)
    await wechat.say("half an emoji \ud83d")
    assert (await inlet.next()).unread == ("other",)
    assert (await inlet.next()).text == "half an emoji \ufffd"


async def test_a_quote_by_id_brings_the_persons_own_file(wechat, channel, inlet):
    said = await wechat.say(files=[File("log.txt", b"boom")])
    await wechat.say("why?", reply_to=said)
    await inlet.next()
    message = await inlet.next()
    assert [(q.text, q.author_id) for q in message.quoted] == [("[log.txt]", wechat.user)]
    assert await downloaded(channel, *message.attachments) == b"boom"


@pytest.mark.parametrize(
    ("reference", "text"),
    [
        ({"message_item": {"type": 1, "text_item": {"text": "old"}}}, "old"),
        ({"title": "summary"}, "summary"),
        ({"svr_id": "5"}, "did not pass on"),
    ],
)
async def test_a_quote_of_an_unknown_message_is_nobodys_own(wechat, inlet, reference, text):
    wechat.deliver(quoting(reference))
    (quoted,) = (await inlet.next()).quoted
    assert text in quoted.text
    assert (quoted.author_id, quoted.from_bot) == ("", False)


async def test_pictures_in_a_row_share_an_album(wechat, inlet):
    for _ in range(2):
        await wechat.say(files=[File("a.jpg", b"jpeg", "image/jpeg")])
    assert (await inlet.next()).album == (await inlet.next()).album != ""


@pytest.mark.parametrize("size", [0, 16, 300_001])
async def test_files_travel_without_full_addresses_too(wechat, channel, inlet, size):
    wechat.full_urls, data = False, b"\x10" * size
    await wechat.say(files=[File("a.bin", data)])
    message = await inlet.next()
    assert await downloaded(channel, *message.attachments) == data
    await channel.send_file(message.address, Upload("a.bin", "", data), "key")
    assert wechat.shown[0].files == [File("a.bin", data)]


async def test_a_damaged_file_is_refused(wechat, channel, inlet):
    await wechat.say(files=[File("a.bin", b"\xff" * 40)])
    wechat.cdn = {name: data[:32] for name, data in wechat.cdn.items()}
    with pytest.raises(RejectedError, match="damaged"):
        await downloaded(channel, *(await inlet.next()).attachments)


async def test_a_voice_note_without_a_transcript_is_decoded_to_wav(wechat, channel, inlet):
    silk = io.BytesIO()
    pysilk.encode(io.BytesIO((b"\x00\x20" * 30 + b"\x00\xe0" * 30) * 400), silk, 24000, 24000)
    await wechat.say(files=[File("", silk.getvalue(), voice=True)])
    with wave.open(
        io.BytesIO(await downloaded(channel, *(await inlet.next()).attachments))
    ) as heard:
        assert heard.getnframes() == heard.getframerate() == 24000
        assert max(memoryview(heard.readframes(24000)).cast("h")) > 4000


async def test_a_voice_note_that_is_not_silk_is_refused(wechat, channel, inlet):
    await wechat.say(files=[File("", b"#!AMR noise", voice=True)])
    with pytest.raises(RejectedError, match="cannot be decoded"):
        await downloaded(channel, *(await inlet.next()).attachments)


async def test_a_server_that_greets_but_fails_every_poll_is_not_healthy(wechat, inlet):
    wechat.polls_fail = True
    await inlet.troubled()
    since = len(inlet.reports)
    await until("more tries", lambda: len(inlet.reports) > since + 3)
    assert None not in inlet.reports[since:]
    wechat.polls_fail = False
    await inlet.healthy()
