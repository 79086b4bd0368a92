"""A host with a screen, and viewers that speak to it as a gateway and a browser would."""

import asyncio
import base64
import io
import json
from contextlib import asynccontextmanager, suppress

from aiortc import RTCConfiguration, RTCPeerConnection, RTCRtpReceiver, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError
from PIL import Image

from host_agent.agent import open_host
from host_agent.api import desktop as api
from host_agent.settings import HostSettings
from tests.host_agent.rig import Rig
from tests.support.harnesses import bare_environment
from tests.support.screen import TARGET


class Desk(Rig):
    @asynccontextmanager
    async def showing(self, environment, **changes):
        table = {"projects": {"shop": str(self.project)}, "desktop": "control"}
        async with open_host(
            HostSettings.model_validate(table | self.settings | changes),
            owner="ada",
            folder=self.data,
            environment=bare_environment(self.home) | environment,
            secrets=[],
        ) as self.host:
            yield self

    async def open(self, **fields):
        opened = await self.order(api.OpenViewing, **fields)
        assert opened.refusal is None
        return opened.viewing

    async def send(self, viewing, *messages):
        return await self.invoke(api.SendInput(viewing=viewing, messages=messages))

    async def frame(self, viewing, **fields):
        return await self.invoke(api.NextFrame(viewing=viewing, **fields))

    async def journalled(self, kind):
        await self.catch_up()
        name = kind.model_fields["kind"].default
        return [kind(**e.event.model_dump()) for e in self.entries if e.event.kind == name]

    async def ending(self, kind=api.WatchingEnded):
        async with asyncio.timeout(60):
            while not (found := await self.journalled(kind)):
                await asyncio.sleep(0.02)
        return found[-1]


def click(at=TARGET, button="left"):
    return [api.Button(x=at[0], y=at[1], button=button, down=down) for down in (True, False)]


def press(*keys):
    """Together, as a shortcut."""
    downs = [api.Key(key=key, down=True) for key in keys]
    return downs + [api.Key(key=key, down=False) for key in reversed(keys)]


def image_of(frame):
    return Image.open(io.BytesIO(base64.b64decode(frame.jpeg)))


def target_is(image, colour):
    seen = image.getpixel((int(TARGET[0] * image.width), int(TARGET[1] * image.height)))
    return all(abs(a - b) < 40 for a, b in zip(seen, colour, strict=True))


class Viewer:
    def __init__(self, codec):
        self.connection = RTCPeerConnection(RTCConfiguration([]))
        self.video = self.connection.addTransceiver("video", "recvonly")
        known = RTCRtpReceiver.getCapabilities("video").codecs
        self.video.setCodecPreferences([c for c in known if c.mimeType[6:] in codec])
        self.channel = self.connection.createDataChannel("input")
        self.heard, self.frames = [], []
        self.channel.on("message", lambda text: self.heard.append(json.loads(text)))

    async def watch(self):
        with suppress(MediaStreamError):
            while True:
                self.frames.append(await self.video.receiver.track.recv())

    def send(self, *messages):
        for message in messages:
            self.channel.send(message.model_dump_json())

    def shows(self, colour):
        return self.frames and target_is(self.frames[-1].to_image(), colour)


@asynccontextmanager
async def connected(desk, viewing, codec="VP8 H264"):
    viewer = Viewer(codec)
    connection = viewer.connection
    try:
        await connection.setLocalDescription(await connection.createOffer())
        answer = await desk.invoke(
            api.Connect(viewing=viewing, sdp=connection.localDescription.sdp)
        )
        viewer.sdp = answer.sdp
        await connection.setRemoteDescription(RTCSessionDescription(answer.sdp, "answer"))
        watching = asyncio.create_task(viewer.watch())
        yield viewer
        watching.cancel()
    finally:
        await connection.close()
