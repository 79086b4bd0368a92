"""Every kind of message that each platform can deliver, and what a channel must make of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    payload: object  # for `Platform.say_raw`
    typed: str = ""  # the sender's own words
    shared: str = ""  # part of a description, which is quoted text and never a prompt
    files: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()


def unread(payload, kind="other", **more):
    return Kind(payload, unread=(kind,), **more)


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


def paragraph(text):
    return {"type": "paragraph", "text": text}


FILE = {"file_id": "f", "file_unique_id": "f", "width": 9, "height": 9, "duration": 1}
STICKER = FILE | {"type": "regular", "is_animated": False, "is_video": False}
SPOT = {"latitude": 31.2, "longitude": 121.5}
POLL = {"id": "1", "question": "Ship it?", "total_voter_count": 0, "type": "regular"}
POLL |= {"options": [{"text": "Yes", "voter_count": 0, "persistent_id": "a"}], "is_closed": False}
POLL |= {"is_anonymous": True, "allows_multiple_answers": False, "allows_revoting": False}
POLL |= {"members_only": False}
TELEGRAM = {
    "rich text": Kind(rich(paragraph("fix it")), "fix it"),
    "rich picture": Kind(
        rich({"type": "photo", "photo": [FILE], "caption": {"text": "this"}}),
        "this",
        files=("photo.jpg",),
    ),
    "future block": unread(rich(paragraph("see"), {"type": "hologram"}), typed="see"),
    "malformed block": unread(rich(paragraph("see"), {"type": "table", "cells": [7]}), typed="see"),
    "sticker": unread({"sticker": STICKER}, "sticker"),
    "emoji sticker": Kind({"sticker": STICKER | {"emoji": "👍"}}, "👍"),
    "location": Kind({"location": SPOT}, shared="latitude 31.2, longitude 121.5"),
    "venue": Kind(
        {"location": SPOT, "venue": {"location": SPOT, "title": "Depot", "address": "1 Quay"}},
        shared="Depot\n1 Quay",
    ),
    "contact": Kind({"contact": {"phone_number": "+1555", "first_name": "Bo"}}, shared="Bo\n+1555"),
    "poll": Kind({"poll": POLL}, shared="Ship it?\n- Yes"),
    "checklist": Kind(
        {"checklist": {"title": "Release", "tasks": [{"id": 1, "text": "tag"}]}},
        shared="Release\n- [ ] tag",
    ),
    "dice": Kind({"dice": {"emoji": "🎲", "value": 4}}, shared="🎲 4"),
    "video": Kind({"video": FILE}, files=("video.mp4",)),
    "animation": Kind({"animation": FILE}, files=("animation.mp4",)),
    "live photo": Kind({"live_photo": FILE | {"photo": [FILE]}}, files=("photo.jpg",)),
    "story": unread({"story": {"chat": {"id": 7, "type": "private"}, "id": 1}}),
    "future": unread({"hologram": {"id": 1}}),
    "future with a caption": unread({"hologram": {}, "caption": "see"}, typed="see"),
    "malformed": unread({"document": {"size": 1}, "caption": "see"}, typed="see"),
}

WORDS = {"title": "", "content": [[{"tag": "text", "text": "compare"}]]}
CSV = {"file_key": "f1", "file_name": "a.csv", "is_folder": False}
FEISHU = {
    "files with a caption": Kind(
        ("post", WORDS | {"files": [CSV, CSV | {"file_key": "f2", "file_name": "b.csv"}]}),
        "compare",
        files=("a.csv", "b.csv"),
    ),
    "folder among files": unread(
        ("post", WORDS | {"files": [CSV, CSV | {"is_folder": True}]}),
        "folder",
        typed="compare",
        files=("a.csv",),
    ),
    "post in a locale": Kind(("post", {"zh_cn": WORDS}), "compare"),
    "future tag": unread(
        ("post", {"content": [[{"tag": "text", "text": "see"}, {"tag": "hologram"}, 7]]}),
        typed="see",
    ),
    "video": Kind(("media", {"file_key": "f", "image_key": "i"}), files=("video.mp4",)),
    "sticker": unread(("sticker", {"file_key": "f"}), "sticker"),
    "folder": unread(("folder", {"file_key": "f", "file_name": "src"}), "folder"),
    "contact": unread(("share_user", {"user_id": "ou_7"}), "contact"),
    "location": Kind(("location", SPOT | {"name": "Depot"}), shared="Depot\nlatitude 31.2"),
    "poll": Kind(("vote", {"topic": "Ship it?", "options": ["Yes"]}), shared="Ship it?\n- Yes"),
    "task": Kind(("todo", {"summary": WORDS, "due_time": "0"}), shared="compare"),
    "event": Kind(
        ("share_calendar_event", {"summary": "Review", "start_time": "1608265395000"}),
        shared="Review\nStarts: 2020-12-18 04:23 UTC",
    ),
    "card": Kind(("interactive", {"title": "/sh reboot", "elements": []}), shared="/sh reboot"),
    "card from a template": unread(("interactive", {"type": "template", "data": {}}), "card"),
    "red packet": unread(("hongbao", {"text": "[红包]"})),
    "future": unread(("hologram", {})),
    "malformed": unread(("text", ["not an object"])),
}

ALERT = {"title": "Disk full", "fields": [{"title": "Host", "value": "db1"}]}
PICTURE = {"type": "image", "image_url": "https://a.io/a.gif", "alt_text": "a"}
SLACK = {
    "card": Kind({"attachments": [ALERT]}, shared="Disk full\nHost: db1"),
    "empty card": unread({"attachments": [{"id": 1}]}, "card"),
    "section": Kind(
        {"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "Ship it?"}}]},
        shared="Ship it?",
    ),
    "picture by address": unread({"text": "see", "blocks": [PICTURE]}, typed="see"),
    "link's preview": Kind(
        {"text": "see", "attachments": [{"from_url": "https://a.io", "title": "A"}]}, "see"
    ),
    "video": Kind({"files": [{"id": "F1", "name": "a.mp4"}]}, files=("a.mp4",)),
    "deleted file": unread({"files": [{"id": "F1", "mode": "tombstone"}]}),
    "call": unread({"blocks": [{"type": "call", "call_id": "R1"}]}),
    "future": unread({"subtype": "hologram"}),
    "malformed": unread({"text": "see", "files": [{"size": "?"}]}, typed="see"),
}

SEE = {"type": 1, "text_item": {"text": "see"}}
WECHAT = {
    "video": Kind([{"type": 5, "video_item": {"video_size": 9}}], files=("video.mp4",)),
    "nothing": unread([]),
    "future": unread([{"type": 99, "hologram_item": {}}]),
    "future beside text": unread([SEE, {"type": 99}], typed="see"),
    "malformed": unread([SEE, {"type": 4, "file_item": {"len": "?"}}], typed="see"),
}

TEXT = {"msgtype": "text", "text": {"content": "see"}}
WECOM = {
    "location": unread({"msgtype": "location", "location": {}}, "location"),
    "merged forward": unread({"msgtype": "chatrecord"}, "forward"),
    "future": unread({"msgtype": "hologram", "hologram": {}}),
    "future beside text": unread(
        {"msgtype": "mixed", "mixed": {"msg_item": [TEXT, {"msgtype": "hologram"}, 7]}}, typed="see"
    ),
    "malformed": unread({"msgtype": "file", "file": {"aeskey": 7}}),
}

KINDS = {"telegram": TELEGRAM, "feishu": FEISHU, "slack": SLACK, "wechat": WECHAT, "wecom": WECOM}
# What a platform itself tells of, in a person's name. WeChat has nothing of the sort.
SERVICE = {
    "telegram": [
        {"pinned_message": {"message_id": 1, "date": 0, "chat": {"id": 1, "type": "private"}}},
        {"new_chat_members": [{"id": 7, "is_bot": False, "first_name": "Bo"}]},
        {"message_auto_delete_timer_changed": {"message_auto_delete_time": 60}},
        {"forum_topic_closed": {}},
        {"community_chat_added": {}},
    ],
    "feishu": [("system", {"template": "{from_user} invited {to_chatters}"})],
    "slack": [{"subtype": name, "text": "did so"} for name in ("channel_join", "pinned_item")],
    "wechat": [],
    "wecom": [{"msgtype": "event", "event": {"eventtype": "enter_chat"}}],
}
