"""Personal WeChat's iLink API and CDN, with its allowance of ten sends for each message.

The codes for the allowance (-2) and a stale token (-14) are WeChat's; -3 stands for any other.
"""

import asyncio
import base64
import hashlib
import itertools
import secrets
import time
from collections import deque

from aiohttp import web
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from channels.backoff import Backoff
from channels.protocol import Address
from channels.wechat.api import Timing
from channels.wechat.channel import WeChatChannel
from channels.wechat.render import render
from channels.wechat.settings import WeChatSettings
from tests.support.platforms.base import File, Platform, Said, Shown, features
from tests.support.platforms.wechat_rules import RefusalError, read_text, require, surroundings
from tests.support.waiting import until

POLL_SECONDS = 0.3
TIMING = Timing(POLL_SECONDS, 3, 10, 0.01, 30, 0.2, Backoff(0.02, 0.1))


class WeChat(Platform):
    kind = "wechat"
    user, other_user = "1001@im.wechat", "1002@im.wechat"
    lacks = features(
        "buttons, dialogs, edits, deletes, live progress, groups, threads, follows_threads, "
        "history, message edits, recalls, idempotent sends, throttling"
    )

    def __init__(self, time_scale=1.0):
        super().__init__(time_scale)
        self.token = "bot@im.bot:invented-token"
        self.reads_on = True  # the person writes again as soon as the bot asks them to
        self.sends_allowed = 10  # some accounts get five or six
        self.tickets_given = 0
        self.allowance = {}  # sends left, by user
        self.held = []  # the texts that came when none were left
        self.login_steps = deque()  # answers to the QR code's status polls; then "wait"
        self.login_polls = []  # the host and query of each
        self.full_urls = True  # else files come with a CDN parameter only
        self.polls_fail = False
        self.cdn = {}
        self._ids = itertools.count(2**63 + 1)
        self._inbound, self._confirmed = [], 0
        self._again, self._deaf = [], False
        self._contexts, self._uploads = {}, {}

    def application(self):
        app = web.Application(client_max_size=101 * 2**20)
        app.router.add_route("*", "/ilink/bot/{method:.+}", self._handle)
        app.router.add_get("/c2c/download", self._download)
        app.router.add_post("/c2c/upload", self._upload)
        return app

    def settings(self):
        return {"token": self.token, "api_base": self.url}

    def read(self, page):
        return *read_text(render(page, last=True)), []

    def channel(self, folder, announce=print, **settings):
        chosen = WeChatSettings(**self.settings() | settings)
        return WeChatChannel(chosen, surroundings(self, folder, announce), TIMING)

    async def say(self, text="", *, user=None, files=(), reply_to=None):
        items = [{"type": 1, "text_item": {"text": text}}] if text else []
        items += map(self._item, files)
        if reply_to:  # as newer phones do, without the text
            items[0]["ref_msg"] = {"svr_id": int(reply_to.id)}
        return self.deliver(items, user)

    async def say_raw(self, payload):
        return self.deliver(payload)

    async def speak(self, words):
        item = self._item(File("", b"silk", voice=True))
        item["voice_item"]["text"] = words
        return self.deliver([item])

    def deliver(self, items, user=None, **fields):
        user, number, context = user or self.user, next(self._ids), secrets.token_hex(8)
        self._contexts[context] = user, time.monotonic()
        self.allowance[user] = self.sends_allowed
        message = {"message_id": number, "from_user_id": user, "message_type": 1}
        message |= {"create_time_ms": int(time.time() * 1000), "context_token": context}
        self._inbound.append(message | {"item_list": items} | fields)
        return Said(str(number), Address(user))

    def let_a_day_pass(self):
        self._contexts = {key: (user, at - 86400) for key, (user, at) in self._contexts.items()}

    async def redeliver(self):
        self._again = self._inbound[-1:]

    def unacknowledged(self):
        return len(self._inbound) - self._confirmed

    async def deafen(self):
        self._deaf = True

    def _item(self, file):
        key, name = secrets.token_bytes(16), f"{secrets.token_hex(8)}+/="
        padder = padding.PKCS7(128).padder()
        self.cdn[name] = (
            _cipher(key).encryptor().update(padder.update(file.data) + padder.finalize())
        )
        media = {"encrypt_query_param": name}
        if self.full_urls:
            media = {"full_url": self._cdn_url("download", name)}
        if file.media_type.startswith("image/"):
            return {"type": 2, "image_item": {"media": media, "aeskey": key.hex()}}
        media["aes_key"] = base64.b64encode(key if file.voice else key.hex().encode()).decode()
        if file.voice:
            return {"type": 3, "voice_item": {"media": media, "text": ""}}
        details = {"media": media, "file_name": file.name, "len": str(len(file.data))}
        return {"type": 4, "file_item": details}

    def _cdn_url(self, action, name):
        return f"{self.url}/c2c/{action}?encrypted_query_param={name.replace('+', '%2B')}"

    async def _handle(self, request):
        if self.down:
            raise web.HTTPBadGateway
        method, headers = request.match_info["method"], request.headers
        try:
            require(headers.get("iLink-App-Id") == "bot", -3, "no app id")
            require(headers.get("iLink-App-ClientVersion", "").isdigit(), -3, "no version")
            if "qrcode" in method:
                return web.json_response(self._login(method, request))
            if headers.get("Authorization") != f"Bearer {self.token}":
                return web.json_response({"errcode": -14, "errmsg": "session timeout"})
            require(headers.get("AuthorizationType") == "ilink_bot_token", -3, "no token type")
            require(base64.b64decode(headers.get("X-WECHAT-UIN", "")).isdigit(), -3, "no UIN")
            body = await request.json()
            require(body.get("base_info", {}).get("channel_version"), -3, "no base_info")
            return web.json_response(await getattr(self, f"_on_{method.split('/')[-1]}")(body))
        except RefusalError as refusal:
            self.refusals.append(f"{method}: {refusal}")
            return web.json_response({"ret": refusal.code, "errmsg": str(refusal)})

    def _login(self, method, request):
        if method == "get_bot_qrcode":
            require((request.method, request.query.get("bot_type")) == ("POST", "3"), -3, "type")
            code = f"code{next(self._ids)}"
            return {"qrcode": code, "qrcode_img_content": f"{self.url}/q/{code}"}
        self.login_polls.append((request.host, dict(request.query)))
        step = self.login_steps.popleft() if self.login_steps else {"status": "wait"}
        if step["status"] == "confirmed":
            self.token = f"bot@im.bot:{secrets.token_hex(8)}"
            step = {"bot_token": self.token, "ilink_user_id": self.user, "baseurl": self.url} | step
        return step

    async def _on_notifystart(self, body):
        return {}

    async def _on_getupdates(self, body):
        if self.polls_fail:
            return {"ret": -1}
        self._confirmed = seen = int(body["get_updates_buf"] or self._confirmed)
        end = time.monotonic() + POLL_SECONDS
        while not (self._inbound[seen:] or self._again or time.monotonic() > end):
            await asyncio.sleep(0.01)
        if self._deaf:
            self._deaf = False
            await asyncio.Event().wait()
        messages, self._again = self._again + self._inbound[seen:], []
        timeout = {"longpolling_timeout_ms": int(POLL_SECONDS * 1000)}
        return {"msgs": messages, "get_updates_buf": str(len(self._inbound))} | timeout

    async def _on_getconfig(self, body):
        self.tickets_given += 1
        return {"ret": 0, "typing_ticket": f"ticket of {body['ilink_user_id']}"}

    async def _on_sendtyping(self, body):
        user = body["ilink_user_id"]
        require(body["typing_ticket"] == f"ticket of {user}", -3, "wrong ticket")
        self.receipts.append(Address(user))
        return {}

    async def _on_sendmessage(self, body):
        message = body["msg"]
        user, (item,) = message["to_user_id"], message["item_list"]
        owner, since = self._contexts.get(message.get("context_token"), (None, 0))
        require(owner == user, -2, "not this person's context token")
        require((message["message_type"], message["message_state"]) == (2, 2), -3, "type or state")
        require(message["client_id"], -3, "no client id")
        shown = Shown(str(next(self._ids)), Address(user))
        if item["type"] == 1:
            shown.text, shown.links = read_text(item["text_item"]["text"])
        else:
            shown.files = [self._received(item)]
        if not self.allowance[user] or time.monotonic() - since > 86400:
            self.held.append(shown.text)
            return {"ret": -2}
        if self.rejects(shown.text):
            return {"ret": -3}
        self.allowance[user] -= 1
        self.shown.append(shown)
        if self.reads_on and "Write anything" in shown.text:
            await self.say("/status", user=user)
            await until("the bot to store it", lambda: not self.unacknowledged())
        return {"message_id": int(shown.id)}

    async def _on_getuploadurl(self, body):
        require(body["rawsize"] <= 100 * 2**20 and body["no_need_thumb"], -3, "size or thumbnail")
        name = f"{body['filekey']}+/="
        self._uploads[name] = body
        if self.full_urls:
            return {"upload_full_url": self._cdn_url("upload", name)}
        return {"upload_param": name}

    async def _upload(self, request):
        name, data = request.query["encrypted_query_param"], await request.read()
        if len(data) != self._uploads[name]["filesize"]:
            raise web.HTTPBadRequest
        self.cdn[name] = data
        return web.Response(headers={"x-encrypted-param": name})

    async def _download(self, request):
        if (name := request.query["encrypted_query_param"]) not in self.cdn:
            raise web.HTTPNotFound
        return web.Response(body=self.cdn[name])

    def _received(self, item):
        details = item["image_item" if item["type"] == 2 else "file_item"]
        name = details["media"]["encrypt_query_param"]
        asked, key = self._uploads[name], base64.b64decode(details["media"]["aes_key"]).decode()
        require(key == asked["aeskey"], -3, "another key")
        require(asked["media_type"] == {2: 1, 4: 3}[item["type"]], -3, "another media type")
        unpadder = padding.PKCS7(128).unpadder()
        data = unpadder.update(_cipher(bytes.fromhex(key)).decryptor().update(self.cdn[name]))
        data += unpadder.finalize()
        require(hashlib.md5(data).hexdigest() == asked["rawfilemd5"], -3, "another checksum")
        if item["type"] == 2:
            return File("", data, "image/*")
        require(details["len"] == str(len(data)), -3, "another length")
        return File(details["file_name"], data)


def _cipher(key):
    return Cipher(algorithms.AES(key), modes.ECB())
