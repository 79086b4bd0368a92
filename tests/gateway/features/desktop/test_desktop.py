"""Who gets a link, what it is good for, and when that ends."""

import asyncio
import base64
import hmac
import re
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from pydantic import ValidationError
from sqlalchemy import Text, type_coerce

from cards.text import card_text
from cards.wording import Words
from gateway.features.desktop import views
from gateway.features.desktop.api import MOST_CALLS
from gateway.features.desktop.ice import IceSettings
from gateway.features.desktop.tables import viewings as viewing_table
from gateway.service import make_restored_safe
from gateway.sessions.outbox import order_types
from gateway.store import tables
from host_agent.api import desktop as api
from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Receipt
from host_agent.api.values import Problem, Share
from tests.support.memory_channel import ADA, BOB, MemoryChannel
from tests.support.waiting import until

TURN_SECRET = "invented-turn-secret"
ICE = IceSettings(turn_urls=["turn:127.0.0.1:3478"], turn_secret=TURN_SECRET)


class Browser:
    def __init__(self, client):
        self.client = client
        self.token = ""

    async def call(self, name, **body):
        headers = {"Authorization": f"Bearer {self.token}"}
        response = await self.client.post(f"/desktop/api/{name}", json=body, headers=headers)
        return await response.json() if response.status in (200, 403) else response.status

    async def open(self, secret):
        reply = await self.call("open", secret=secret)
        self.token = reply.get("token", self.token)
        return reply.get("ended")

    async def ended(self):
        return (await self.call("check"))["ended"]


@pytest.fixture
async def browser(office):
    office.host.replies[api.OpenViewing] = api.Opened(viewing="v1", control=True, total_seconds=600)
    office.host.replies[api.StopViewing] = api.Stopped(count=1)
    app = web.Application()
    office.gateway.attach(app, ICE)
    async with TestClient(TestServer(app, host="127.0.0.1")) as client:
        yield Browser(client)


@pytest.fixture
async def answering(office, monkeypatch):
    """The host takes a viewer's traffic too, and answers it while this event is set."""
    live, obey, gate = (
        (api.NextFrame, api.SendInput, api.RenewLease),
        office.host._obey,
        asyncio.Event(),
    )

    async def held(kind, link, body):
        reply = await obey(kind, link, body)
        if kind in live:
            await gate.wait()
        return reply

    kinds = order_types() | {kind.name: kind for kind in live}
    monkeypatch.setattr("tests.support.scripted_host.order_types", lambda: kinds)
    monkeypatch.setattr(office.host, "_obey", held)
    await office.share()
    gate.set()
    return gate


async def journal(host, order, event):
    await host.write(order, FeatureEvent(**event.model_dump()))


async def secret_in(chat):
    return re.search(r"/desktop/#([\w-]+)", (await chat.sees("/desktop/#")).text)[1]


async def watch(office, browser, sender=ADA, **where):
    await office.chat.say("/desktop", sender, **where)
    assert await browser.open(await secret_in(office.chat)) is None
    order = await office.host.gets(api.OpenViewing)
    began = api.WatchingBegan(viewing="v1", person=order.actor.person, control=True)
    await journal(office.host, order, began)
    await office.chat.sees("is controlling laptop")
    return order


async def bob_watches(office, browser):
    await office.chat.say("/help")
    await office.share(Share(project="shop", person="bob", rights=("prompt",)))
    return await watch(office, browser, BOB)


async def test_a_link_goes_by_direct_message_and_only_its_hash_is_kept(office, chat, browser):
    await chat.say("/Desktop", group="team")
    secret = await secret_in(chat)
    assert [sent.to.chat for sent in chat.showing(secret)] == [ADA.id]
    await office.stored(
        tables.desired_cards, 0, type_coerce(tables.desired_cards.c.card, Text).contains(secret)
    )
    assert secret not in repr(await office.store.run(viewing_table.find))
    assert chat.showing(secret)
    assert await browser.open(secret) is None


