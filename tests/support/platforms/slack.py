"""A strict stand-in for Slack, and the people who write through it."""

import asyncio
import html
import json
import re
import time
from dataclasses import replace
from importlib.resources import files as package_files

from aiohttp import web

from channels.backoff import Backoff
from channels.protocol import Address
from channels.slack import render
from channels.slack.channel import SlackChannel
from channels.slack.settings import SlackSettings, Timing
from tests.support.platforms import slack_rules
from tests.support.platforms.base import File, Platform, Said, features
from tests.support.platforms.slack_socket import Sockets
from tests.support.platforms.slack_web import BOT, WebApi, direct_chat
from tests.support.waiting import until

MANIFEST = json.loads((package_files("channels.slack") / "manifest.json").read_bytes())
TIMING = Timing(heartbeat=1.5, recheck=0.5, home=0.05, backoff=Backoff(0.02, 0.1))


def typed(text):
    """The fields that Slack makes of what a person typed."""
    text = re.sub(r"https?://\S+", r"<\g<0>>", html.escape(text, quote=False))
    emoji = [{"type": "emoji", "name": "rocket", "unicode": "1f680"}] * text.count("🚀")
    section = {"type": "rich_text_section", "elements": emoji}
    blocks = [{"type": "rich_text", "elements": [section]}]
    return {"text": text.replace("🚀", ":rocket:"), "blocks": blocks}


