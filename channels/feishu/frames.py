"""The long connection's protobuf frames. This is all that is taken from lark-oapi."""

import asyncio
from importlib import import_module
from typing import Any

from channels.feishu.api import dumps

Frame = Any  # the SDK's class is generated, and has no types
CONTROL, DATA = 0, 1
MOST_UNFINISHED = 16


async def frame_class() -> Frame:
    """The SDK takes seconds to import, and adopts the event loop of the thread that does so."""
    return (await asyncio.to_thread(import_module, "lark_oapi.ws.pb.pbbp2_pb2")).Frame


def ping(frames: Frame, service: int) -> bytes:
    frame = frames(SeqID=0, LogID=0, service=service, method=CONTROL)
    frame.headers.add(key="type", value="ping")
    return bytes(frame.SerializeToString())


def acknowledgement(frame: Frame, *, stored: bool) -> bytes:
    """Feishu sends an event again unless it gets its frame back with code 200."""
    frame.payload = dumps({"code": 200 if stored else 500}).encode()
    return bytes(frame.SerializeToString())


class Assembler:
    """Joins the frames of an event that was split. One left unfinished is sent again anyway."""

    def __init__(self) -> None:
        self._unfinished: dict[str, dict[int, bytes]] = {}

    def add(self, frame: Frame) -> bytes | None:
        """The event's payload, if this frame completes one."""
        headers = {header.key: header.value for header in frame.headers}
        if frame.method != DATA or headers.get("type") != "event":
            return None
        parts = self._unfinished.pop(headers["message_id"], {})
        parts[int(headers["seq"])] = frame.payload
        if len(parts) >= int(headers["sum"]):
            return b"".join(part for _, part in sorted(parts.items()))
        self._unfinished[headers["message_id"]] = parts
        if len(self._unfinished) > MOST_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return None
