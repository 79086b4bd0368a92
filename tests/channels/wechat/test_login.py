import os
import pty

import pytest
from pydantic import ValidationError

from channels.wechat.settings import WeChatSettings
from tests.support.inlet import RecordingInlet, running
from tests.support.platforms.wechat import WeChat
from tests.support.waiting import until

CONFIRMED = {"status": "confirmed"}


class Terminal(list):
    async def shows(self, text):
        await until(text, lambda: self.times(text))

    def times(self, text):
        return "\n".join(self).count(text)


@pytest.fixture
def terminal():
    return Terminal()


@pytest.fixture
def start(wechat, tmp_path, terminal):
    return lambda inlet, token=None: running(
        wechat.channel(tmp_path, terminal.append, token=token), inlet
    )


async def test_a_scan_logs_in_for_good_and_names_the_account(wechat, start, terminal, tmp_path):
    async with start(inlet := RecordingInlet()):
        await inlet.troubled("QR code")
        await terminal.shows("█")
        wechat.login_steps += [{"status": "scaned"}, CONFIRMED | {"ilink_user_id": "7@im.wechat"}]
        await inlet.healthy()
    assert terminal.times('Add "wechat:7@im.wechat"')
    assert not terminal.times(wechat.token)
    assert (tmp_path / "login.json").stat().st_mode & 0o777 == 0o600
    terminal.clear()
    async with start(inlet := RecordingInlet()):
        await wechat.say("hello")
        assert (await inlet.next()).text == "hello"
    assert terminal == []


async def test_a_stale_token_gives_way_to_a_login_and_that_to_a_new_token(wechat, start, terminal):
    wechat.login_steps.append(CONFIRMED)
    for _ in range(2):
        async with start(inlet := RecordingInlet(), "stale"):
            await inlet.healthy()
    wechat.token = "pasted"
    async with start(inlet := RecordingInlet(), " pasted\n"):
        await inlet.healthy()
    assert terminal.times("scan this") == 1


async def test_spent_codes_are_replaced_and_after_three_the_token_is_tried_again(
    wechat, start, terminal
):
    async with start(inlet := RecordingInlet(), "recovers"):
        await terminal.shows("scan this")
        wechat.token = "recovers"
        wechat.login_steps += [{"status": s} for s in ("expired", "verify_code_blocked", "expired")]
        await inlet.troubled("Restart")
        await inlet.healthy()
    assert len({query["qrcode"] for _, query in wechat.login_polls}) == 3


async def test_a_login_follows_wechat_to_another_host(wechat, start):
    async with WeChat() as other, start(inlet := RecordingInlet()):
        other.login_steps.append(CONFIRMED)
        host = other.url.removeprefix("http://")
        wechat.login_steps.append({"status": "scaned_but_redirect", "redirect_host": host})
        await other.say("over here")
        assert (await inlet.next()).text == "over here"


async def test_the_phones_number_is_taken_from_a_file(wechat, start, terminal, tmp_path):
    wechat.login_steps += [{"status": "need_verifycode"}] * 2 + [CONFIRMED]
    async with start(inlet := RecordingInlet()):
        await terminal.shows("Type the number")
        (tmp_path / "number").write_text("11")
        await terminal.shows("does not match")
        (tmp_path / "number").write_text("\ufeff４２ \r\n", "utf-8")
        await inlet.healthy()
    assert [query.get("verify_code") for _, query in wechat.login_polls] == [None, "11", "42"]


@pytest.fixture
def keyboard():
    (keys, line), original = pty.openpty(), os.dup(0)
    os.dup2(line, 0)
    yield keys
    os.dup2(original, 0)
    for descriptor in (keys, line, original):
        os.close(descriptor)


async def test_the_phones_number_can_be_typed(wechat, start, terminal, keyboard):
    wechat.login_steps += [{"status": "need_verifycode"}, CONFIRMED]
    async with start(inlet := RecordingInlet()):
        await terminal.shows("Type the number")
        os.write(keyboard, b"42\n")
        await inlet.healthy()
    assert wechat.login_polls[-1][1]["verify_code"] == "42"


@pytest.mark.parametrize("settings", [{"tokn": "secret"}, {"token": "my secret"}])
def test_mistaken_settings_are_refused_without_showing_them(settings):
    with pytest.raises(ValidationError) as refusal:
        WeChatSettings(**settings)
    assert "secret" not in str(refusal.value)
