import asyncio

import pytest

from channels.protocol import Attachment, Quoted, RejectedError
from host_agent.api import events
from host_agent.api.invokes import Prompt
from host_agent.api.values import File
from tests.support.memory_channel import MemoryChannel


async def one_chunk(data):
    yield data


async def test_an_album_is_one_turn_and_later_text_waits_behind_it(office, chat, host):
    office.store.clock = lambda: 1e9 + office.ahead
    chat.files = {"a": b"first", "b": b"second"}
    for ref, caption in (("a", "compare"), ("b", "")):
        picture = Attachment(ref, "photo.jpg")
        await chat.say(
            caption, group="team", addressed=bool(caption), album="x", attachments=(picture,)
        )
    await chat.say("and then", group="team")
    office.ahead = 2

    prompt = await host.gets(Prompt)
    assert prompt.text == "compare"
    assert [host.blobs.path(file.digest).read_bytes() for file in prompt.files] == [
        b"first",
        b"second",
    ]
    assert (await host.gets(Prompt)).text == "and then"


@pytest.mark.parametrize(
    ("size", "content", "why"),
    [
        (20_000_001, b"", "big.zip is over the 20 MB limit"),
        (None, bytes(20_000_001), "big.zip is over the 20 MB limit"),
        (None, RejectedError("expired"), "could not be fetched"),
    ],
    ids=["declared", "undeclared", "unfetchable"],
)
async def test_a_prompt_never_runs_without_its_file(chat, host, size, content, why):
    chat.files["a"] = content
    await chat.say("unpack", attachments=(Attachment("a", "big.zip", size=size),))
    await chat.say("next")
    await chat.sees(why)
    assert (await host.gets(Prompt)).text == "next"


async def test_stop_does_not_wait_for_a_download(office, chat, host):
    chat.files["a"] = download = asyncio.get_running_loop().create_future()
    await chat.say("read", attachments=(Attachment("a", "slow.pdf"),))
    await chat.say("/stop")
    await chat.sees("Cancelled")
    download.set_result(b"late")
    await chat.say("next")
    assert (await host.gets(Prompt)).text == "next"


async def test_a_download_cut_off_by_a_restart_is_done_again(office, chat, host):
    chat.files["a"] = asyncio.get_running_loop().create_future()
    await chat.say("read", attachments=(Attachment("a", "notes.txt"),))
    await office.stop()
    chat.files["a"] = b"notes"
    await office.start()
    assert (await host.gets(Prompt)).files[0].name == "notes.txt"


@pytest.mark.parametrize(
    ("transcript", "heard"), [("the platform's", "the platform's"), ("", "ours")]
)
async def test_a_voice_note_becomes_a_prompt_and_is_shown(chat, host, transcript, heard):
    chat.files["v"] = b"ours"
    await chat.say("", attachments=(Attachment("v", voice=True, transcript=transcript),))
    prompt = await host.gets(Prompt)
    assert (prompt.text, prompt.files) == (heard, ())
    assert "I heard" in (await chat.sees(heard)).text


async def test_quotes_and_a_threads_history_are_marked_as_other_peoples(chat, host):
    chat.history = [Quoted("Bob", "it fails", "2"), Quoted("Ada", "mine", "1")]
    quoted = (Quoted("Orcalink", "earlier answer", from_bot=True),)
    await chat.say("fix it", group="team", thread="t", quoted=quoted)
    excerpts = [(each.text, each.foreign) for each in (await host.gets(Prompt)).excerpts]
    assert excerpts == [("it fails", True), ("mine", False), ("earlier answer", False)]

    await chat.say("thanks", group="team", thread="t")
    assert not (await host.gets(Prompt)).excerpts


@pytest.mark.parametrize(
    ("stored", "max_upload", "seen"),
    [
        (True, 10**6, "a,b"),
        (True, 2, "over this platform's"),
        (False, 10**6, "could not be fetched"),
    ],
)
async def test_a_file_from_the_agent_arrives_or_is_explained(
    office, host, stored, max_upload, seen
):
    await office.restart(chat := MemoryChannel(max_upload=max_upload))
    prompt = await office.running()
    blob = await host.blobs.put(one_chunk(b"a,b"), 10)
    if not stored:
        host.blobs.path(blob.digest).unlink()
    file = File(name="t.csv", media_type="text/csv", size=blob.size, digest=blob.digest)
    await host.write(prompt, events.FileSent(file=file))
    await chat.sees(seen)
