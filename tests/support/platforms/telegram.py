"""A strict stand-in for Telegram's Bot API, and the people who write through it."""

import asyncio
import itertools
import json
import math
import re
import time
from collections import defaultdict

from aiohttp import web

from channels.backoff import Backoff
from channels.protocol import Address
from channels.telegram.channel import TelegramChannel, Timing
from channels.telegram.render import render
from channels.telegram.settings import TelegramSettings
from tests.support.platforms.base import File, Platform, Said, Shown, features
from tests.support.platforms.telegram_rules import (
    RefusalError,
    detected,
    read_keyboard,
    read_text,
    require,
)
from tests.support.waiting import until

BOT = {"id": 4242, "is_bot": True, "first_name": "Orcalink", "username": "orca_bot"}
MB = 1024 * 1024
JITTER = 0.8  # a window's share that counts: requests do not arrive as evenly as they were sent


def person(user, language="en"):
    return {
        "id": int(user),
        "is_bot": False,
        "first_name": f"User {user}",
        "language_code": language,
    }


def placed(address):
    """The fields of a message that say where it is."""
    kind = "supergroup" if address.chat.startswith("-") else "private"
    fields = {"chat": {"id": int(address.chat), "type": kind}, "date": int(time.time())}
    if address.thread:
        fields |= {"message_thread_id": int(address.thread), "is_topic_message": True}
    return fields


