import logging

import pytest
from pydantic import ValidationError

from cards.card import Card
from channels.feishu.errors import translate
from channels.feishu.settings import FeishuSettings
from channels.protocol import (
    Address,
    GoneError,
    RejectedError,
    ThrottledError,
    UnavailableError,
    Upload,
)
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.feishu import SECRET, TICKET, Feishu

TO = Address(Feishu.user)


async def test_a_topic_whose_first_message_was_recalled_is_gone(platform, channel, inlet):
    said = await platform.say("fix it", group=platform.group)
    await platform.recall(said)
    with pytest.raises(GoneError):
        await channel.send(said.address, Card("Done"), "key")


async def test_a_card_can_be_deleted(platform, channel, inlet):
    await channel.delete(TO, await channel.send(TO, Card("Done"), "key"))
    assert platform.shown == []


async def test_a_token_is_kept_until_feishu_drops_it(platform, channel, inlet):
    await channel.send(TO, Card("one"), "one")
    assert len(platform.tokens) == 1
    platform.tokens.clear()
    with pytest.raises(UnavailableError):
        await channel.send(TO, Card("two"), "two")
    await channel.send(TO, Card("two"), "two")
    assert platform.showing("two")


async def test_a_picture_that_feishu_refuses_goes_as_a_file(platform, channel, inlet):
    await channel.send_file(TO, Upload("tall.png", "image/png", b"odd"), "key")
    assert [file.name for file in (await platform.sees()).files] == ["tall.png"]


@pytest.mark.parametrize("size", [0, 30_000_001])
async def test_a_file_outside_the_limits_is_refused(channel, size):
    with pytest.raises(RejectedError, match="30 MB"):
        await channel.send_file(TO, Upload("a", "text/plain", bytes(size)), "key")


async def test_a_missing_scope_is_named_and_holds_up_no_file(platform, channel, inlet):
    platform.withheld = {"im:message:send_as_bot", "im:resource"}
    with pytest.raises(UnavailableError, match=r"scope im:message:send_as_bot\. Add it"):
        await channel.send(TO, Card("Done"), "key")
    with pytest.raises(RejectedError, match="scope im:resource"):
        await channel.send_file(TO, Upload("a", "text/plain", b"a"), "file")
    platform.withheld.clear()
    await channel.send(TO, Card("Done"), "key")
    assert platform.showing("Done")


async def test_bad_credentials_are_reported_and_outlived_without_a_leak(platform, channel, caplog):
    caplog.set_level(logging.DEBUG)
    platform.secret, inlet = "rotated", RecordingInlet()
    async with running(channel, inlet):
        await inlet.troubled("`app_secret`")
        platform.secret = SECRET
        await inlet.healthy()
        platform.down = True
        await inlet.troubled("503")
    said = caplog.text + str(inlet.reports)
    assert [secret for secret in (SECRET, TICKET, *platform.tokens) if secret in said] == []


async def test_a_deaf_socket_behind_a_lively_proxy_is_replaced(platform, tmp_path):
    platform.connection.ping_seconds, inlet = 0.1, RecordingInlet()
    async with running(platform.channel(tmp_path, call=2), inlet):
        await inlet.healthy()
        await platform.deafen(proxied=True)
        await platform.say("anyone?")
        assert (await inlet.next()).text == "anyone?"
    assert any("went silent" in report for report in inlet.reports if report)


async def test_an_event_that_could_not_be_stored_comes_again(platform, inlet):
    failures = [OSError("disk full")]

    def fail_once(events):
        if failures:
            raise failures.pop()

    inlet.before_commit, platform.connection.retry_seconds = fail_once, 0.2
    await platform.say("precious")
    assert ((await inlet.next()).text, failures) == ("precious", [])


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (400, 99991400, ThrottledError),
        (400, 230020, ThrottledError),
        (400, 230049, ThrottledError),
        (400, 230071, GoneError),
        (400, 200750, GoneError),
        (400, 230099, RejectedError),
        (400, 230002, RejectedError),
        (400, 230006, UnavailableError),
        (500, 230001, UnavailableError),
    ],
)
def test_codes_are_told_apart(status, code, kind):
    assert type(translate(status, code, "said")) is kind


def test_settings_forgive_stray_spaces_and_hide_the_secret():
    settings = FeishuSettings(app_id=" cli_a1 ", app_secret=f"{SECRET}\n")
    assert (settings.app_id, settings.app_secret.get_secret_value()) == ("cli_a1", SECRET)
    with pytest.raises(ValidationError, match="starts with cli_") as swapped:
        FeishuSettings(app_id=SECRET, app_secret="cli_a1")
    assert SECRET not in repr(settings) + str(swapped.value)