async def test_a_link_is_spent_once_and_only_its_pass_is_honoured(office, chat, browser):
    await chat.say("/desktop")
    secret = await secret_in(chat)
    assert await browser.open(secret[::-1]) == "unknown"
    for browser.token in ("", secret):
        for call in ("check", "ice", "connect", "frame", "input"):
            assert await browser.call(call) == {"ended": "unknown"}
    assert await browser.open(secret) is None
    assert await browser.open(secret) == "spent"
    assert await browser.ended() is None
    await office.settled()
    assert not chat.showing(secret)


async def test_a_link_expires_after_two_minutes_and_a_pass_with_its_viewing(office, chat, browser):
    await chat.say("/desktop")
    secret = await secret_in(chat)
    office.ahead = 120
    assert await browser.open(secret) == "expired"
    await chat.sees("The link expired.")
    await watch(office, browser)
    office.ahead += 600 + api.UNUSED_SECONDS
    assert await browser.ended() == "time_limit"


async def test_stop_withdraws_a_link_that_nobody_opened(chat, host, browser):
    await chat.say("/desktop")
    secret = await secret_in(chat)
    await chat.say("！desktop  STOP。")
    await chat.sees("Desktop viewing has ended.")
    assert await browser.open(secret) == "stopped"
    assert host.got(api.StopViewing)


async def test_a_refusal_or_an_absent_workstation_gives_no_link(office, chat, host, browser):
    host.replies[api.OpenViewing] = Receipt(refusal=Problem(code="new", detail="no display"))
    await chat.say("/desktop")
    await chat.sees("no display")
    await office.host_leaves()
    await chat.say("/screenshot")
    await chat.sees("laptop is offline")
    assert await office.store.run(viewing_table.count) == 0


async def test_the_owner_sees_who_watches_and_ends_it(office, chat, host, browser):
    order = await bob_watches(office, browser)
    await office.settled()
    cards = {sent.to.chat: sent for sent in chat.showing("bob is controlling laptop")}
    assert cards.keys() == {ADA.id, BOB.id}
    await chat.press(cards[ADA.id], "End")
    assert (await host.gets(api.StopViewing)).viewing == "v1"
    assert await browser.ended() == "stopped"
    ended = api.WatchingEnded(viewing="v1", person="bob", why="stopped", by="ada", seconds=65)
    await journal(host, order, ended)
    await chat.sees("Ended by ada")
    deeds = [(each.action, each.detail) for each in await office.gateway.audit(0)]
    assert {("watched", "desktop, with control"), ("left", "desktop, stopped by ada")} <= {*deeds}


async def test_a_guests_stop_leaves_the_owners_viewing_alone(office, chat, host, browser):
    await office.share(Share(project="shop", person="bob", rights=("prompt",)))
    await watch(office, browser)
    await chat.say("/desktop stop", BOB)
    await host.gets(api.StopViewing)
    assert await browser.ended() is None


@pytest.mark.parametrize(
    "command", ["/people remove bob", "/people role bob viewer", "/share bob off"]
)
async def test_someone_who_loses_access_is_cut_off(office, chat, host, browser, command):
    await bob_watches(office, browser)
    await chat.say(command)
    if "remove" in command:
        await chat.press(await chat.button("Remove"), "Remove")
    stop = await host.gets(api.StopViewing)
    assert (stop.viewing, stop.actor.person) == ("v1", "ada")
    assert await browser.call("frame") == {"ended": "barred"}


async def test_a_groups_guest_watches_in_private_until_the_share_runs_out(
    office, chat, host, browser
):
    ends = time.time() + 300
    await office.share(Share(project="shop", chat="chat team", rights=("prompt",), until=ends))
    await watch(office, browser, BOB, group="team")
    await office.settled()
    assert {sent.to.chat for sent in chat.showing("bob is controlling")} == {ADA.id, BOB.id}
    assert await browser.ended() is None
    office.ahead = 300
    assert await browser.ended() == "barred"
    assert (await host.gets(api.StopViewing)).viewing == "v1"


@pytest.mark.parametrize("database", ["sqlite"])
async def test_a_link_from_before_a_restore_cannot_be_spent_again(office, chat, browser):
    await chat.say("/desktop")
    secret = await secret_in(chat)
    await make_restored_safe(office.folder / "gateway")
    assert await browser.open(secret) == "unknown"


