import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from pydantic import ValidationError
from yarl import URL

from cards.card import Card
from channels.protocol import Address, Attachment, RejectedError, UnavailableError, Upload
from channels.slack.api import is_slacks
from channels.slack.channel import SlackChannel
from channels.slack.settings import SlackSettings
from tests.support.platforms.base import File

NOTES = Upload("notes.txt", "text/plain", b"notes")


async def download(channel, file):
    return b"".join([chunk async for chunk in channel.download(Attachment(file["id"]))])


async def test_a_card_or_file_sent_to_a_user_can_be_changed_and_deleted(slack, channel):
    to = Address(slack.user)
    card = await channel.send(to, Card("one"), "key")
    file = await channel.send_file(to, NOTES, "key")
    await channel.edit(to, card, Card("two"))
    assert [(s.address.chat, s.text) for s in slack.shown] == [("D1001", "two"), ("D1001", "")]
    await channel.delete(to, card)
    await channel.delete(to, file)
    assert slack.shown == []


async def test_a_file_goes_to_its_thread(slack, channel):
    await channel.send_file(to := Address(slack.group, slack.thread), NOTES, "key")
    assert [shown.address for shown in slack.shown] == [to]


async def test_an_empty_file_is_refused(channel):
    with pytest.raises(RejectedError, match="empty"):
        await channel.send_file(Address("D1001"), Upload("a", "text/plain", b""), "key")


async def test_a_card_waits_for_its_scope_but_a_file_holds_nothing_up(slack, channel):
    slack.scopes.clear()
    with pytest.raises(UnavailableError, match="chat:write"):
        await channel.send(Address(slack.group), Card("one"), "key")
    with pytest.raises(RejectedError, match="files:write"):
        await channel.send_file(Address(slack.group), NOTES, "key")


async def test_the_sign_in_page_is_not_taken_for_the_file(slack, channel):
    page = slack.web.keep(File("a.html", b"<p>", "text/html"))
    assert await download(channel, page) == b"<p>"
    slack.web.signed_out = True
    for file in (page, slack.web.keep(File("a.txt", b"a", "text/plain"))):
        with pytest.raises(RejectedError, match="files:read"):
            await download(channel, file)


async def test_the_token_goes_to_no_other_server(slack, channel):
    seen = []

    async def elsewhere(request):
        seen.append(request.headers.get("Authorization"))
        return web.Response(body=b"moved")

    async with RawTestServer(elsewhere) as server:
        url, file = str(server.make_url("/doc")), File("doc", b"")
        for fields in ({"is_external": True}, {"url_private": url}):
            with pytest.raises(RejectedError, match="outside Slack"):
                await download(channel, slack.web.keep(file, **fields))
        assert seen == []
        assert await download(channel, slack.web.keep(file, moved_to=url)) == b"moved"
        assert seen == [None]


@pytest.mark.parametrize(
    ("address", "trusted"),
    [
        ("https://files.slack.com/a", True),
        ("http://files.slack.com/a", False),
        ("https://notslack.com/a", False),
        ("https://files.slack.com.example/a", False),
        ("https://files.slack.com@other.example/a", False),
        ("http://[", False),
        ("", False),
    ],
)
def test_only_slacks_own_hosts_count_as_slack(address, trusted):
    assert is_slacks(address, URL("https://slack.com")) == trusted


@pytest.mark.parametrize("path", ["/", "/api", "/api/"])
async def test_settings_are_taken_as_people_paste_them(slack, path):
    pasted = {"bot_token": f" {slack.bot_token}\n", "api_base": slack.url + path}
    channel = SlackChannel(SlackSettings(**slack.settings() | pasted))
    await channel.send(Address(slack.group), Card("hello"), "key")
    assert slack.showing("hello")


def test_swapped_tokens_are_explained_without_being_shown():
    with pytest.raises(ValidationError, match="starts with xoxb-") as refused:
        SlackSettings(bot_token="xapp-secret", app_token="xoxb-secret")
    assert "secret" not in str(refused.value)
