"""Feishu's open platform: the REST API and the long connection, with their limits."""

import asyncio
import itertools
import json
import re
import time
from collections import defaultdict

from aiohttp import web

from channels.backoff import Backoff
from channels.feishu.channel import FeishuChannel
from channels.feishu.render import render
from channels.feishu.settings import FeishuSettings, Timing
from channels.protocol import Address
from tests.support.platforms.base import File, Platform, Said, Shown, features
from tests.support.platforms.feishu_cardkit import Entity
from tests.support.platforms.feishu_console import Console
from tests.support.platforms.feishu_rules import RefusalError, read_card, require
from tests.support.platforms.feishu_socket import LongConnection

APP_ID, SECRET, BOT, TICKET = "cli_a1b2", "invented-secret", "ou_bot", "invented-ticket"
# Refusals that a faultless bot meets too.
BLAMELESS = (
    *(230011, 230020, 230022, 230028, 200810, 300309, 234006),
    *(99991403, 99991663, 99991672, 10014, 1000040345),
)
OLD_CLIENT = {"elements": [[{"tag": "text", "text": "请升级至最新版本客户端，以查看内容"}]]}


class Feishu(Platform):
    kind = "feishu"
    call_seconds = 15
    user, other_user, group, thread = "ou_1001", "ou_1002", "oc_team", "om_topic"
    lacks = features("deletes, message edits, transcripts")
    EMAIL, PHONE = r"[\w.+-]+@[\w-]+\.\w+", r"\b1[3-9]\d{9}\b"

    def __init__(self, time_scale=1.0):
        super().__init__(time_scale)
        self.secret = SECRET
        self.tokens = set()
        self.withheld = set()  # scopes
        self.audits = []  # the patterns that the organisation's content audit refuses
        self.audited = 0  # how often it has
        self.quota_spent = False
        self.console = Console(self, APP_ID)
        self.lookup_seconds = 0  # how long reading a message takes
        self.faults = []  # refusals with which to answer the next sends and edits
        self.lost_answers = 0  # sends that take effect, but answer as if in an outage
        self.messages, self.entities, self.files, self.readings = {}, {}, {}, {}
        self.connection = LongConnection(self.refusals)
        self.connection.is_down = lambda: self.down
        self._numbers = itertools.count(1)
        self._uuids, self._calls = {}, defaultdict(list)
        self._keep(self.thread, self.other_user, self.group, "text", {"text": "the build is red"})
        self.messages[self.thread]["thread_id"] = "omt_topic"

    async def start(self):
        await self.connection.start()
        return await super().start()

    async def stop(self):
        await self.connection.stop()
        await super().stop()

    def settings(self):
        return {"app_id": APP_ID, "app_secret": SECRET, "api_base": self.url}

    def read(self, page):
        reading = read_card(render(page))
        return reading.text, reading.links, [*reading.live, *reading.buttons]

    def channel(self, folder, **timing):
        timing = {"call": self.call_seconds, "heartbeat": 2, "backoff": Backoff(0.02, 0.1)} | timing
        return FeishuChannel(FeishuSettings(**self.settings()), folder, Timing(**timing))

    # A person's side.

    async def say(
        self, text="", *, user=None, group=None, thread="", files=(), reply_to=None, mention=True
    ):
        mentions = {"@_user_1": (BOT, "Orcalink")} if group and mention else {}
        text = " ".join([*mentions, text])
        where = {"user": user, "group": group, "thread": thread, "reply_to": reply_to}
        pictures = [self._offer(f) for f in files if f.media_type.startswith("image/")]
        for file in (f for f in files if not f.media_type.startswith("image/")):
            name = {"duration": 900} if file.voice else {"file_name": file.name}
            content = {"file_key": self._offer(file), **name}
            said = await self.write("audio" if file.voice else "file", content, **where)
        if len(pictures) == 1 and not text:
            return await self.write("image", {"image_key": pictures[0]}, **where)
        if pictures:
            lines = [[{"tag": "text", "text": text, "style": []}]]
            lines += [[{"tag": "img", "image_key": key}] for key in pictures]
            return await self.write("post", {"title": "", "content": lines}, mentions, **where)
        if text or not files:
            said = await self.write("text", {"text": text}, mentions, **where)
        return said

    async def say_raw(self, payload):
        return await self.write(*payload)

    async def write(
        self, kind, content, mentions=None, *, user=None, group=None, thread="", reply_to=None
    ):
        """Send a message of any type. `mentions` maps placeholders to an id and a name."""
        user, number, mentions = user or self.user, f"om_{next(self._numbers)}", mentions or {}
        kept = self._keep(number, user, group or f"oc_{user}", kind, content, thread)
        kept["mentions"] = [{"key": k, "id": i, "name": n} for k, (i, n) in mentions.items()]
        if reply_to and not thread:
            kept |= {"root_id": reply_to.id, "parent_id": reply_to.id}
        same = ("message_id", "chat_id", "create_time", "thread_id", "root_id", "parent_id")
        message = {key: kept[key] for key in same if key in kept}
        message |= {"chat_type": "group" if group else "p2p", "message_type": kind}
        message["content"] = kept["body"]["content"]
        if mentions:
            message["mentions"] = [m | {"id": {"open_id": m["id"]}} for m in kept["mentions"]]
        sender = {"sender_id": {"open_id": user}, "sender_type": "user"}
        await self.emit("im.message.receive_v1", {"sender": sender, "message": message})
        return Said(number, Address(kept["chat_id"], thread or (number if group else "")))

    async def recall(self, said):
        self.messages[said.id]["deleted"] = True
        event = {"message_id": said.id, "chat_id": said.address.chat}
        await self.emit("im.message.recalled_v1", event)

    async def press(self, shown, data, *, user=None, text=""):
        action = {"tag": "button", "value": {"id": data}}
        if form := self.readings[shown.id].forms.get(data):  # some clients send it with no value
            field, button = form
            action = {"tag": "button", "name": button, "form_value": {field: text}}
        context = {"open_message_id": shown.id, "open_chat_id": shown.address.chat}
        event = {"operator": {"open_id": user or self.user}, "action": action, "context": context}
        return await self.emit("card.action.trigger", event, repeats=False)

    async def tap_and_type(self, shown, label, text):
        await self.press(shown, shown.buttons[label], text=text)

    async def emit(self, kind, event, repeats=True):
        self._latest = kind, event
        header = {"event_id": f"e{next(self._numbers)}", "event_type": kind, "app_id": APP_ID}
        payload = json.dumps({"schema": "2.0", "header": header, "event": event})
        return await self.connection.deliver(payload.encode(), repeats)

    async def redeliver(self):
        await self.emit(*self._latest)

    def unacknowledged(self):
        return len(self.connection.pending())

    def throttle(self, seconds):
        self.faults.append(RefusalError(99991400, str(seconds), 429))

    async def deafen(self, proxied=False):
        self.connection.deafen(proxied)

    def _offer(self, file):
        key = f"{'img' if file.media_type.startswith('image/') else 'file'}_{next(self._numbers)}"
        self.files[key] = file
        return key

    def _keep(self, number, author, chat, kind, content, thread=""):
        kept = {"message_id": number, "chat_id": chat, "msg_type": kind, "deleted": False}
        kept["create_time"] = str(int(time.time() * 1000))
        kept["sender"] = {"id": author, "sender_name": f"Name of {author}"}
        kept["body"] = {"content": json.dumps(content)}
        if thread:
            topic = self.messages[thread].setdefault("thread_id", f"omt_{thread}")
            kept |= {"thread_id": topic, "root_id": thread, "parent_id": thread}
        self.messages[number] = kept
        return kept

    # The servers.

    def application(self):
        app = web.Application(client_max_size=40_000_000, middlewares=[self._guard])
        messages, cards = "/open-apis/im/v1/messages", "/open-apis/cardkit/v1/cards"
        app.router.add_routes(
            [
                web.post("/callback/ws/endpoint", self._endpoint),
                web.get("/ws", self._socket),
                web.post("/open-apis/auth/v3/tenant_access_token/internal", self._token),
                web.get("/open-apis/bot/v3/info", self._bot),
                web.get("/open-apis/application/v6/scopes", self.console.scopes),
                web.post("/oauth/v1/app/registration", self.console.register),
                web.post(messages, self._send),
                web.get(messages, self._list),
                web.post(messages + "/{id}/reply", self._send),
                web.get(messages + "/{id}", self._get),
                web.patch(messages + "/{id}", self._patch),
                web.delete(messages + "/{id}", self._delete),
                web.post(messages + "/{id}/reactions", self._react),
                web.get(messages + "/{id}/resources/{key}", self._download),
                web.post("/open-apis/im/v1/{what:images|files}", self._upload),
                web.post(cards, self._create_entity),
                web.route("*", cards + r"/{id:\d+}{part:.*}", self._change_entity),
            ]
        )
        return app

    @web.middleware
    async def _guard(self, request, handler):
        if self.down:
            return web.Response(status=503, text="<html>Service Unavailable</html>")
        try:
            if request.path.startswith("/open-apis") and "/auth/" not in request.path:
                token = request.headers.get("Authorization", "").removeprefix("Bearer ")
                require(token in self.tokens, "Invalid access token", 99991663)
                if self.quota_spent:
                    raise RefusalError(99991403, "This month's API call quota is exceeded", 429)
            answer = await handler(request)
        except RefusalError as refusal:
            if refusal.code not in BLAMELESS and refusal not in self.faults:
                self.refusals.append(f"{request.method} {request.path}: {refusal}")
            self.faults[:] = [fault for fault in self.faults if fault is not refusal]
            body = {"code": refusal.code, "msg": refusal.message}
            headers = {"x-ogw-ratelimit-reset": refusal.message} if refusal.status == 429 else {}
            return web.json_response(body, status=refusal.status, headers=headers)
        return web.json_response({"code": 0} | answer) if isinstance(answer, dict) else answer

    def _scope(self, scope):
        said = f"Access denied. One of the following scopes is required: [{scope}]. https://a.b/c"
        require(scope not in self.withheld, said, 99991672)

    def _spend(self, what, most):
        if self.faults:
            raise self.faults[0]
        now = time.monotonic()
        recent = [then for then in self._calls[what] if now - then < self.time_scale]
        if len(recent) >= most:
            self.refusals.append(f"over {most} calls a second to {what}")
            raise RefusalError(230020, "This operation triggers the frequency limit")
        self._calls[what] = [*recent, now]

    def _message(self, request):
        kept = self.messages.get(request.match_info["id"])
        require(kept, "invalid message id", 99992354)
        require(not kept["deleted"], "The message was withdrawn", 230011)
        return kept

    async def _endpoint(self, request):
        require(await request.json() == {"AppID": APP_ID, "AppSecret": self.secret}, "", 1000040345)
        url = f"{self.url.replace('http', 'ws')}/ws?device_id=1&service_id=7&ticket={TICKET}"
        config = {"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}
        config["PingInterval"] = self.connection.ping_seconds
        return {"data": {"URL": url, "ClientConfig": config}}

    async def _socket(self, request):
        require(request.query["ticket"] == TICKET, "bad ticket", 514)
        return await self.connection.serve(request)

    async def _token(self, request):
        if await request.json() != {"app_id": APP_ID, "app_secret": self.secret}:
            raise RefusalError(10014, "app secret invalid", 200)
        self.tokens.add(token := f"t-invented{next(self._numbers)}")
        return {"tenant_access_token": token, "expire": 7200}

    async def _bot(self, request):
        return {"bot": {"open_id": BOT, "app_name": "Orcalink", "activate_status": 2}}

    def _destination(self, request, body):
        if "id" in request.match_info:
            root = self._message(request)
            return Address(root["chat_id"], root["message_id"] if body["reply_in_thread"] else "")
        prefix = {"open_id": "ou_", "chat_id": "oc_"}[request.query["receive_id_type"]]
        require(body["receive_id"].startswith(prefix), "invalid receive_id", 230001)
        return Address(("oc_" if prefix == "ou_" else "") + body["receive_id"])

    async def _send(self, request):
        self._scope("im:message:send_as_bot")
        body = await request.json()
        require(len(await request.read()) <= 30_000, "too long", 230025)
        require(0 < len(body["uuid"]) <= 50, "invalid uuid", 99992402)
        to, content = self._destination(request, body), json.loads(body["content"])
        self._spend(to.chat, 5)
        if body["uuid"] not in self._uuids:
            shown = Shown(f"om_{next(self._numbers)}", to)
            if body["msg_type"] != "interactive":
                shown.files = [self.files[content[f"{body['msg_type']}_key"]]]
            elif content.get("type") == "card":
                entity = self.entities[content["data"]["card_id"]]
                require(not entity.message, "an entity can be sent only once")
                entity.message, content = shown.id, entity.card
            self._keep(shown.id, APP_ID, to.chat, body["msg_type"], content, to.thread)
            if not shown.files:
                self._show(shown, content)
            self.shown.append(shown)
            self._uuids[body["uuid"]] = shown.id
        if self.lost_answers:
            self.lost_answers -= 1
            return web.Response(status=504)
        return {"data": {"message_id": self._uuids[body["uuid"]]}}

    def _show(self, shown, card):
        reading = read_card(card)
        require(not self.rejects(reading.text), "sensitive information", 230022)
        self._audit(card)
        if shown.id in self.readings and reading.text != shown.text:
            shown.earlier.append(shown.text)
        self.readings[shown.id] = reading
        self.messages[shown.id]["body"]["content"] = json.dumps(card)
        shown.text, shown.buttons = reading.text, reading.buttons
        shown.links, shown.live = reading.links, reading.live

    def _audit(self, card):
        text = f"{read_card(card).text} {card['config']['summary']}"
        if any(re.search(pattern, text) for pattern in self.audits):
            self.audited += 1
            raise RefusalError(230028, "The messages do NOT pass the audit")

    def _shown(self, number):
        return next(shown for shown in self.shown if shown.id == number)

    async def _patch(self, request):
        number = self._message(request)["message_id"]
        require(all(e.message != number for e in self.entities.values()), "use CardKit", 230001)
        self._spend(number, 5)
        self._show(self._shown(number), json.loads((await request.json())["content"]))
        return {}

    async def _delete(self, request):
        kept = self._message(request)
        kept["deleted"] = True
        self.shown.remove(self._shown(kept["message_id"]))
        return {}

    async def _react(self, request):
        emoji = (await request.json())["reaction_type"]["emoji_type"]
        require(emoji in ("Get", "OnIt", "OK", "Typing"), "reaction type is invalid", 231001)
        self.receipts.append(Address(self._message(request)["chat_id"]))
        return {"data": {"reaction_id": "r"}}

    async def _get(self, request):
        await asyncio.sleep(self.lookup_seconds)
        self._scope("im:message:readonly")
        kept = self._message(request)
        inner = [
            m for m in self.messages.values() if m.get("upper_message_id") == kept["message_id"]
        ]
        return _page(request, [kept, *inner])

    async def _list(self, request):
        self._scope("im:message.group_msg")
        query = request.query
        require(
            query["container_id_type"] == "thread" and int(query["page_size"]) <= 50, "", 230001
        )
        found = [m for m in self.messages.values() if m.get("thread_id") == query["container_id"]]
        found = found[:: -1 if query.get("sort_type") == "ByCreateTimeDesc" else 1]
        return _page(request, found[: int(query["page_size"])])

    async def _download(self, request):
        self._scope("im:message:readonly")
        key = request.match_info["key"]
        require(key in self._message(request)["body"]["content"], "not in the message", 234003)
        require(key.startswith("img") == (request.query["type"] == "image"), "wrong type", 234001)
        return web.Response(body=self.files[key].data)

    async def _upload(self, request):
        self._scope("im:resource")
        what, form = request.match_info["what"][:-1], await request.post()
        with form[what].file as file:
            data = file.read()
        require(form[f"{what}_type"] in ("message", "stream"), "invalid type", 234001)
        require(0 < len(data) <= (10 if what == "image" else 30) * 2**20, "bad size", 234010)
        require(what == "file" or data.startswith((b"\x89PNG", b"\xff\xd8")), "no image", 234006)
        file = File(form["file_name"], data) if what == "file" else File("", data, "image/png")
        return {"data": {f"{what}_key": self._offer(file)}}

    async def _create_entity(self, request):
        self._scope("cardkit:card:write")
        number = str(7000 + next(self._numbers))
        self.entities[number] = Entity.of(await request.json())
        return {"data": {"card_id": number}}

    async def _change_entity(self, request):
        entity = self.entities[request.match_info["id"]]
        self._spend(request.match_info["id"], 10)
        entity.change(request.method, request.match_info["part"], await request.json())
        if entity.message:
            self._show(self._shown(entity.message), entity.card)
        return {}


def _page(request, items):
    if request.query.get("card_msg_content_type") != "user_card_content":
        body = {"body": {"content": json.dumps(OLD_CLIENT)}}
        items = [item | body if item["msg_type"] == "interactive" else item for item in items]
    return {"data": {"items": items, "has_more": False}}