async def test_a_pass_ends_with_a_viewing_that_never_began(chat, host, browser, answering):
    await chat.say("/desktop")
    await browser.open(await secret_in(chat))
    host.replies[api.NextFrame] = api.Frame(ended="host_stopped")
    assert (await browser.call("frame"))["ended"] == "host_stopped"
    assert await browser.call("ice") == {"ended": "host_stopped"}


async def test_a_viewer_cannot_fill_the_link_with_calls(office, host, browser, answering):
    await watch(office, browser)
    answering.clear()
    waiting = asyncio.gather(*(browser.call("frame") for _ in range(MOST_CALLS)))
    await until("the calls", lambda: len(host.got(api.NextFrame)) == MOST_CALLS)
    assert await browser.call("frame") == 429
    answering.set()
    await waiting
    assert (await browser.call("frame"))["ended"] is None


async def test_input_that_finishes_arriving_after_the_end_is_refused(
    office, chat, host, browser, answering
):
    async def slowly():
        yield b'{"messages": '
        await chat.say("/desktop stop")
        await host.gets(api.StopViewing)
        yield b'[{"type": "text", "text": "late"}]}'

    await watch(office, browser)
    headers = {"Authorization": f"Bearer {browser.token}"}
    # The gateway has the headers by the time that it asks for the rest.
    sending = browser.client.post(
        "/desktop/api/input", data=slowly(), headers=headers, expect100=True
    )
    assert await (await sending).json() == {"ended": "stopped"}
    assert not host.got(api.SendInput)


async def test_a_revoked_workstation_is_cut_off(office, chat, browser):
    await watch(office, browser)
    await office.store.run(tables.hosts.change, standing="revoked")
    assert await browser.ended() == "revoked"
    await chat.sees("The workstation was revoked")


async def test_turn_credentials_are_made_afresh_and_last_two_minutes(office, browser):
    await watch(office, browser)
    for office.ahead in (0, 500):
        [server] = (await browser.call("ice"))["servers"]
        expiry = int(server["username"].partition(":")[0])
        assert expiry - office.ahead == pytest.approx(time.time() + 120, abs=30)
        signature = hmac.digest(TURN_SECRET.encode(), server["username"].encode(), "sha1")
        assert base64.b64decode(server["credential"]) == signature


async def test_bad_messages_are_refused_and_an_outage_ends_nothing(office, browser):
    await watch(office, browser)
    assert await browser.call("input", messages=[{"type": "move", "x": 2, "y": 0}]) == 400
    assert await browser.call("connect", sdp="x" * 200_000) == 400
    await office.host_leaves()
    assert await browser.call("frame") == 503
    assert await browser.ended() is None


async def test_the_viewer_is_confined_to_its_own_files(browser):
    for path, status in (("", 200), ("main.js", 200), ("api/words", 200), ("..%2Fapi.py", 404)):
        response = await browser.client.get(f"/desktop/{path}")
        assert response.status == status
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]


async def test_hands_are_answered_by_typing_where_there_are_no_buttons(office, host):
    await office.restart(chat := MemoryChannel(buttons=False))
    await chat.say("/desktop done")
    await chat.sees("No agent here is waiting")
    prompt = await office.running()
    await journal(host, prompt, api.HandsAsked(request="h1", task="Log in, please.", seconds=600))
    assert "/desktop done" in (await chat.sees("Log in, please.")).text
    await chat.say("/desktop decline")
    answer = await host.gets(api.SayDone)
    assert (answer.request, answer.done, answer.session) == ("h1", False, prompt.session)
    await journal(host, prompt, api.HandsSettled(request="h1", settlement="declined", by="ada"))
    await chat.sees("Declined by ada")


