"""The web chat is its own platform, so this stands in only for its page."""

import asyncio
import sqlite3
import uuid
from contextlib import closing, suppress

import aiohttp
from pydantic import TypeAdapter

from cards.text import card_text
from channels.protocol import Address, Surroundings
from channels.web import KIND
from channels.web.wire import Entry
from tests.support.platforms.base import File, Platform, Said, Shown, features
from tests.support.waiting import free_port

ENTRY = TypeAdapter(Entry)


class Web(Platform):
    kind = "web"
    user, other_user = "ada", "bob"
    # No server stands between the channel and the person, to fail or to turn content down.
    lacks = features(
        "servers, throttling, deafness, outages, rejections, "
        "groups, threads, follows_threads, history, transcripts"
    )

    async def start(self):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.announced = []
        self.http = aiohttp.ClientSession(self.url)
        self._tokens, self._retries = {}, []
        return self

    async def stop(self):
        for retry in self._retries:
            retry.cancel()
        await asyncio.gather(*self._retries, return_exceptions=True)
        await self.http.close()

    def settings(self):
        return {"listen": self.url.removeprefix("http://")}

    def channel(self, folder, users=(user, other_user), **settings):
        self._store = folder / "chat.sqlite"
        surroundings = Surroundings("web", folder, users, self.announced.append)
        return KIND.create(KIND.settings(**self.settings(), **settings), surroundings)

    def link(self, user=user):
        return [line for line in self.announced if f" for {user} " in line][-1].split()[-1]

    async def credentials(self, user=user):
        if user not in self._tokens:
            secret = self.link(user).partition("#login=")[2]
            async with self.http.post("/api/login", json={"secret": secret}) as response:
                self._tokens[user] = (await response.json())["token"]
        return {"Authorization": f"Bearer {self._tokens[user]}"}

    async def call(self, method, path, user=user, **options):
        headers = await self.credentials(user)
        async with self.http.request(method, path, headers=headers, **options) as response:
            await response.read()
        return response

    async def say(self, text="", *, user=None, thread="", files=(), reply_to=None):
        user, attached = user or self.user, []
        for file in files:
            ref = uuid.uuid4().hex
            await self.call("PUT", f"/api/files/{ref}", user, data=file.data)
            kind = {"media_type": file.media_type, "voice": file.voice}
            attached.append({"id": ref, "name": file.name, "size": len(file.data), **kind})
        fields = {"text": text, "files": attached, "reply_to": reply_to.id if reply_to else ""}
        return Said(await self._act(user, "say", thread=thread, **fields), Address(user, thread))

    async def press(self, shown, data, *, user=None, text=""):
        fields = {"thread": shown.address.thread, "button": data, "text": text}
        await self._act(user or self.user, "press", **fields)

    async def tap_and_type(self, shown, label, text):
        await self.press(shown, shown.buttons[label], text=text)

    async def recall(self, said):
        await self._act(said.address.chat, "recall", message=said.id)

    async def edit(self, said, text):
        await self._act(said.address.chat, "edit", message=said.id, text=text)

    async def redeliver(self):
        await self._post(*self._latest)

    def unacknowledged(self):
        return sum(not retry.done() for retry in self._retries)

    async def _act(self, user, act, **fields):
        self._latest = user, {"act": act, "id": uuid.uuid4().hex, **fields}
        if not await self._post(*self._latest):
            self._retries.append(asyncio.create_task(self._retry(*self._latest)))
        return self._latest[1]["id"]

    async def _retry(self, user, act):
        while not await self._post(user, act):
            await asyncio.sleep(0.1)

    async def _post(self, user, act):
        with suppress(aiohttp.ClientError):
            return (await self.call("POST", "/api/acts", user, json=act)).ok
        return False

    # What a platform would show is what its store holds; the page's own tests cover the rest.
    def _entries(self):
        with closing(sqlite3.connect(self._store)) as store:
            rows = store.execute(
                "SELECT user, content, data FROM entries LEFT JOIN files USING (user, id)"
                " ORDER BY entries.position"
            ).fetchall()
        return [(user, ENTRY.validate_json(content), data) for user, content, data in rows]

    def _shown(self):
        return [_seen(*row) for row in self._entries() if row[1].from_bot and not row[1].removed]

    def _receipts(self):
        return [Address(user, entry.thread) for user, entry, _ in self._entries() if entry.received]

    shown = property(_shown, lambda self, initial: None)
    receipts = property(_receipts, lambda self, initial: None)


def _seen(user, entry, data):
    shown = Shown(entry.id, Address(user, entry.thread))
    shown.files = [File(file.name, data, file.media_type) for file in entry.files]
    if entry.card:
        shown.text = card_text(entry.card)
        shown.buttons = {button.label: button.id for row in entry.card.buttons for button in row}
    return shown
