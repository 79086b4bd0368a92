"""The long connection's protobuf frames, by lark-oapi's own class for them."""

from typing import Any

from channels.bounded import keep
from channels.feishu.api import dumps
from channels.feishu.sdk import import_part

Frame = Any  # the SDK's class is generated, and has no types
FRAME = import_part("ws.pb.pbbp2_pb2").Frame
CONTROL, DATA = 0, 1
MOST_UNFINISHED = 16


def ping(service: int) -> bytes:
    frame = FRAME(SeqID=0, LogID=0, service=service, method=CONTROL)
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
        keep(self._unfinished, headers["message_id"], parts, MOST_UNFINISHED)
        return None
