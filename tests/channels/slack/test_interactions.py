import pytest

from cards.card import Button, Card
from channels.protocol import Address
from tests.support.waiting import until

QUESTION = Card(
    "Run it?", buttons=((Button("Deny, and say why not to run it", "no", asks="Why?"),),)
)


async def answer_to(delivery):
    await until("the acknowledgement", lambda: delivery.answer is not None)
    return delivery.answer


async def test_a_button_that_asks_opens_a_dialog_whose_answer_is_the_press(slack, channel, inlet):
    slack.languages[slack.user] = "zh-CN"
    await slack.say("hello")
    await inlet.next()
    address = Address(slack.group, slack.thread)
    await channel.send(address, QUESTION, "key")
    await slack.tap(await slack.sees("Run it?"), QUESTION.buttons[0][0].label)
    (dialog,) = await until("a dialog", lambda: slack.web.dialogs)
    assert (dialog["blocks"][0]["label"]["text"], dialog["submit"]["text"]) == ("Why?", "发送")
    assert len(inlet.events) == 1
    assert await answer_to(await slack.answer("a < b")) == {}
    press = await inlet.next()
    assert (press.button, press.text, press.address) == ("no", "a < b", address)


async def test_a_tap_that_cannot_be_stored_or_opened_is_not_acknowledged(
    slack, channel, inlet, caplog
):
    def fail(events):
        if events[0].button == "lost":
            raise OSError("disk full")

    inlet.before_commit = fail
    await channel.send(Address(slack.group), QUESTION, "key")
    shown = await slack.sees("Run it?")
    late = await slack.press(shown, "no Why?")
    slack.web.triggers[late.payload["trigger_id"]] -= 4
    lost = await slack.press(shown, "lost")
    await until("both failures", lambda: "expired_trigger" in caplog.text and "disk" in caplog.text)
    await answer_to(await slack.press(shown, "kept"))
    assert (late.answer, lost.answer, slack.web.dialogs) == (None, None, [])


@pytest.mark.parametrize(("chat", "direct"), [("D1001", True), ("C5001", False)])
async def test_a_slash_command_is_a_message_where_it_was_typed(slack, channel, inlet, chat, direct):
    assert await answer_to(slack.command("stop", chat=chat)) == {"response_type": "in_channel"}
    slack.command("fix it", chat=chat)
    stop, prompt = await inlet.next(), await inlet.next()
    assert (stop.text, prompt.text) == ("/stop", "fix it")
    assert (stop.address, stop.direct, stop.addressed) == (Address(chat), direct, True)
    assert stop.id != prompt.id
    await channel.acknowledge(stop.address, stop.id)
    assert slack.receipts == []


async def test_a_slash_command_where_the_bot_is_absent_goes_to_the_direct_chat(slack, inlet):
    assert "direct message" in (await answer_to(slack.command("stop", chat="C9")))["text"]
    message = await inlet.next()
    assert (message.address, message.direct) == (Address("D1001"), True)


async def test_the_app_home_shows_the_overview_and_follows_it(slack, inlet):
    slack.open_home(slack.user)
    homes = await until("a home", lambda: slack.web.homes)
    assert homes[slack.user].text == "Overview for U1001"

    async def busier(_):
        return Card("Busy", buttons=((Button("Allow", "yes"),),))

    inlet.overview = busier
    await until("a fresh home", lambda: homes[slack.user].buttons)
    await slack.press(None, "yes")
    press = await inlet.next()
    assert (press.button, press.address) == ("yes", Address(slack.user))
    assert [method for method, _ in slack.web.calls].count("views.publish") <= 3