class Slack(Platform):
    """A workspace that has installed the shipped manifest."""

    kind = "slack"
    user, other_user, group, thread = "U1001", "U1002", "C5001", "1700000000.000077"
    bot_token, app_token = "xoxb-invented-for-tests", "xapp-invented-for-tests"
    lacks = features("idempotent sends")

    def __init__(self, time_scale=1.0):
        super().__init__(time_scale)
        self.scopes = list(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.languages = {}  # by user id; English otherwise
        self.stalled = set()  # methods that do not answer
        self.web = WebApi(self)
        self.sockets = Sockets(lambda: self.down)

    def settings(self):
        return {"bot_token": self.bot_token, "app_token": self.app_token, "api_base": self.url}

    def read(self, page):
        reading = slack_rules.read_message(render.message(page))
        return reading.text, reading.links, [*reading.live, *reading.buttons]

    def channel(self, folder):
        timing = replace(TIMING, call=self.call_seconds)
        return SlackChannel(SlackSettings(**self.settings()), timing)

    def application(self):
        app = web.Application(client_max_size=64 << 20)
        app.router.add_route("*", "/api/{method}", self.web.serve)
        app.router.add_get("/files/{id}", self.web.serve_file)
        app.router.add_get("/signin", self.web.serve_signin)
        app.router.add_post("/upload/{id}", self.web.serve_upload)
        app.router.add_get("/link", self.sockets.serve)
        return app

    async def before_call(self, method):
        if method in self.stalled:
            await asyncio.Future()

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
        """Further `fields` go into the message as they are. A file may be one of `web.files`."""
        user, ts = user or self.user, self.web.timestamp()
        post = {"channel": group or direct_chat(user), "user": user, "ts": ts} | typed(text)
        if group and mention:
            post["text"] = f"<@{BOT['user']}> {post['text']}"
        if thread:
            post["thread_ts"] = thread
        if files:
            kept = [file if isinstance(file, dict) else self.web.keep(file) for file in files]
            post |= {"subtype": "file_share", "files": kept}
        if reply_to:
            post["attachments"] = [self._share((self.web.posts | self.web.file_posts)[reply_to.id])]
        self.web.posts[ts] = post = post | fields
        if group and mention:
            self.push(post | {"type": "app_mention"})
        self._tell(post)
        return Said(ts, Address(post["channel"], thread or (ts if group else "")))

    async def say_raw(self, payload):
        return await self.say(**payload)

    async def speak(self, words):
        heard = {"status": "complete", "preview": {"content": words, "has_more": False}}
        clip = File("clip.m4a", words.encode(), "audio/mp4", voice=True)
        return await self.say(files=[self.web.keep(clip, transcription=heard)])

    async def tap_and_type(self, shown, label, text):
        await self.tap(shown, label)
        await self.answer(text)

    async def edit(self, said, text):
        edited = {"user": self.web.posts[said.id]["user"], "ts": self.web.timestamp()}
        self.change(said, edited=edited, **typed(text))

    def change(self, said, **fields):
        before = self.web.posts[said.id]
        self.web.posts[said.id] = after = before | fields
        self._tell(self._about(before, "message_changed") | {"message": after})

    async def recall(self, said):
        before = self.web.posts.pop(said.id)
        self._tell(self._about(before, "message_deleted") | {"deleted_ts": said.id})

    async def press(self, shown, data, *, user=None):
        """With no message, the button is on the App Home."""
        label = next((k for k, v in shown.buttons.items() if v == data), "?") if shown else "?"
        action = {"type": "button", "action_id": "0.0", "block_id": "b", "value": data}
        action["text"] = {"type": "plain_text", "text": label}
        payload = self._interaction("block_actions", user) | {"actions": [action]}
        if shown:
            payload |= {"channel": {"id": shown.address.chat}, "message": self.web.posts[shown.id]}
        return self.sockets.push("interactive", payload)

    async def answer(self, text, *, user=None):
        """Fill in the dialog that is open, and send it."""
        await until("a dialog", lambda: self.web.dialogs)
        view = self.web.dialogs.pop()
        (block,) = view["blocks"]
        field = {block["element"]["action_id"]: {"type": "plain_text_input", "value": text}}
        view |= {"state": {"values": {block["block_id"]: field}}}
        payload = self._interaction("view_submission", user) | {"view": view}
        return self.sockets.push("interactive", payload)

    def command(self, text, *, chat=None):
        name = MANIFEST["features"]["slash_commands"][0]["command"]
        payload = {"command": name, "text": typed(text)["text"], "trigger_id": self._trigger()}
        payload |= {"team_id": "T1", "user_id": self.user}
        payload["channel_id"] = chat or direct_chat(self.user)
        return self.sockets.push("slash_commands", payload)

    def open_home(self, user):
        self.push({"type": "app_home_opened", "user": user, "tab": "home"})

    def push(self, event):
        """Send any event, however odd."""
        payload = {"type": "event_callback", "team_id": "T1", "api_app_id": "A1", "event": event}
        return self.sockets.push("events_api", payload | {"event_id": f"Ev{self.web.timestamp()}"})

    async def redeliver(self):
        self.sockets.push("events_api", self.sockets.deliveries[-1].payload)

    def unacknowledged(self):
        return len(self.sockets.unacknowledged())

    def throttle(self, seconds):
        self.web.wait_asked = seconds

    async def deafen(self):
        await self.sockets.deafen()

    def _tell(self, event):
        kind = "im" if event["channel"].startswith("D") else "channel"
        self.push(event | {"type": "message", "channel_type": kind})

    def _about(self, post, subtype):
        where = {"channel": post["channel"], "ts": self.web.timestamp()}
        return where | {"subtype": subtype, "hidden": True, "previous_message": post}

    def _share(self, post):
        shared = {"is_share": True, "is_msg_unfurl": True, "text": post["text"]}
        shared |= {"author_id": post["user"], "author_name": f"User {post['user']}"}
        blocks = [{"message": {"blocks": post["blocks"]}}]
        shared |= {"ts": post["ts"], "channel_id": post["channel"]}
        shared["attachments"] = post.get("attachments", [])
        return shared | {"message_blocks": blocks, "files": post.get("files", [])}

    def _trigger(self):
        self.web.triggers[trigger := f"1.{next(self.web.numbers)}.abc"] = time.monotonic()
        return trigger

    def _interaction(self, kind, user):
        who = {"user": {"id": user or self.user}, "team": {"id": "T1"}}
        return who | {"type": kind, "trigger_id": self._trigger()}
