"""Files: encrypted downloads whose addresses last five minutes, and uploads in chunks."""

import base64
import hashlib
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from cards.text import printable
from channels.protocol import Attachment, ChannelError, RejectedError, Upload
from channels.tencent import http
from channels.wecom.connection import Connection
from channels.wecom.wire import Media

CHUNK = 512 * 1024
PICTURES = ("image/jpeg", "image/png", "image/gif")
LARGEST_PICTURE = 10_000_000


async def named(attachment: Attachment, seconds: float) -> Attachment:
    """A file's name is told only in the headers of its download."""
    if attachment.ref:
        url = Media.model_validate_json(attachment.ref).url
        with suppress(ChannelError):
            async with http.request("GET", url, seconds) as response:
                told = response.content_disposition
            name = printable(unquote(told.filename or "")) if told else ""
            if PurePosixPath(name).suffix or not attachment.name:
                return replace(attachment, name=name)
    return attachment


async def download(attachment: Attachment, seconds: float) -> AsyncIterator[bytes]:
    try:
        media = Media.model_validate_json(attachment.ref)
        key = base64.b64decode(f"{media.aeskey}==")  # it comes without its padding
        cipher = Cipher(algorithms.AES(key), modes.CBC(key[:16])).decryptor() if key else None
    except ValueError:
        raise RejectedError("WeCom passed on nothing that can be read. Send it again.") from None
    try:
        async for chunk in http.download(media.url, cipher, seconds):
            yield chunk
    except RejectedError as error:
        raise RejectedError(f"{error} WeCom keeps a file for five minutes only.") from None


async def upload_message(connection: Connection, upload: Upload) -> dict[str, object]:
    """Store a file, and return the message that shows it."""
    data, starts = upload.data, range(0, len(upload.data), CHUNK)
    kind = "image" if upload.media_type in PICTURES and len(data) <= LARGEST_PICTURE else "file"
    described = {
        "type": kind,
        "filename": printable(upload.name),
        "total_size": len(data),
        "total_chunks": len(starts),
        "md5": hashlib.md5(data, usedforsecurity=False).hexdigest(),
    }
    begun = await connection.call("aibot_upload_media_init", described)
    this = {"upload_id": begun.get("upload_id")}
    for index, start in enumerate(starts):  # from 0, as Tencent's client does, despite its types
        encoded = base64.b64encode(data[start : start + CHUNK]).decode()
        chunk = this | {"chunk_index": index, "base64_data": encoded}
        await connection.call("aibot_upload_media_chunk", chunk)
    stored = await connection.call("aibot_upload_media_finish", this)
    return {"msgtype": kind, kind: {"media_id": stored.get("media_id")}}
