"""Who gets in, and what is refused, over real HTTP."""

import asyncio
import io
import socket

import pytest
from pydantic import ValidationError

from cards.card import Card
from channels.protocol import Address, Upload
from channels.web.api import LOGINS_PER_MINUTE
from channels.web.feed import SIGNED_OUT
from channels.web.settings import WebSettings
from tests.support.inlet import RecordingInlet, running

SAY = {"act": "say", "id": "m1", "text": "hello"}


async def status(platform, method, path, **options):
    async with platform.http.request(method, path, **options) as response:
        return response.status


async def first_frame(platform, credentials):
    async with platform.http.ws_connect("/api/feed") as feed:
        await feed.send_json({"token": credentials["Authorization"].removeprefix("Bearer ")})
        return await feed.receive()


async def test_a_link_works_once_and_no_secret_is_stored(platform, inlet, tmp_path):
    secret = platform.link().partition("#login=")[2]
    token = (await platform.credentials())["Authorization"].split()[1]
    for spent in (secret, token):
        assert await status(platform, "POST", "/api/login", json={"secret": spent}) == 401
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert secret.encode() not in stored
    assert token.encode() not in stored


async def test_nothing_is_served_without_a_login(platform, inlet):
    link = {"Authorization": f"Bearer {platform.link().partition('#login=')[2]}"}
    calls = ["POST acts", "POST seen", "POST links", "PUT files/a", "GET files/a"]
    for method, path in map(str.split, calls):
        assert await status(platform, method, f"/api/{path}", json=SAY, headers=link) == 401
    assert (await first_frame(platform, link)).data == SIGNED_OUT
    assert inlet.events == []


async def test_a_login_outlives_a_restart_but_not_its_account(platform, tmp_path):
    for users, expected in ((["ada"], 204), (["ada"], 204), (["bob"], 401)):
        inlet = RecordingInlet()
        async with running(platform.channel(tmp_path, users), inlet):
            await inlet.healthy()
            assert (await platform.call("POST", "/api/acts", json=SAY)).status == expected


async def test_signing_out_ends_the_login(platform, inlet):
    await platform.call("DELETE", "/api/login")
    assert (await platform.call("POST", "/api/acts", json=SAY)).status == 401


async def test_guessing_is_throttled(platform, inlet):
    guess = {"json": {"secret": "guess"}}
    seen = [await status(platform, "POST", "/api/login", **guess) for _ in range(21)]
    assert seen == [401] * LOGINS_PER_MINUTE + [429]


async def test_other_names_and_other_pages_are_refused(platform, inlet):
    assert await status(platform, "GET", "/", headers={"Host": "rebound.example"}) == 421
    for origin in ("http://127.0.0.1:3000", "null"):
        headers = {"Origin": origin, **await platform.credentials()}
        assert await status(platform, "POST", "/api/acts", json=SAY, headers=headers) == 403
        assert await status(platform, "GET", "/api/feed", headers=headers) == 403


async def test_a_public_url_is_announced_and_admitted(platform, tmp_path):
    inlet = RecordingInlet()
    async with running(platform.channel(tmp_path, public_url="https://Chat.example/orca"), inlet):
        await inlet.healthy()
        assert platform.link().startswith("https://chat.example/orca/#login=")
        headers = {"Host": "chat.example", "Origin": "https://chat.example"}
        assert await status(platform, "GET", "/", headers=headers) == 200


async def test_a_user_reaches_only_their_own_chats(platform, channel, inlet):
    said = await platform.say("private")
    file = await channel.send_file(said.address, Upload("a.txt", "text/plain", b"private"), "key")
    assert (await first_frame(platform, await platform.credentials("bob"))).json()["entries"] == []
    assert (await platform.call("GET", f"/api/files/{file}", "bob")).status == 404
    recall = {"act": "recall", "id": "r", "message": said.id}
    assert (await platform.call("POST", "/api/acts", "bob", json=recall)).status == 400
    await platform.say("what?", user="bob", reply_to=said)
    assert inlet.events[-1].quoted == ()


async def test_a_file_is_never_served_as_a_page(platform, channel, inlet):
    file = await channel.send_file(Address("ada"), Upload("a.html", "text/html", b"<p>"), "key")
    headers = (await platform.call("GET", f"/api/files/{file}")).headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]


async def test_bad_and_oversized_bodies_are_refused(platform, inlet):
    missing = {"id": "f", "name": "a", "media_type": "", "size": 1}
    for bad in ({"id": "../x"}, {"text": " "}, {"text": "x" * 100_001}, {"files": [missing]}):
        assert (await platform.call("POST", "/api/acts", json=SAY | bad)).status == 400
    assert (await platform.call("POST", "/api/acts", data=b"[" * 9999)).status == 400
    for size, expected in ((20_000_000, 204), (20_000_001, 413)):
        upload = {"data": io.BytesIO(bytes(size)), "chunked": True}
        assert (await platform.call("PUT", "/api/files/a", **upload)).status == expected
    assert inlet.events == []


async def test_a_port_in_use_is_reported_and_taken_once_free(platform, channel):
    inlet = RecordingInlet()
    holder = socket.create_server(("127.0.0.1", int(platform.url.rpartition(":")[2])))
    async with running(channel, inlet):
        with holder:
            await inlet.troubled("`listen` under [channels.web]")
            assert platform.announced == []
        await inlet.healthy()
        assert await status(platform, "GET", "/") == 200


async def test_repeated_sends_show_once_and_broken_text_is_mended(platform, channel, inlet):
    sends = [channel.send(Address("ada"), Card("half \ud83d"), "key") for _ in range(3)]
    assert len(set(await asyncio.gather(*sends))) == 1
    assert [shown.text for shown in platform.shown] == ["half \ufffd"]


@pytest.mark.parametrize(
    "wrong", [{"listen": "8741"}, {"listen": "a:b"}, {"public_url": "chat.example"}, {"port": 1}]
)
def test_wrong_settings_name_their_key(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        WebSettings(**wrong)
