"""`orcalink init`, at a terminal and from a script."""

import io
import re
import signal
import tomllib

import pytest

from orcalink.errors import StartError
from orcalink.setup.init import Flags, prepare
from tests.support.deployment import Deployment
from tests.support.platforms.wechat import WeChat
from tests.support.terminal import scripted, terminal

pytestmark = pytest.mark.slow


def settings_of(orcalink):
    return orcalink.folder / "home/.config/orcalink/orcalink.toml"


def here(orcalink):
    """`init`, pointed at the stand-in and at a free port."""
    listen = f"127.0.0.1:{orcalink.port}"
    return "init", "--listen", listen, "--set", f"api_base={orcalink.platform.url}"


async def finish(init, chat):
    await chat.say((await init.shows(r"!link \w+\n"))[0].strip())
    await chat.say((await init.shows(r"!sh .*\n"))[0].strip())
    if "buttons" in chat.lacks:
        await chat.say(re.search(r"/approve \w+", (await chat.sees("/approve")).text)[0])
    else:
        card = await chat.sees(button="Allow")
        assert "All set" not in init.read()
        await chat.tap(card, "Allow")
    assert await init.exits() == 0


async def test_answers_lead_to_a_bot_whose_admin_is_whoever_has_the_code(orcalink, chat):
    async with terminal(orcalink, *here(orcalink)) as init:
        await init.answer("Its number", "irc")
        await init.answer("Its number", " Telegram ")
        await init.answer("Bot token", "half a token")
        await init.answer("Bot token", "4242:wrong")
        await init.shows("refuses the bot's token")
        chat.refusals.remove("getme: Unauthorized")
        await init.answer("Bot token", chat.token)
        await init.answer("Your name", "Ada")
        await init.answer("A project folder", "~/nowhere")
        await init.answer("A project folder", "")
        await init.answer("Another", "")
        await chat.say("/link ABCDEFGHJK", user=chat.other_user)
        await finish(init, chat)
    assert chat.token not in init.text
    written = tomllib.loads(settings_of(orcalink).read_text())
    assert written["people"] == {"ada": {"role": "admin", "accounts": ["telegram:1001"]}}
    assert written["host"]["projects"] == {"shop": str(orcalink.project)}
    assert settings_of(orcalink).stat().st_mode & 0o777 == 0o600
    assert (await scripted(orcalink, "doctor"))[0] == 0


async def test_flags_do_the_same_and_an_interrupted_try_is_picked_up(orcalink, chat):
    orcalink.environment["BOT"] = chat.token
    flags = ("--channel", "telegram", "--set", "token=${BOT}", "--admin", "ada", "--project", "a=.")
    async with terminal(orcalink, *here(orcalink), *flags, keyboard=False) as init:
        await init.shows("!link")
        init.process.send_signal(signal.SIGINT)
        assert await init.exits() != 0
    async with terminal(orcalink, "init", keyboard=False) as init:
        await finish(init, chat)
    written = settings_of(orcalink).read_text()
    assert 'token = "${BOT}"' in written

    code, text = await scripted(orcalink, *here(orcalink), *flags)
    assert (code, settings_of(orcalink).read_text()) == (1, written)
    assert "--force" in text


async def test_a_qr_login_serves_the_gateway_that_follows(tmp_path, model):
    async with WeChat() as wechat:
        orcalink = Deployment(tmp_path, model, wechat)
        wechat.login_steps.append({"status": "confirmed"})
        async with terminal(orcalink, *here(orcalink), "--channel=wechat", keyboard=False) as init:
            await finish(init, wechat)
        assert len(wechat.login_polls) == 1


@pytest.mark.parametrize(
    ("channel", "values", "said"),
    [
        ("telegram", [], "give --set token=VALUE"),
        ("telegarm", [], "Did you mean telegram?"),
        ("telegram", ["4242:bare"], "KEY is one of: token"),
        ("telegram", ["token=${UNSET}"], "no UNSET"),
    ],
)
def test_a_slip_in_a_script_gets_its_remedy_and_writes_nothing(
    tmp_path, monkeypatch, channel, values, said
):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    flags = Flags(channel, values, "ada", [], "", "", tmp_path / "data", force=False)
    with pytest.raises(StartError, match=re.escape(said)):
        prepare(tmp_path / "orcalink.toml", flags, {})
    assert not any(tmp_path.iterdir())
