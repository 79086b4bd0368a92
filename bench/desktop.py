"""Measures the remote desktop against its targets: `python bench/desktop.py [--vp8] [FOLDER]`.

A real host shows a 1080p Xvfb screen to real Chromium, inside a network namespace that this script
makes and shapes. It needs Linux, with Xvfb, chromium, unshare, ip and tc. FOLDER gets what the
browser showed, to be read by eye. The exit status is 1 if a target was missed.
"""

import argparse
import asyncio
import base64
import io
import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from host_agent.api import desktop as api
from tests.host_agent.features.desktop.desk import Desk, click, press
from tests.support.browser import chromium, visit
from tests.support.screen import TARGET, xvfb

INSIDE = "ORCALINK_BENCH_NAMESPACE"
# ICE ignores the loopback address, and Chromium an interface with no route. The traffic still
# crosses `lo`, which is where it is shaped, both directions together.
NETWORK = """
link set lo up mtu 1500
link add near type veth peer name far
address add 10.99.0.1/24 dev near
link set near up
link set far up
route add default dev near
"""
NARROW = "tbf rate 1mbit burst 4kb latency 300ms"
CUT = "pfifo limit 0"
VIEWER = """([x, y]) => {
  const video = Object.assign(document.createElement("video"), {autoplay: true, muted: true});
  video.style.width = "390px";
  document.body.append(video);
  const spot = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const green = () => {
    spot.drawImage(video, x * video.videoWidth, y * video.videoHeight, 1, 1, 0, 0, 1, 1);
    const [r, g] = spot.getImageData(0, 0, 1, 1).data;
    return g > r;
  };
  const frame = () => new Promise(done => video.requestVideoFrameCallback((_, m) => done(m)));
  let peer, channel;
  window.bench = {
    async offer(vp8) {
      peer = new RTCPeerConnection({iceServers: []});
      const line = peer.addTransceiver("video", {direction: "recvonly"});
      const codecs = RTCRtpReceiver.getCapabilities("video").codecs;
      line.setCodecPreferences(codecs.filter(c => !(vp8 && c.mimeType == "video/H264")));
      video.srcObject = new MediaStream([line.receiver.track]);
      channel = peer.createDataChannel("input");
      setInterval(() => channel.readyState == "open" && channel.send('{"type": "ping"}'), 1000);
      await peer.setLocalDescription();
      while (peer.iceGatheringState != "complete") await new Promise(r => setTimeout(r, 10));
      return peer.localDescription.sdp;
    },
    async accept(sdp) {
      await peer.setRemoteDescription({type: "answer", sdp});
      await frame();
      while (channel.readyState != "open") await new Promise(r => setTimeout(r, 10));
    },
    send: messages => messages.forEach(message => channel.send(message)),
    async click(messages) {
      const before = green(), start = performance.now();
      bench.send(messages);
      do await frame(); while (green() == before);
      return performance.now() - start;
    },
    async decoded() {
      const stats = [...(await peer.getStats()).values()];
      return stats.find(each => each.type == "inbound-rtp").framesDecoded;
    },
    picture() {
      const canvas = document.createElement("canvas");
      [canvas.width, canvas.height] = [1920, 1080];
      canvas.getContext("2d").drawImage(video, 0, 0, 1920, 1080);
      return canvas.toDataURL().split(",")[1];
    },
  };
}"""


@contextmanager
def link(shape):
    subprocess.run(["tc", "qdisc", "add", "dev", "lo", "root", *shape.split()], check=True)
    try:
        yield
    finally:
        subprocess.run(["tc", "qdisc", "del", "dev", "lo", "root"], check=True)


