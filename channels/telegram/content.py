"""What a Telegram message of any kind holds. Pure."""

import re
from collections.abc import Mapping
from typing import Any

from telegram import Message, User

from channels.content import UNKNOWN, Content, described, joined, location
from channels.telegram.entities import written
from channels.telegram.media import attachments
from channels.telegram.rich import read_rich

# The fields by which Telegram itself tells of something. Any other message is a person's.
SERVICE = re.compile(
    r"(new_chat|left_chat|delete_chat|chat_owner|community_chat|migrate|(general_)?forum_topic"
    r"|video_chat|checklist_tasks|poll_option|suggested_post(?!_info))_\w+"
    r"|\w+_(created|changed|payment)|pinned_message|connected_website|write_access_allowed"
    r"|proximity_alert_triggered|boost_added|chat_background_set|giveaway_completed"
    r"|(unique_)?gift|gift_upgrade_sent"
)


def is_service(fields: Mapping[str, Any]) -> bool:
    return any(SERVICE.fullmatch(name) and value is not False for name, value in fields.items())


def read_content(message: Message, fields: Mapping[str, Any], me: User | None = None) -> Content:
    """What the message holds, less mentions of `me`. `fields` is its `to_dict`, which is slow."""
    if "rich_message" in fields and not message.text:
        return read_rich(fields["rich_message"], me)
    words, held = Content(written(message, me)), read_held(fields)
    if not (message.text or held.text or held.attachments or held.unread):
        held = UNKNOWN  # a kind that is newer than this code, though its caption can be read
    return joined((words, held)) if words.text else held


def read_held(fields: Mapping[str, Any]) -> Content:
    """What is neither text nor caption, in a message or in what it quotes from another chat."""
    if files := attachments(fields):
        return Content(attachments=files)
    match fields:
        case {"sticker": {"emoji": str(emoji)}}:
            return Content(emoji)
        case {"sticker": _}:
            return Content(unread=("sticker",))
        case {"venue": {"location": spot, "title": title, "address": address}}:
            return location(spot["latitude"], spot["longitude"], title, address)
        case {"location": spot}:
            return location(spot["latitude"], spot["longitude"])
        case {"story": _} | {"paid_media": _} | {"giveaway": _} | {"giveaway_winners": _}:
            return UNKNOWN
        case _:
            return _described(fields)


def _described(fields: Mapping[str, Any]) -> Content:
    match fields:
        case {"contact": contact}:
            name = " ".join(filter(None, map(contact.get, ("first_name", "last_name"))))
            details = name, contact.get("phone_number"), contact.get("vcard")
            return described("Contact", details, "contact")
        case {"poll": poll}:
            options = (f"- {option['text']}" for option in poll.get("options", ()))
            return described("Poll", (poll["question"], poll.get("description"), *options), "poll")
        case {"checklist": checklist}:
            tasks = (
                f"- [{'x' if task.get('completion_date') else ' '}] {task['text']}"
                for task in checklist.get("tasks", ())
            )
            return described("Checklist", (checklist["title"], *tasks), "other")
        case {"dice": dice}:
            return described("Dice", (f"{dice['emoji']} {dice['value']}",), "other")
        case {"game": thing} | {"invoice": thing}:
            return described("Card", (thing.get("title"), thing.get("description")), "card")
        case _:
            return Content()
