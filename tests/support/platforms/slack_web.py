"""Slack's Web API and file servers, with their scopes and limits."""

import itertools
import json
import math
import time
from collections import defaultdict

from aiohttp import web

from channels.protocol import Address
from tests.support.platforms.base import File, Shown
from tests.support.platforms.slack_rules import RefusalError, read_message, read_view, require
from tests.support.platforms.slack_socket import DEADLINE

BOT = {"user": "UBOT", "bot_id": "BBOT"}
JITTER = 0.8  # a window's share that counts: requests do not arrive as evenly as they were sent
SCOPES = {  # by how a method's name starts
    "chat.": "chat:write",
    "conversations.open": "im:write",
    "conversations.": "channels:history",
    "files.info": "files:read",
    "files.": "files:write",
    "reactions.": "reactions:write",
    "users.": "users:read",
}


def direct_chat(user):
    return f"D{user[1:]}"


class WebApi:
    def __init__(self, platform):
        self.platform = platform
        self.file_posts = {}  # the messages that show the bot's files, by file
        self.calls = []  # (method, arguments)
        self.posts = {}  # by ts, each with its channel
        self.files, self.contents = {}, {}  # by id
        self.triggers = {}  # when each was given
        self.dialogs, self.homes = [], {}
        self.signed_out = False  # the file servers no longer know the token
        self.wait_asked = 0
        self.numbers = itertools.count(1)
        self._wait_ends, self._spent = {}, defaultdict(list)

    def timestamp(self):
        return f"{int(time.time())}.{next(self.numbers):06}"

    def keep(self, file, **fields):
        id_ = f"F{next(self.numbers)}"
        self.contents[id_] = file.data
        self.files[id_] = {"id": id_, "name": file.name, "mimetype": file.media_type}
        self.files[id_] |= {
            "size": len(file.data),
            "url_private": f"{self.platform.url}/files/{id_}",
        }
        self.files[id_] |= ({"subtype": "slack_audio"} if file.voice else {}) | fields
        return self.files[id_]

    async def serve(self, request):
        method, platform = request.match_info["method"], self.platform
        is_json = request.content_type == "application/json" and request.can_read_body
        asked = {**request.query, **(await request.json() if is_json else await request.post())}
        self.calls.append((method, asked))
        if platform.down:
            raise web.HTTPServiceUnavailable(text="<h1>Down</h1>", content_type="text/html")
        headers = {"X-OAuth-Scopes": ",".join(platform.scopes)}
        try:
            self._authorize(method, request.headers.get("Authorization"))
            await platform.before_call(method)
            handler = getattr(self, f"_{method.replace('.', '_').lower()}", None)
            require(handler, "unknown_method")
            return web.json_response({"ok": True} | (handler(asked) or {}), headers=headers)
        except RefusalError as refusal:
            if refusal.mistake:
                platform.refusals.append(f"{method}: {refusal}")
            if wait := refusal.more.pop("wait", None):
                headers["Retry-After"] = str(math.ceil(wait))
            body = {"ok": False, "error": refusal.code} | refusal.more
            return web.json_response(body, status=refusal.status, headers=headers)

    async def serve_file(self, request):
        if self.platform.down:
            raise web.HTTPServiceUnavailable
        known = request.headers.get("Authorization") == f"Bearer {self.platform.bot_token}"
        if not known or self.signed_out:
            raise web.HTTPFound("/signin")
        if elsewhere := self.files[request.match_info["id"]].get("moved_to"):
            raise web.HTTPFound(elsewhere)
        return web.Response(body=self.contents[request.match_info["id"]])

    async def serve_signin(self, _):
        return web.Response(text="<h1>Sign in</h1>", content_type="text/html")

    async def serve_upload(self, request):
        self.contents[request.match_info["id"]] = data = await request.read()
        return web.Response(text=f"OK - {len(data)}")

    def _authorize(self, method, header):
        platform = self.platform
        token = platform.app_token if method.startswith("apps.") else platform.bot_token
        require(header == f"Bearer {token}", "invalid_auth", mistake=False)
        scope = next((s for start, s in SCOPES.items() if method.startswith(start)), None)
        require(scope in (None, *platform.scopes), "missing_scope", mistake=False, needed=scope)

    def _auth_test(self, _):
        return {"user_id": BOT["user"], "bot_id": BOT["bot_id"], "team_id": "T1"}

    def _apps_connections_open(self, _):
        base = self.platform.url.replace("http", "ws")
        return {"url": f"{base}/link?ticket={self.platform.sockets.ticket()}"}

    def _users_info(self, asked):
        id_ = asked["user"]
        user = {"id": id_, "name": id_.lower(), "profile": {"display_name": f"User {id_}"}}
        locale = {"locale": self.platform.languages.get(id_, "en-US")}
        return {"user": user | (locale if asked.get("include_locale") else {})}

    def _conversations_open(self, asked):
        return {"channel": {"id": direct_chat(asked["users"])}}

    def _conversations_history(self, asked):
        chat = self._chat(asked["channel"])
        found = [post for post in self.posts.values() if post["channel"] == chat]
        return {"messages": found[::-1][: int(asked["limit"])]}

    def _conversations_replies(self, asked):
        self._chat(asked["channel"])
        require(asked["ts"] in self.posts, "thread_not_found", mistake=False)
        first = self.posts[asked["ts"]]
        replies = [p for p in self.posts.values() if p.get("thread_ts") == asked["ts"] != p["ts"]]
        start = int(asked.get("cursor", 0))
        end = start + min(int(asked["limit"]), 15)
        more = {"response_metadata": {"next_cursor": str(end)}} if end < len(replies) else {}
        return {"messages": [first, *replies[start:end]]} | more

    def _reactions_add(self, asked):
        post = self.posts.get(asked["timestamp"])
        require(post and post["channel"] == asked["channel"], "message_not_found")
        self.platform.receipts.append(Address(post["channel"], post.get("thread_ts", "")))

    def _chat_postmessage(self, asked):
        chat = asked["channel"]
        chat = self._chat(direct_chat(chat) if chat.startswith("U") else chat)
        self._spend(chat, (chat, 3, 3))
        shown = Shown(self.timestamp(), Address(chat, asked.get("thread_ts", "")))
        self._write(shown, asked)
        if shown.links and (asked.get("unfurl_links") or asked.get("unfurl_media", True)):
            shown.live.append("a preview")
        self.platform.shown.append(shown)
        return {"channel": chat, "ts": shown.id}

    def _chat_update(self, asked):
        shown = self._find(asked, "update")
        before = shown.text
        self._write(shown, asked)
        shown.earlier.append(before)
        return {"ts": shown.id}

    def _chat_delete(self, asked):
        self.platform.shown.remove(self._find(asked, "delete"))
        del self.posts[asked["ts"]]

    def _files_info(self, asked):
        require(asked["file"] in self.files, "file_not_found", mistake=False)
        return {"file": self.files[asked["file"]]}

    def _files_getuploadurlexternal(self, asked):
        require(int(asked["length"]) > 0 and asked["filename"], "invalid_arguments")
        id_ = self.keep(File(asked["filename"], b""), size=int(asked["length"]))["id"]
        return {"file_id": id_, "upload_url": f"{self.platform.url}/upload/{id_}"}

    def _files_completeuploadexternal(self, asked):
        address = Address(self._chat(asked["channel_id"]), asked.get("thread_ts", ""))
        (id_,) = (each["id"] for each in json.loads(asked["files"]))
        require(len(self.contents[id_]) == self.files[id_]["size"], "file_not_found")
        file = File(self.files[id_]["name"], self.contents[id_])
        self.platform.shown.append(Shown(id_, address, files=[file]))
        post = {"channel": address.chat, "ts": self.timestamp(), "user": BOT["user"], "text": ""}
        self.file_posts[id_] = post | {"blocks": [], "files": [self.files[id_]]}
        return {"files": [{"id": id_}]}

    def _files_delete(self, asked):
        require(self.files.pop(asked["file"], None), "file_not_found", mistake=False)
        self.platform.shown[:] = [s for s in self.platform.shown if s.id != asked["file"]]

    def _views_open(self, asked):
        given = self.triggers.pop(asked["trigger_id"], None)
        require(given is not None, "invalid_trigger_id")
        require(time.monotonic() - given <= DEADLINE, "expired_trigger_id", mistake=False)
        read_view(asked["view"])
        self.dialogs.append(asked["view"] | {"id": f"V{next(self.numbers)}"})

    def _views_publish(self, asked):
        self.homes[asked["user_id"]] = read_view(asked["view"])

    def _chat(self, chat):
        platform = self.platform
        joined = (platform.group, direct_chat(platform.user), direct_chat(platform.other_user))
        require(not chat.startswith("U"), "channel_not_found")
        require(chat in joined, "not_in_channel", mistake=False)
        return chat

    def _write(self, shown, asked):
        reading = read_message(asked)
        require(not self.platform.rejects(reading.text), "invalid_blocks", mistake=False)
        shown.text, shown.links, shown.live = reading.text, reading.links, reading.live
        shown.buttons = {each["text"]["text"]: each.get("value") for each in reading.buttons}
        post = {"ts": shown.id, "channel": shown.address.chat} | BOT
        post |= {"thread_ts": shown.address.thread} if shown.address.thread else {}
        self.posts[shown.id] = post | {"text": asked["text"], "blocks": asked["blocks"]}

    def _find(self, asked, verb):
        wanted = (self._chat(asked["channel"]), asked["ts"])
        self._spend(wanted[0], (verb, 50, 60))
        found = [s for s in self.platform.shown if (s.address.chat, s.id) == wanted]
        require(found, "message_not_found", mistake=False)
        return found[0]

    def _spend(self, chat, limit):
        now, scale, (key, count, seconds) = time.monotonic(), self.platform.time_scale, limit
        if wait := self.wait_asked:
            self.wait_asked, self._wait_ends[chat] = 0, now + wait * scale
            raise RefusalError("ratelimited", mistake=False, status=429, wait=wait)
        spent, free = self._spent[key], self._wait_ends.get(chat, 0)
        if len(spent) >= count:
            free = max(free, spent[-count] + seconds * scale * JITTER)
        require(free <= now, "ratelimited", status=429, wait=free - now)
        spent.append(now)