class Bench:
    def __init__(self, desk, page, options):
        self.desk, self.page, self.options = desk, page, options
        self.missed = 0

    def report(self, what, figure, unit, *, least=None, most=None):
        met = figure >= least if most is None else figure <= most
        self.missed += not met
        target = f">= {least}" if most is None else f"<= {most}"
        print(f"{what:<42}{figure:8.1f} {unit:<4}{target:>9}  {'met' if met else 'MISSED'}")

    async def call(self, name, argument=None):
        return await asyncio.wait_for(self.page.evaluate(f"a => bench.{name}(a)", argument), 30)

    async def connect(self):
        await self.desk.order(api.StopViewing)
        await self.page.reload()
        await self.page.evaluate(VIEWER, TARGET)
        viewing = await self.desk.open()
        start = time.monotonic()
        offer = await self.call("offer", self.options.vp8)
        answer = await self.desk.invoke(api.Connect(viewing=viewing, sdp=offer))
        await self.call("accept", answer.sdp)
        return time.monotonic() - start

    async def toggle_scrolling(self):
        await self.call("send", [message.model_dump_json() for message in press("F5")])

    async def fps(self, seconds):
        before, start = await self.call("decoded"), time.monotonic()
        await asyncio.sleep(seconds)
        return (await self.call("decoded") - before) / (time.monotonic() - start)

    async def click(self):
        return await self.call("click", [message.model_dump_json() for message in click()])

    async def latency(self):
        samples = []
        for count in range(21):
            await asyncio.sleep(0.2 + count * 0.007)  # so as not to keep step with the frames
            samples.append(await self.click())
        return statistics.median(samples)

    async def picture(self, name):
        png = base64.b64decode(await self.call("picture"))
        if self.options.folder:
            (self.options.folder / f"{name}.png").write_bytes(png)
        return png

    async def sharpness(self, name):
        """Luma PSNR of a block of text, two seconds after it stops scrolling."""
        await self.picture(f"{name}-scrolling")
        await self.toggle_scrolling()
        await asyncio.sleep(2)
        shown = await self.picture(f"{name}-still")
        true = self.desk.download((await self.desk.order(api.TakeScreenshot)).file)
        a, b = (
            numpy.asarray(Image.open(io.BytesIO(png)).convert("L").crop((0, 0, 640, 1080)), float)
            for png in (shown, true)
        )
        return 10 * numpy.log10(255**2 / numpy.mean((a - b) ** 2))

    async def wide_link(self):
        self.report("First frame", await self.connect(), "s", most=3)
        await self.toggle_scrolling()
        await asyncio.sleep(5)
        self.report("Frame rate, scrolling", await self.fps(8), "fps", least=25)
        self.report("Input to pixel, median, scrolling", await self.latency(), "ms", most=150)
        self.report("13 px text, luma PSNR", await self.sharpness("wide"), "dB", least=35)
        await asyncio.sleep(3)
        used = time.process_time()
        await asyncio.sleep(8)
        self.report("Host CPU, still screen", (time.process_time() - used) / 8 * 100, "%", most=15)

    async def outage(self):
        await self.toggle_scrolling()
        await asyncio.sleep(3)
        with link(CUT):
            await asyncio.sleep(0.5)
            assert await self.fps(1.5) < 2, "the link was not cut"
        self.report("A click shows, after a 2 s outage", await self.click() / 1000, "s", most=3)

    async def narrow_link(self):
        with link(NARROW):
            self.report("1 Mbit/s: first frame", await self.connect(), "s", most=3)
            self.report("1 Mbit/s: frame rate, scrolling", await self.fps(20), "fps", least=10)
            self.report("1 Mbit/s: input to pixel, median", await self.latency(), "ms", most=400)
            sharpness = await self.sharpness("narrow")
            self.report("1 Mbit/s: 13 px text, luma PSNR", sharpness, "dB", least=30)


async def measure(options, root):
    async with (
        xvfb(1920, 1080) as screen,
        Desk(root).showing(screen.environment) as desk,
        chromium() as browser,
        visit(browser, "about:blank") as page,
    ):
        bench = Bench(desk, page, options)
        await bench.wide_link()
        await bench.outage()
        await bench.narrow_link()
        return bench.missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vp8", action="store_true", help="as a browser without H.264")
    parser.add_argument("folder", nargs="?", type=Path)
    options = parser.parse_args()
    if INSIDE not in os.environ:
        environment = {INSIDE: "1", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
        command = ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv]
        os.execvpe("unshare", command, os.environ | environment)
    subprocess.run(["ip", "-batch", "-"], input=NETWORK, text=True, check=True)
    if options.folder:
        options.folder.mkdir(parents=True, exist_ok=True)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start")
    with TemporaryDirectory() as root:
        sys.exit(1 if asyncio.run(measure(options, Path(root))) else 0)


if __name__ == "__main__":
    main()