@pytest.mark.parametrize(
    ("address", "warnings"),
    [
        ("http://127.0.0.1:8740", ["gateway's own machine"]),
        ("http://[::1]:8740", ["gateway's own machine"]),
        ("https://localhost", ["gateway's own machine"]),
        ("http://192.168.1.4", ["not HTTPS"]),
        ("https://bot.example.com", []),
    ],
)
def test_a_link_warns_of_an_address_that_falls_short(address, warnings):
    text = card_text(views.link(Words(), "laptop", f"{address}/desktop/#s", control=True))
    assert re.findall("gateway's own machine|not HTTPS", text) == warnings


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"stun_urls": "turn.example.com"}, "stun:turn.example.com:3478"),
        ({"turn_urls": ["turn://example.com"], "turn_secret": "s"}, "turn:turn.example.com:3478"),
        ({"turn_urls": [" TURNS:example.com:443?transport=tcp"]}, "both turn_urls and turn_secret"),
    ],
)
def test_mistaken_ice_settings_say_what_to_write(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        IceSettings(**settings)


async def test_end_reaches_a_workstation_that_was_long_away(office, chat, host, browser):
    await watch(office, browser)
    await office.host_leaves()
    await chat.say("/desktop stop")
    await office.stored(tables.outbox, 1)
    office.ahead = 16 * 60
    host.connect()
    await office.stored(tables.outbox, 0)
    assert host.got(api.StopViewing)


async def test_a_lease_is_renewed_only_while_its_viewer_is_welcome(
    office, chat, host, browser, answering, monkeypatch
):
    monkeypatch.setattr("gateway.features.desktop.leases.RENEW_SECONDS", 0.01)
    assert (await watch(office, browser)).lease_seconds == 5
    await browser.call("frame")
    await until("renewals", lambda: len(host.got(api.RenewLease)) > 2)
    assert "Leases._renew" in repr(asyncio.all_tasks())
    await chat.say("/desktop stop")
    await until("their end", lambda: "Leases._renew" not in repr(asyncio.all_tasks()))


async def guest_asks_for_hands(office):
    await office.share(Share(project="shop", person="bob", rights=("prompt",)))
    prompt = await office.running(sender=BOB)
    asked = api.HandsAsked(request="h1", task="Log in, please.", seconds=600, by_owner=True)
    await journal(office.host, prompt, asked)
    await office.chat.sees("Log in, please.")
    await office.settled()
    return prompt


async def test_a_guests_request_for_hands_goes_to_the_owner(office, chat, host):
    await chat.say("/help")
    prompt = await guest_asks_for_hands(office)
    cards = {sent.to.chat: sent for sent in chat.showing("Log in, please.")}
    labels = {to: [b.label for row in sent.card.buttons for b in row] for to, sent in cards.items()}
    assert labels == {BOB.id: ["Decline"], ADA.id: ["Open the desktop", "Done", "Decline"]}
    assert "A phone cannot open this desktop" in cards[ADA.id].text
    await chat.say("/desktop done")
    answer = await host.gets(api.SayDone)
    assert (answer.actor.person, answer.done, answer.session) == ("ada", True, prompt.session)
    await journal(host, prompt, api.HandsSettled(request="h1", settlement="done", by="ada"))
    await until("both cards", lambda: len(chat.showing("Done by ada")) == 2)
    assert not any(sent.card.buttons for sent in chat.showing("Log in, please."))


async def test_an_agent_does_not_wait_for_an_owner_who_cannot_be_reached(office, host):
    await office.store.run(tables.people.change, tables.people.c.id == "ada", home=None)
    await guest_asks_for_hands(office)
    answer = await host.gets(api.SayDone)
    assert (answer.done, answer.unreachable) == (False, True)


async def test_end_shows_at_once_while_the_workstation_is_away(office, chat, browser):
    await watch(office, browser)
    await office.host_leaves()
    await chat.press(await chat.sees("is controlling laptop"), "End")
    assert not (await chat.sees("Ended by ada")).card.buttons


async def test_an_end_that_the_link_cut_short_shows_when_that_is_noticed(office, chat, browser):
    await watch(office, browser)
    await chat.press(await chat.sees("is controlling laptop"), "End")
    await office.host.gets(api.StopViewing)
    await office.host_leaves()
    assert not (await chat.sees("ada was on the desktop")).card.buttons
