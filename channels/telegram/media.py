"""The files in a Telegram message, or in a block of a rich one. Pure."""

from collections.abc import Mapping
from typing import Any

from channels.protocol import Attachment

# By field: the name and type of a file that comes without. An animation is also a `document`.
DEFAULTS = {
    "photo": ("photo.jpg", "image/jpeg"),
    "voice": ("voice.ogg", "audio/ogg"),
    "voice_note": ("voice.ogg", "audio/ogg"),
    "video_note": ("video.mp4", "video/mp4"),
    "video": ("video.mp4", "video/mp4"),
    "animation": ("animation.mp4", "video/mp4"),
    "audio": ("", ""),
    "document": ("", ""),
    "live_photo": ("video.mp4", "video/mp4"),
}


def attachments(fields: Mapping[str, Any]) -> tuple[Attachment, ...]:
    kind = next((kind for kind in DEFAULTS if fields.get(kind)), None)
    if not kind:
        return ()
    file, (name, media_type) = fields[kind], DEFAULTS[kind]
    if kind == "live_photo" and file.get("photo"):  # the model can see the still picture
        return attachments(file)
    if kind == "photo":
        file = max(file, key=lambda size: size["width"] * size["height"])
    return (
        Attachment(
            file["file_id"],
            file.get("file_name") or name,
            file.get("mime_type") or media_type,
            file.get("file_size"),
            voice=kind == "voice",
        ),
    )
