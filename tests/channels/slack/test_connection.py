import logging

import pytest

from tests.support.inlet import RecordingInlet, running
from tests.support.waiting import until


@pytest.mark.parametrize("name", ["bot_token", "app_token"])
async def test_a_bad_token_is_named_and_outlived(slack, channel, name, caplog):
    caplog.set_level(logging.DEBUG)
    inlet, token = RecordingInlet(), getattr(slack, name)
    setattr(slack, name, "another")
    async with running(channel, inlet):
        await inlet.troubled(f"refuses `{name}`")
        assert None not in inlet.reports
        setattr(slack, name, token)
        await inlet.healthy()
        await slack.say("hello")
        await inlet.next()
    for secret in (token, "ticket-"):
        assert secret not in caplog.text + str(inlet.reports)


async def test_a_missing_scope_is_named_while_messages_keep_coming(slack, inlet):
    slack.scopes.remove("users:read")
    await inlet.troubled("lacks the scope users:read")
    await slack.say("hello")
    assert (await inlet.next()).sender.name == ""
    slack.scopes.append("users:read")
    await inlet.healthy()


async def test_a_routine_refresh_is_no_trouble_and_leaves_no_gap(slack, inlet):
    (old,) = slack.sockets.open
    await slack.sockets.ask_to_reconnect("refresh_requested")
    await until("both connections", lambda: len(slack.sockets.open) == 2)
    await old.close()
    await slack.say("hello")
    await inlet.next()
    assert set(inlet.reports) == {None}


async def test_socket_mode_being_turned_off_is_reported(slack, inlet):
    await slack.sockets.ask_to_reconnect("link_disabled")
    await inlet.troubled("Socket Mode is off")


async def test_an_unreadable_frame_stops_nothing(slack, inlet):
    for frame in ("", "[1]", '{"type": "interactive", "envelope_id": "1", "payload": {}}'):
        await slack.sockets.open[0].send_str(frame)
    await slack.say("hello")
    assert (await inlet.next()).text == "hello"


async def test_a_burst_keeps_its_order_though_names_are_slow(slack, inlet):
    slack.stalled.add("users.info")
    texts = [f"message {number}" for number in range(30)]
    for text in texts:
        await slack.say(text)
    await until("every acknowledgement", lambda: not slack.unacknowledged())
    assert list(dict.fromkeys(event.text for event in inlet.events)) == texts


async def test_a_message_that_could_not_be_stored_comes_again(slack, inlet):
    def fail_once(_):
        inlet.before_commit = lambda _: None
        raise OSError("disk full")

    inlet.before_commit = fail_once
    await slack.say("precious")
    assert (await inlet.next()).text == "precious"


async def test_another_apps_oauth_variables_change_nothing(slack, channel, monkeypatch):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "invented")
    async with running(channel, inlet := RecordingInlet()):
        await slack.say("hello")
        assert (await inlet.next()).text == "hello"
