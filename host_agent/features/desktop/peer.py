"""One WebRTC connection to a browser: the screen's track, and the data channel."""

import asyncio
import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from aiortc import (
    RTCConfiguration,
    RTCDataChannel,
    RTCIceServer,
    RTCPeerConnection,
    RTCRemoteInboundRtpStreamStats,
    RTCRtpSender,
    RTCSessionDescription,
)
from aiortc.stats import RTCOutboundRtpStreamStats
from pydantic import TypeAdapter, ValidationError

from host_agent.api.desktop import FromViewer, IceServer, Status, ToViewer
from host_agent.features.desktop.encoder import Codec
from host_agent.features.desktop.quality import Ladder, Report
from host_agent.features.desktop.screen import Screen
from host_agent.features.desktop.track import ScreenTrack

log = logging.getLogger(__name__)

ANSWER_SECONDS = 15
FLUSH_SECONDS = 0.3  # for the last message to leave
CLOSE_SECONDS = 5
REPORT_SECONDS = 1
FEW_PACKETS = 30  # one lost out of a still screen's handful is not congestion
MOST_UNSENT = 64 * 1024
PREFERRED = ("video/H264", "video/VP8", "video/rtx")
# A browser hides its local addresses behind names that take seconds to fail. Its own checks reveal
# them anyway, provided that we do not take its list of candidates for complete.
HIDDEN = re.compile(r"^a=(candidate:(\S+ ){4}\S+\.local .*|end-of-candidates\s*?)\n", re.MULTILINE)
MESSAGES: TypeAdapter[FromViewer] = TypeAdapter(FromViewer)


class Listener(Protocol):
    def status(self) -> Status: ...

    def receive(self, message: FromViewer) -> ToViewer | None: ...

    def release(self) -> None: ...

    def fail(self) -> None: ...


class Peer:
    def __init__(self, screen: Screen, listener: Listener, servers: Sequence[IceServer]) -> None:
        self._screen = screen
        self._listener = listener
        # Always a list: given none, aiortc would ask a public STUN server.
        ice = [RTCIceServer(list(each.urls), each.username, each.credential) for each in servers]
        self._connection = RTCPeerConnection(RTCConfiguration(ice))
        self._connection.on("datachannel", self._adopt)
        self._video = self._connection.addTransceiver("video", "sendonly")
        self._channel: RTCDataChannel | None = None
        self._sent_status: Status | None = None
        self._ladder = Ladder(time.monotonic())

    async def answer(self, offer: str) -> str:
        """The SDP answer, which is empty if the offer is of no use."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._negotiate(HIDDEN.sub("", offer))
        except Exception as error:  # aiortc's parser raises whatever a bad line happens to cause
            log.warning("A desktop viewer's offer could not be answered: %s", type(error).__name__)
            return ""

    async def adapt(self) -> None:
        """Follows the browser's reports, until cancelled."""
        last_report, packets, lost, octets, then = None, 0, 0, 0, time.monotonic()
        while True:
            await asyncio.sleep(REPORT_SECONDS)
            stats = {type(each): each for each in (await self._video.sender.getStats()).values()}
            report = stats.get(RTCRemoteInboundRtpStreamStats)
            if report and report.timestamp != last_report:
                now, sent = time.monotonic(), stats[RTCOutboundRtpStreamStats]
                loss = (report.packetsLost - lost) / max(sent.packetsSent - packets, FEW_PACKETS)
                bitrate = 8 * (sent.bytesSent - octets) / (now - then)
                self._ladder.adapt(Report(loss, report.roundTripTime, bitrate), now)
                last_report, lost, then = report.timestamp, report.packetsLost, now
                packets, octets = sent.packetsSent, sent.bytesSent

    def send_status(self) -> None:
        """Sends the status if it has changed: monitors come, go and change size."""
        if (status := self._listener.status()) != self._sent_status and self._send(status):
            self._sent_status = status

    async def close(self, last_message: ToViewer | None = None) -> None:
        self._video.sender.replaceTrack(None)
        if self._channel:
            self._channel.remove_all_listeners()
        if last_message and self._send(last_message):
            await asyncio.sleep(FLUSH_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._connection.close(), CLOSE_SECONDS)

    async def _negotiate(self, offer: str) -> str:
        known = RTCRtpSender.getCapabilities("video").codecs
        self._video.setCodecPreferences([c for n in PREFERRED for c in known if c.mimeType == n])
        await self._connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
        # Any other media would be received, and decoded into a queue that nobody empties.
        if self._video.mid is None or self._connection.getTransceivers() != [self._video]:
            raise ValueError("the offer is not for one video alone")
        answer = await self._connection.createAnswer()
        codec: Codec = "libx264" if " H264/" in answer.sdp else "libvpx"
        track = ScreenTrack(self._screen, codec, self._ladder, self._listener.fail)
        self._video.sender.replaceTrack(track)
        # aiortc tells only its own encoders of a keyframe request, which is why it is pinned.
        self._video.sender._send_keyframe = track.want_keyframe  # type: ignore[method-assign]
        await self._connection.setLocalDescription(answer)
        return self._connection.localDescription.sdp

    def _adopt(self, channel: RTCDataChannel) -> None:
        if self._channel is None:
            self._channel = channel
            channel.on("message", self._receive)
            channel.on("close", self._listener.release)
            self.send_status()

    def _receive(self, text: str | bytes) -> None:
        with suppress(ValidationError):
            if reply := self._listener.receive(MESSAGES.validate_json(text)):
                self._send(reply)

    def _send(self, message: ToViewer) -> bool:
        channel = self._channel
        if not channel or channel.readyState != "open" or channel.bufferedAmount > MOST_UNSENT:
            return False
        channel.send(message.model_dump_json())
        return True
