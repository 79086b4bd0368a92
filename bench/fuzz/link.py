"""DeviceLink's frames, its stream of pieces, and invites."""

import base64
import zlib
from contextlib import suppress

from bench.fuzz.target import Target, text_of
from relay.envelope import Admissions, Frame, Hello, Kind, parse
from relay.errors import ErrorCode, LinkError
from relay.invite import Invite
from relay.stream import Lane, Message, Stream, Verb

DEVICE = "ab" * 16


def envelope() -> Target:
    """A frame that is read is written back as the same bytes."""

    def check(data: bytes) -> None:
        frame = Frame.decode(data)
        assert frame.encode() == data
        assert isinstance(frame.code, ErrorCode)
        if model := {Kind.HELLO: Hello, Kind.ROSTER: Admissions}.get(frame.kind):
            read = parse(model, frame.payload)
            assert parse(model, read.model_dump_json().encode()) == read

    payloads = {
        Kind.HELLO: Hello(role="member", device=DEVICE, credential="c").model_dump_json(),
        Kind.ROSTER: Admissions(members={DEVICE: "h"}, tickets={"t"}).model_dump_json(),
        Kind.ERROR: "busy",
        Kind.DATA: "text",
    }
    seeds = [Frame(kind, 7, DEVICE, payload=p.encode()).encode() for kind, p in payloads.items()]
    return Target(check, seeds, (LinkError,))


def stream() -> Target:
    """How the bytes are cut changes nothing, and what was read can be sent again."""

    def check(data: bytes) -> None:
        whole, bit_by_bit, receiver = [], [], Stream(256)
        with suppress(LinkError):
            whole.extend(Stream(256).receive(data))
        try:
            for at in range(0, len(data), 3):
                bit_by_bit.extend(receiver.receive(data[at : at + 3]))
        finally:
            assert whole == bit_by_bit
        for message in whole:
            assert list(Stream().receive(_sent(message))) == [message]

    messages = [Message(lane, verb, 1, "名.x", b"body") for lane in Lane for verb in Verb]
    return Target(check, [*map(_sent, messages), _sent(*messages)], (LinkError,))


def _sent(*messages: Message) -> bytes:
    sender = Stream()
    for message in messages:
        sender.send(message)
    return b"".join(sender.output())


def invite() -> Target:
    """What is read is read the same when printed, in capitals, or broken over lines."""

    def check(data: bytes) -> None:
        text = text_of(data)
        if data.startswith(b"#"):  # the rest gets a right checksum, which no mutation would find
            signed = zlib.crc32(data[1:]).to_bytes(4) + data[1:]
            text = "orca1" + base64.b32encode(signed).decode()
        read = Invite.parse(text)
        printed = str(read)
        assert Invite.parse(printed) == read
        assert Invite.parse(f"“{printed[:20].upper()}\r\n{printed[20:]}”") == read

    sample = Invite("https://relay.example", DEVICE, "01" * 12, "02" * 16)
    seeds = [str(sample).encode(), f"orcalink pair {sample}".encode()]
    return Target(check, [*seeds, b"#" + bytes(44) + b"http://relay.example:80"], (LinkError,))
