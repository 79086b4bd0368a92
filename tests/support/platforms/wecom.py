"""WeCom's AI bot long connection, with its rates, expiring streams and short-lived downloads."""

import base64
import hashlib
import itertools
import json
import secrets
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from urllib.parse import quote

from aiohttp import web
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from channels.backoff import Backoff
from channels.protocol import Address
from channels.wecom import render
from channels.wecom.channel import WeComChannel
from channels.wecom.connection import Timing
from channels.wecom.settings import WeComSettings
from tests.support.platforms.base import File, Platform, Said, Shown, features
from tests.support.platforms.wechat_rules import RefusalError, require
from tests.support.platforms.wecom_rules import INVALID, read_template, read_text
from tests.support.waiting import until

TIMING = Timing(heartbeat=0.1, call=3, naming=10, backoff=Backoff(0.02, 0.1))
TOO_OFTEN, UNKNOWN_REQUEST, REQUEST_EXPIRED, STREAM_EXPIRED = 846607, 846605, 846604, 846608


class FaultError(RefusalError):
    """A refusal that the bot could not have foreseen."""


@dataclass
class Stream:
    shown: Shown
    since: float
    finished: bool = False


class WeCom(Platform):
    kind = "wecom"
    user, other_user, group = "ada", "bob", "wr1001"
    # A throttled bot is not told for how long.
    lacks = features(
        "dialogs, edits, deletes, threads, follows_threads, history, message edits, recalls, "
        "acknowledgement, receipts, idempotent sends, throttling, quoted files"
    )

    def __init__(self, time_scale=1.0):
        super().__init__(time_scale)
        self.secret = "invented-secret"
        self.subscriptions = 0
        self.streams = {}
        self.fails = lambda body: 0  # the code with which to refuse a push
        self.unanswered = lambda body: False  # pushes that arrive as the connection breaks
        self.reply_only = set()  # groups that refuse every push
        self._raw = {}
        self._skipped = 0
        self._ids = itertools.count(1)
        self._socket, self._deaf, self._latest = None, None, None
        self._requests, self._clicks = {}, {}
        self._chat_types, self._sends = {}, defaultdict(list)
        self._files, self._uploads = {}, {}

    def application(self):
        app = web.Application()
        app.router.add_get("/", self._connect)
        app.router.add_get("/file/{name}", self._download)
        return app

    def settings(self):
        return {"bot_id": "aib1", "secret": "invented-secret", "api_base": self.url}

    def read(self, page):
        return read_text(render.text(page))

    def channel(self, folder, **timing):
        return WeComChannel(WeComSettings(**self.settings()), replace(TIMING, **timing))

    async def say(self, text="", *, user=None, group=None, files=(), reply_to=None, mention=True):
        if group and not mention:  # the bot never hears of it
            return Said(f"m{next(self._ids)}", Address(group))
        text = f"@Orca {text}" if group else text
        parts = [_part("text", {"content": text})] if text else []
        parts += map(self.file_part, files)
        body = parts[0] if len(parts) == 1 else _part("mixed", {"msg_item": parts})
        if reply_to:
            raw = self._raw.get(reply_to.id)
            body |= {"quote": raw or _part("text", {"content": reply_to.text})}
        return await self.deliver(body, user, group)

    async def say_raw(self, payload):
        said = await self.deliver(payload)
        self._raw[said.id] = payload
        return said

    async def deliver(self, body, user=None, group=None):
        user, request = user or self.user, f"r{next(self._ids)}"
        self._requests[request] = group or user, self._now()
        self._chat_types[group or user] = 2 if group else 1
        name = await self._callback("aibot_msg_callback", request, body, user, group)
        return Said(name, Address(group or user))

    async def press(self, shown, data, *, user=None):
        request, chat = f"r{next(self._ids)}", shown.address.chat
        self._clicks[request] = shown, self._now()
        click = {"card_type": "button_interaction", "event_key": data, "task_id": shown.id}
        event = {"eventtype": "template_card_event", "template_card_event": click}
        group = chat if self._chat_types[chat] == 2 else None
        body = _part("event", event)
        await self._callback("aibot_event_callback", request, body, user or self.user, group)

    async def redeliver(self):
        await self.send_raw(self._latest)

    async def send_raw(self, text):
        await (await until("the bot to connect", lambda: self._socket, 60)).send_str(text)

    async def deafen(self):
        self._deaf, self._socket = self._socket, None

    async def hang_up(self):
        socket, self._socket = self._socket, None
        await socket.close()

    async def evict(self):
        body = _part("event", {"eventtype": "disconnected_event"})
        frame = {"cmd": "aibot_event_callback", "headers": {"req_id": "evicted"}, "body": body}
        await self._socket.send_json(frame)
        await self.hang_up()

    def skip(self, seconds):
        """Move WeCom's clock on."""
        self._skipped += seconds

    def file_part(self, file):
        if file.voice:
            return _part("voice", {"content": file.data.decode()})
        key, name, padder = (
            secrets.token_bytes(32),
            secrets.token_hex(8),
            padding.PKCS7(256).padder(),
        )
        sealer = Cipher(algorithms.AES(key), modes.CBC(key[:16])).encryptor()
        sealed = sealer.update(padder.update(file.data) + padder.finalize())
        self._files[name] = file.name, sealed, self._now()
        aeskey = base64.b64encode(key).decode().rstrip("=")
        kind = "image" if file.media_type.startswith("image/") else "file"
        return _part(kind, {"url": f"{self.url}/file/{name}", "aeskey": aeskey})

    def _now(self):
        return time.monotonic() + self._skipped

    async def _callback(self, command, request, body, user, group):
        name = f"m{next(self._ids)}"
        body = body | {"msgid": name, "aibotid": "aib1", "from": {"userid": user}}
        body |= {"chattype": "group", "chatid": group} if group else {"chattype": "single"}
        self._latest = json.dumps({"cmd": command, "headers": {"req_id": request}, "body": body})
        await self.send_raw(self._latest)
        return name

    async def _download(self, request):
        name, sealed, since = self._files[request.match_info["name"]]
        if self._now() - since > 300:
            raise web.HTTPForbidden
        disposition = f'attachment; filename="{quote(name)}"'
        return web.Response(body=sealed, headers={"Content-Disposition": disposition})

    async def _connect(self, request):
        if self.down:
            raise web.HTTPBadGateway
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        try:
            async for message in socket:
                if self.down:
                    break
                if socket is not self._deaf:
                    await self._answer(socket, json.loads(message.data))
        finally:
            if self._socket is socket:
                self._socket = None
        return socket

    async def _answer(self, socket, frame):
        command, request = frame["cmd"].removeprefix("aibot_"), frame["headers"]["req_id"]
        answer, body = {"headers": {"req_id": request}, "errcode": 0}, frame.get("body")
        try:
            if command == "subscribe":
                await self._subscribe(socket, body)
            else:
                require(socket is self._socket, 846609, "not subscribed")
                answer["body"] = getattr(self, f"_on_{command}")(request, body)
        except RefusalError as refusal:
            if not isinstance(refusal, FaultError):
                self.refusals.append(f"{command}: {refusal}")
            answer |= {"errcode": refusal.code, "errmsg": str(refusal)}
        if command == "send_msg" and self.unanswered(body):
            await self.hang_up()
        else:
            await socket.send_json(answer)

    async def _subscribe(self, socket, body):
        if body != {"bot_id": "aib1", "secret": self.secret}:
            raise FaultError(853000, "invalid bot_id or secret")
        if self._socket:
            await self.evict()
        self._socket = socket
        self.subscriptions += 1

    def _on_ping(self, request, body):
        return None

    def _on_respond_msg(self, request, body):
        require(request in self._requests, UNKNOWN_REQUEST, "unknown request")
        chat, asked = self._requests[request]
        if self._now() - asked > 24 * 3600:
            raise FaultError(REQUEST_EXPIRED, "request expired")
        if body["msgtype"] != "stream":
            self._show(chat, body)
            return
        sent = body["stream"]
        stream = self.streams.get((request, sent["id"]))
        if stream and self._now() - stream.since > 360:
            raise FaultError(STREAM_EXPIRED, "stream expired")
        require(not (stream and stream.finished), INVALID, "the stream has finished")
        now = self._markdown(chat, sent["content"])
        self._count(now)
        if stream:
            stream.shown.earlier.append(stream.shown.text)
            stream.shown.text, stream.shown.links, stream.shown.live = now.text, now.links, now.live
        else:
            stream = self.streams[request, sent["id"]] = Stream(now, self._now())
            self.shown.append(now)
        stream.finished = sent["finish"]

    def _on_send_msg(self, request, body):
        chat = body["chatid"]
        if chat in self.reply_only:
            raise FaultError(600039, "device type not support")
        if code := self.fails(body) or (chat not in self._chat_types and TOO_OFTEN):
            raise FaultError(code, "refused")
        require(body.get("chat_type", 0) in (0, self._chat_types[chat]), INVALID, "chat type")
        self._show(chat, body)

    def _show(self, chat, body):
        kind = body["msgtype"]
        if kind == "markdown":
            shown = self._markdown(chat, body[kind]["content"])
        elif kind == "template_card":
            text, buttons, live = read_template(body[kind])
            shown = Shown(body[kind]["task_id"], Address(chat), text, buttons, live=live)
            if any(other.id == shown.id for other in self.shown):
                raise FaultError(42014, "the task id exists")
        else:
            uploaded_as, file = self._uploads[body[kind]["media_id"]]
            require(uploaded_as == kind, INVALID, "another media type")
            shown = Shown(f"m{next(self._ids)}", Address(chat), files=[file])
        self._count(shown)
        self.shown.append(shown)

    def _on_respond_update_msg(self, request, body):
        require(request in self._clicks, UNKNOWN_REQUEST, "not a click")
        (shown, clicked), card = self._clicks.pop(request), body["template_card"]
        if self._now() - clicked > 5:
            raise FaultError(REQUEST_EXPIRED, "request expired")
        require(body["response_type"] == "update_template_card", INVALID, "response type")
        require(card["task_id"] == shown.id, INVALID, "another task")
        shown.earlier.append(shown.text)
        shown.text, shown.buttons, shown.live = read_template(card)

    def _on_upload_media_init(self, request, body):
        most = {"image": 10, "file": 20}[body["type"]] * 2**20
        require(0 < body["total_size"] <= most and body["total_chunks"] <= 100, INVALID, "size")
        name = f"u{next(self._ids)}"
        self._uploads[name] = body, {}
        return {"upload_id": name}

    def _on_upload_media_chunk(self, request, body):
        (asked, chunks), data = (
            self._uploads[body["upload_id"]],
            base64.b64decode(body["base64_data"]),
        )
        require(len(data) <= 512 * 1024, INVALID, "chunk size")
        require(0 <= body["chunk_index"] < asked["total_chunks"], INVALID, "chunk index")
        chunks[body["chunk_index"]] = data

    def _on_upload_media_finish(self, request, body):
        asked, chunks = self._uploads.pop(body["upload_id"])
        data, name = b"".join(chunks[index] for index in sorted(chunks)), f"f{next(self._ids)}"
        whole = len(data), hashlib.md5(data).hexdigest()
        require(whole == (asked["total_size"], asked["md5"]), INVALID, "incomplete")
        self._uploads[name] = asked["type"], File(asked["filename"], data)
        return {"type": asked["type"], "media_id": name}

    def _markdown(self, chat, content):
        text, links, live = read_text(content)
        return Shown(f"m{next(self._ids)}", Address(chat), text, links=links, live=live)

    def _count(self, shown):
        if self.rejects(shown.text):
            raise FaultError(INVALID, "refused")
        sends = self._sends[shown.address.chat]
        for most, seconds in ((30, 60), (1000, 3600)):
            free = len(sends) < most or self._now() - sends[-most] >= seconds * self.time_scale
            require(free, TOO_OFTEN, "frequency limit exceeded")
        sends.append(self._now())


def _part(kind, content):
    return {"msgtype": kind, kind: content}
