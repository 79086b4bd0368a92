"""Files to and from WeChat's CDN, which holds them encrypted, and its voice notes."""

import asyncio
import base64
import hashlib
import io
import secrets
import wave
from collections.abc import AsyncIterator
from urllib.parse import urlencode

import pysilk  # type: ignore[import-untyped]
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from cards.text import printable
from channels.protocol import Attachment, RejectedError, UnavailableError, Upload
from channels.tencent import http
from channels.wechat.api import Api
from channels.wechat.wire import FILE_ITEM, IMAGE_ITEM, Media, UploadTarget

PICTURES = ("image/jpeg", "image/png", "image/gif", "image/webp")
PICTURE_UPLOAD, FILE_UPLOAD = 1, 3
SAMPLE_RATE = 24_000
LARGEST_VOICE = 1_000_000  # bytes; WeChat records a minute at most, which takes a fifth of this


async def upload_item(api: Api, cdn: str, user: str, upload: Upload) -> dict[str, object]:
    """Store a file, and return the message item that shows it."""
    key, name = secrets.token_bytes(16), secrets.token_hex(16)
    picture = upload.media_type in PICTURES
    sealed, md5 = await asyncio.to_thread(_seal, upload.data, key)
    asked = {
        "filekey": name,
        "media_type": PICTURE_UPLOAD if picture else FILE_UPLOAD,
        "to_user_id": user,
        "rawsize": len(upload.data),
        "rawfilemd5": md5,
        "filesize": len(sealed),
        "no_need_thumb": True,
        "aeskey": key.hex(),
    }
    target = await api.post("getuploadurl", asked, UploadTarget)
    query = urlencode({"encrypted_query_param": target.upload_param, "filekey": name})
    url = target.upload_full_url.strip() or f"{cdn}/upload?{query}"
    async with http.request("POST", url, api.timing.transfer, data=io.BytesIO(sealed)) as response:
        if not (stored := response.headers.get("x-encrypted-param")):
            raise UnavailableError("WeChat did not confirm an upload.")
    encoded_key = base64.b64encode(key.hex().encode()).decode()
    media = {"encrypt_query_param": stored, "aes_key": encoded_key, "encrypt_type": 1}
    if picture:
        return {"type": IMAGE_ITEM, "image_item": {"media": media, "mid_size": len(sealed)}}
    file = {"media": media, "file_name": printable(upload.name), "len": str(len(upload.data))}
    return {"type": FILE_ITEM, "file_item": file}


async def download(cdn: str, attachment: Attachment, seconds: float) -> AsyncIterator[bytes]:
    media = Media.model_validate_json(attachment.ref)
    query = urlencode({"encrypted_query_param": media.encrypt_query_param})
    try:
        cipher = _cipher(_key(media.aes_key)).decryptor() if media.aes_key else None
    except ValueError:
        raise RejectedError("The file came with an unusable key. Send it again.") from None
    silk = bytearray()
    async for chunk in http.download(media.full_url or f"{cdn}/download?{query}", cipher, seconds):
        if not attachment.voice:
            yield chunk
        elif len(silk := silk + chunk) > LARGEST_VOICE:
            raise RejectedError("The voice note is too long. Send a shorter one.")
    if attachment.voice:
        yield await asyncio.to_thread(_wav, bytes(silk))


def _key(encoded: str) -> bytes:
    key = base64.b64decode(encoded)
    return key if len(key) == 16 else bytes.fromhex(key.decode())  # both forms are in use


def _cipher(key: bytes) -> Cipher[modes.ECB]:
    return Cipher(algorithms.AES(key), modes.ECB())  # WeChat's choice


def _seal(data: bytes, key: bytes) -> tuple[bytes, str]:
    padder = padding.PKCS7(128).padder()
    sealed = _cipher(key).encryptor().update(padder.update(data) + padder.finalize())
    return sealed, hashlib.md5(data, usedforsecurity=False).hexdigest()


def _wav(silk: bytes) -> bytes:
    samples, file = io.BytesIO(), io.BytesIO()
    try:
        pysilk.decode(io.BytesIO(silk), samples, SAMPLE_RATE)
    except pysilk.SilkError:
        raise RejectedError("The voice note cannot be decoded. Type it instead.") from None
    with wave.open(file, "wb") as recording:
        recording.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        recording.writeframes(samples.getvalue())
    return file.getvalue()