class Telegram(Platform):
    kind = "telegram"
    user, other_user, group, thread = "1001", "1002", "-1005001", "77"
    token = "4242:invented-TOKEN_for_tests"
    lacks = features("dialogs, follows_threads, history, recalls, transcripts, idempotent sends")

    def __init__(self, time_scale=1.0):
        super().__init__(time_scale)
        self.webhook = ""
        self.reactions_allowed = True
        self.blocked_by = set()  # user ids
        self.deleted_threads = set()
        self.languages = {}  # by user id; English otherwise
        self.menus = {}  # by language code; "" is the default
        self.calls = []  # (method in lower case, parameters)
        self.unanswered = set()  # presses whose button still spins
        self.update_ids = itertools.count(5000)
        self._ids = itertools.count(100)
        self._updates, self._latest = [], None
        self._allowed = ["channel_post"]  # as an earlier program might have left it
        self._poll = self._deaf_poll = None
        self._messages, self._files, self._migrated, self._markup = {}, {}, {}, {}
        self._sends = defaultdict(list)
        self._wait_asked, self._wait_ends = 0, {}

    def settings(self):
        return {"token": self.token, "api_base": self.url}

    def read(self, page):
        return read_text(render(page))

    def channel(self, folder):
        timing = Timing(poll=1, call=2, backoff=Backoff(0.02, 0.1))
        return TelegramChannel(TelegramSettings(**self.settings()), timing)

    # The people's side.

    async def say(
        self,
        text="",
        *,
        user=None,
        group=None,
        thread="",
        files=(),
        reply_to=None,
        mention=True,
        **fields,
    ):
        """Further `fields` go into the message as they are. Several files make an album."""
        user = user or self.user
        address = Address(group or user, thread)
        if group and mention:
            name = f"@{BOT['username']}"
            text = re.sub(r"^/\w+", rf"\g<0>{name}", text) if text[:1] == "/" else f"{name} {text}"
        common = placed(address) | {"from": self._person(user)}
        if reply_to:
            common["reply_to_message"] = self._messages[reply_to.id]
            common.setdefault("message_thread_id", int(reply_to.id))
        elif thread:
            topic = {"forum_topic_created": {"name": "Topic", "icon_color": 0}, "from": BOT}
            common["reply_to_message"] = placed(address) | topic | {"message_id": int(thread)}
        if len(files) > 1:
            common["media_group_id"] = str(next(self._ids))
        parts = [self._attach(file) for file in files] or [{}]
        parts[0] |= self._worded(text, bool(files))
        ids = [str(next(self._ids)) for _ in parts]
        for id_, part in zip(ids, parts, strict=True):
            self._messages[id_] = {"message_id": int(id_)} | common | part | fields
            self.push(message=self._messages[id_])
        return Said(ids[0], address)

    async def say_raw(self, payload):
        return await self.say(**payload)

    async def edit(self, said, text):
        message = self._messages[said.id]
        changes = self._worded(text, "text" not in message) | {"edit_date": int(time.time())}
        self.push(edited_message=message | changes)

    async def press(self, shown, data, *, user=None):
        query = {"id": str(next(self._ids)), "chat_instance": "1", "data": data}
        self.unanswered.add(query["id"])
        query |= {"from": self._person(user or self.user), "message": self._messages[shown.id]}
        self.push(callback_query=query)

    async def migrate(self, group, to):
        self._migrated[group] = to
        notice = {"message_id": next(self._ids), "migrate_to_chat_id": int(to)}
        self.push(message=placed(Address(group)) | notice | {"from": self._person(self.user)})

    def push(self, **update):
        """Queue any update, however odd."""
        self._latest = {"update_id": next(self.update_ids), **update}
        self._updates.append(self._latest)

    async def redeliver(self):
        await until("the update to be confirmed", lambda: self._latest not in self._updates)
        self._updates.append(self._latest)

    def unacknowledged(self):
        return len(self._updates)

    def throttle(self, seconds):
        self._wait_asked = seconds

    async def deafen(self):
        self._deaf_poll = await until("a waiting poll", lambda: self._poll)

    def _person(self, user):
        return person(user, self.languages.get(user, "en"))

    def _worded(self, text, caption):
        names = ("caption", "caption_entities") if caption else ("text", "entities")
        return dict(zip(names, (text, detected(text)), strict=True)) if text else {}

    def _attach(self, file):
        ref = f"file{next(self._ids)}"
        self._files[ref] = file.data
        known = {"file_id": ref, "file_unique_id": ref, "file_size": len(file.data)}
        if file.voice:
            return {"voice": known | {"duration": 1, "mime_type": file.media_type}}
        if file.media_type.startswith("image/"):
            thumbnail = {"file_id": "thumbnail", "file_unique_id": "t", "width": 90, "height": 60}
            return {"photo": [thumbnail, known | {"width": 1280, "height": 853}]}
        return {"document": known | {"file_name": file.name, "mime_type": file.media_type}}

    # The bot's side.

    def application(self):
        app = web.Application(client_max_size=51 * MB)
        app.router.add_post("/bot{token}/{method}", self._serve)
        app.router.add_get("/file/bot{token}/documents/{ref}", self._serve_file)
        return app

    async def _serve(self, request):
        method, asked = request.match_info["method"].lower(), dict(await request.post())
        self.calls.append((method, asked))
        try:
            require(not self.down, "Bad Gateway", code=502, mistake=False)
            require(request.match_info["token"] == self.token, "Unauthorized", code=401)
            require(hasattr(self, f"_on_{method}"), "Not Found", code=404)
            result = await getattr(self, f"_on_{method}")(asked)
        except RefusalError as refusal:
            if refusal.mistake:
                self.refusals.append(f"{method}: {refusal}")
            body = {"ok": False, "error_code": refusal.code, "description": str(refusal)}
            body |= {"parameters": refusal.parameters} if refusal.parameters else {}
            return web.json_response(body, status=refusal.code)
        return web.json_response({"ok": True, "result": result})

    async def _serve_file(self, request):
        if self.down or request.match_info["token"] != self.token:
            raise web.HTTPBadGateway if self.down else web.HTTPNotFound
        return web.Response(body=self._files[request.match_info["ref"]])

    async def _on_getme(self, _):
        return BOT

    async def _on_deletewebhook(self, asked):
        self.webhook = ""
        if asked.get("drop_pending_updates") == "true":
            self._updates.clear()
        return True

    async def _on_getupdates(self, asked):
        hooked = "Conflict: can't use getUpdates method while webhook is active"
        require(not self.webhook, hooked, code=409, mistake=False)
        self._allowed = json.loads(asked.get("allowed_updates", "null")) or self._allowed
        offset = int(asked.get("offset", 0))
        self._updates = [update for update in self._updates if update["update_id"] >= offset]
        self._poll = poll = object()
        deadline = time.monotonic() + int(asked.get("timeout", 0))
        try:
            while True:
                if self._deaf_poll is poll:
                    await asyncio.Future()
                require(not self.down, "Bad Gateway", code=502, mistake=False)
                rival = "Conflict: terminated by other getUpdates request"
                require(self._poll is poll, rival, code=409, mistake=False)
                self._updates = [u for u in self._updates if u.keys() & set(self._allowed)]
                if self._updates or time.monotonic() >= deadline:
                    return self._updates[:100]
                await asyncio.sleep(0.005)
        finally:
            if self._poll is poll:
                self._poll = None

    async def _on_setmycommands(self, asked):
        menu = {entry["command"]: entry["description"] for entry in json.loads(asked["commands"])}
        require(len(menu) <= 100, "BOT_COMMANDS_TOO_MUCH")
        for command, description in menu.items():
            require(re.fullmatch("[a-z0-9_]{1,32}", command), "BOT_COMMAND_INVALID")
            require(1 <= len(description) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
        self.menus[asked.get("language_code", "")] = menu
        return True

    async def _on_answercallbackquery(self, asked):
        require(asked["callback_query_id"] in self.unanswered, "query is too old", mistake=False)
        self.unanswered.remove(asked["callback_query_id"])
        return True

    async def _on_setmessagereaction(self, asked):
        require(self.reactions_allowed, "REACTION_INVALID", mistake=False)
        require(asked["message_id"] in self._messages, "message to react not found")
        self.receipts.append(self._address(asked))
        return True

    async def _on_sendchataction(self, asked):
        self.receipts.append(self._address(asked))
        return True

    async def _on_getfile(self, asked):
        ref = asked["file_id"]
        require(ref in self._files, "invalid file_id")
        require(len(self._files[ref]) <= 20 * MB, "file is too big", mistake=False)
        return {"file_id": ref, "file_unique_id": ref, "file_path": f"documents/{ref}"}

    async def _on_sendmessage(self, asked):
        shown = Shown(str(next(self._ids)), self._spend(asked))
        shown.silent = asked.get("disable_notification") == "true"
        message = self._write(shown, asked)
        self.shown.append(shown)
        return message

    async def _on_editmessagetext(self, asked):
        shown = self._find(asked, "edit")
        same = self._markup[shown.id] == (asked["text"], asked.get("reply_markup"))
        require(not same, "message is not modified", mistake=False)
        before = shown.text
        message = self._write(shown, asked)
        shown.earlier.append(before)
        return message

    async def _on_deletemessage(self, asked):
        self.shown.remove(self._find(asked, "delete"))
        return True

    async def _on_senddocument(self, asked):
        return self._upload(asked, "document", 50 * MB)

    async def _on_sendphoto(self, asked):
        return self._upload(asked, "photo", 10 * MB)

    def _upload(self, asked, field, limit):
        address, part = self._spend(asked), asked[field]
        with part.file:
            data = part.file.read()
        require(data, "file must be non-empty")
        require(len(data) <= limit, "Request Entity Too Large", code=413)
        picture = data.startswith((b"\x89PNG", b"\xff\xd8", b"RIFF"))
        require(picture or field == "document", "IMAGE_PROCESS_FAILED", mistake=False)
        file = File(part.filename, data, part.content_type)
        self.shown.append(Shown(str(next(self._ids)), address, files=[file]))
        return self._record(self.shown[-1], self._attach(file))

    def _write(self, shown, asked):
        text, links, live = read_text(asked.get("text", ""), asked.get("parse_mode"))
        buttons = read_keyboard(asked.get("reply_markup"))
        require(not self.rejects(text), "can't parse entities", mistake=False)
        shown.text, shown.links, shown.live, shown.buttons = text, links, live, buttons
        self._markup[shown.id] = (asked["text"], asked.get("reply_markup"))
        return self._record(shown, {"text": text})

    def _record(self, shown, content):
        fields = {"message_id": int(shown.id), "from": BOT}
        self._messages[shown.id] = placed(shown.address) | fields | content
        return self._messages[shown.id]

    def _find(self, asked, verb):
        wanted = (self._spend(asked).chat, asked["message_id"])
        found = [shown for shown in self.shown if (shown.address.chat, shown.id) == wanted]
        require(found, f"message to {verb} not found", mistake=False)
        return found[0]

    def _address(self, asked):
        chat, thread = asked["chat_id"], asked.get("message_thread_id", "")
        require(re.fullmatch(r"-?\d+", chat), "chat not found")
        blocked = "Forbidden: bot was blocked by the user"
        require(chat not in self.blocked_by, blocked, code=403, mistake=False)
        if to := self._migrated.get(chat):
            raise RefusalError("group chat was upgraded", mistake=False, migrate_to_chat_id=int(to))
        require(thread != "1", "message thread not found")  # the General topic
        require(thread not in self.deleted_threads, "message thread not found", mistake=False)
        return Address(chat, thread)

    def _spend(self, asked):
        """Count a send, edit or deletion against the rate limits."""
        address, now = self._address(asked), time.monotonic()
        chat = address.chat
        if wait := self._wait_asked:
            self._wait_asked, self._wait_ends[chat] = 0, now + wait * self.time_scale
            raise _too_many(wait, mistake=False)
        if (left := self._wait_ends.get(chat, 0) - now) > 0:
            raise _too_many(left)
        limits = [(chat, 3, 3), ("", 30, 1)] + [(chat, 20, 60)] * chat.startswith("-")
        for key, count, seconds in limits:
            sends, window = self._sends[key], seconds * self.time_scale * JITTER
            if len(sends) >= count and now - sends[-count] < window:
                raise _too_many(sends[-count] + window - now)
        self._sends[chat].append(now)
        self._sends[""].append(now)
        return address


def _too_many(seconds, mistake=True):
    wait = math.ceil(seconds)
    said = f"Too Many Requests: retry after {wait}"
    return RefusalError(said, 429, mistake=mistake, retry_after=wait)
