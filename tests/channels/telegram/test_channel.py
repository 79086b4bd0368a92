import json
import socket
import warnings

import pytest
from pydantic import ValidationError
from telegram.warnings import PTBUserWarning

from cards.card import Card
from channels.protocol import (
    Address,
    Attachment,
    GoneError,
    RejectedError,
    Surroundings,
    ThrottledError,
    UnavailableError,
    Upload,
)
from channels.telegram import KIND
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.base import File

ADA = Address("1001")


async def test_a_pasted_token_and_address_work(telegram, tmp_path):
    settings = KIND.settings(token=f" {telegram.token}\n", api_base=f"{telegram.url}/")
    channel, inlet = KIND.create(settings, Surroundings("t", tmp_path, (), print)), RecordingInlet()
    async with running(channel, inlet):
        await telegram.say("hello")
        assert (await inlet.next()).text == "hello"


@pytest.mark.parametrize("table", [{"token": "hunter2"}, {"token": "1:a", "tokn": "hunter2"}])
def test_wrong_settings_are_refused_without_showing_them(table):
    with pytest.raises(ValidationError) as refused:
        KIND.settings(**table)
    assert "hunter2" not in str(refused.value)


async def test_only_progress_is_silent_and_links_get_no_preview(telegram, channel, inlet):
    for kind in ("progress", "result"):
        await channel.send(ADA, Card("https://example.com", kind=kind), kind)
    assert [shown.silent for shown in telegram.shown] == [True, False]
    sends = [asked for method, asked in telegram.calls if method == "sendmessage"]
    assert all(json.loads(asked["link_preview_options"])["is_disabled"] for asked in sends)


async def test_typing_stands_in_for_a_forbidden_reaction(telegram, channel, inlet):
    telegram.reactions_allowed = False
    said = await telegram.say("go", group=telegram.group, thread=telegram.thread)
    await channel.acknowledge(said.address, said.id)
    assert telegram.receipts == [said.address]


async def test_a_blocked_bot_is_rejected_and_a_deleted_topic_gone(telegram, channel, inlet):
    telegram.blocked_by.add(ADA.chat)
    telegram.deleted_threads.add("9")
    with pytest.raises(RejectedError, match="blocked"):
        await channel.send(ADA, Card("Done"), "key")
    with pytest.raises(GoneError):
        await channel.send(Address(telegram.group, "9"), Card("Done"), "key")


async def test_a_burst_past_the_declared_rate_is_throttled(telegram, channel, inlet):
    telegram.time_scale = 100
    for _ in range(channel.capabilities.chat_rates[0].count):
        await channel.send(ADA, Card("Done"), "key")
    with pytest.raises(ThrottledError):
        await channel.send(ADA, Card("Done"), "key")
    assert len(telegram.refusals) == 1


async def test_a_picture_that_is_refused_goes_as_a_document(telegram, channel, inlet):
    await channel.send_file(ADA, Upload("a.png", "image/png", b"not a picture"), "key")
    assert telegram.shown[0].files[0].data == b"not a picture"


async def test_a_download_past_the_limit_says_so(telegram, channel, inlet):
    await telegram.say(files=[File("big.zip", bytes(21 * 1024 * 1024))])
    (known,) = (await inlet.next()).attachments
    for attachment in (known, Attachment(known.ref)):
        with pytest.raises(RejectedError, match="20 MB"):
            await anext(channel.download(attachment))


async def test_an_error_page_is_an_outage_and_logs_no_traceback(telegram, channel, inlet, caplog):
    await telegram.say(files=[File("notes.txt", b"notes")])
    (attachment,) = (await inlet.next()).attachments
    locate = telegram._on_getfile

    async def then_fail(asked):
        telegram.down = True
        return await locate(asked)

    telegram._on_getfile = then_fail
    with pytest.raises(UnavailableError, match="Bad Gateway"):
        await anext(channel.download(attachment))
    assert "Traceback" not in caplog.text


async def test_polls_and_rate_limits_print_no_warning(telegram, tmp_path):
    with warnings.catch_warnings(record=True) as printed:
        warnings.simplefilter("always", PTBUserWarning)
        async with running(channel := telegram.channel(tmp_path), inlet := RecordingInlet()):
            await inlet.healthy()
            telegram.throttle(7)
            with pytest.raises(ThrottledError):
                await channel.send(ADA, Card("Done"), "key")
    assert [each for each in printed if issubclass(each.category, PTBUserWarning)] == []


@pytest.mark.parametrize("exempt", [False, True])
async def test_all_proxy_is_used_unless_no_proxy_names_the_server(
    telegram, tmp_path, monkeypatch, exempt
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        working, dead = telegram.url, f"http://127.0.0.1:{closed.getsockname()[1]}"
        telegram.url, proxy = (working, dead) if exempt else (dead, working)
        monkeypatch.setenv("http_proxy", "")
        monkeypatch.setenv("all_proxy", proxy.removeprefix("http://"))
        monkeypatch.setenv("no_proxy", "127.0.0.1" if exempt else "")
        async with running(telegram.channel(tmp_path), inlet := RecordingInlet()):
            await inlet.healthy()
    assert telegram.calls
