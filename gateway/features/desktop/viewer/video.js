// The fast route: WebRTC video and a data channel, straight to the workstation or through TURN.

import { el } from "./dom.js";
import { happens, pause, PULSE_MS } from "./waiting.js";

const GATHER_MS = 1500; // a server that has not answered by then is done without
const OPEN_MS = 6000;
const MOST_UNANSWERED = 5; // pings. Counted rather than timed, as a hidden tab's timers stall.

export class VideoRoute {
  name = "video";
  picture = el("video", { autoplay: "", playsinline: "" });
  #pass;
  #hear;
  #peer;
  #channel;
  #unanswered = 0;
  #sent = 0; // the number of the latest input
  #pinged = []; // what that was at each ping, whose answer confirms it

  constructor(pass, hear) {
    this.#pass = pass;
    this.#hear = hear;
    this.picture.muted = true;
  }

  /** Resolves to whether it got through. */
  async open() {
    if (!globalThis.RTCPeerConnection) return false;
    const peer = this.#create((await this.#pass.call("ice")).servers);
    const isComplete = () => peer.iceGatheringState === "complete";
    const gathered = happens(peer, "icegatheringstatechange", GATHER_MS, isComplete);
    await peer.setLocalDescription(await peer.createOffer());
    await gathered;
    const { sdp } = await this.#pass.call("connect", { sdp: peer.localDescription.sdp });
    const opened = happens(this.#channel, "open", OPEN_MS);
    const taken = peer.setRemoteDescription({ type: "answer", sdp });
    return taken.then(() => opened).catch(() => false);
  }

  /** Resolves when the workstation has fallen silent. */
  async run() {
    this.picture.play().catch(console.info); // a phone that is saving power ignores `autoplay`
    while (this.#channel.readyState === "open" && this.#unanswered++ < MOST_UNANSWERED) {
      this.#pinged.push(this.#sent);
      this.send({ type: "ping" });
      await pause(PULSE_MS);
    }
  }

  send(message) {
    this.#sent = message.number ?? this.#sent;
    if (this.#channel.readyState === "open") this.#channel.send(JSON.stringify(message));
  }

  close() {
    this.#peer?.close();
  }

  #create(servers) {
    const iceServers = servers.map((server) => (server.username ? server : { urls: server.urls }));
    const peer = (this.#peer = new RTCPeerConnection({ iceServers, bundlePolicy: "max-bundle" }));
    const { receiver } = peer.addTransceiver("video", { direction: "recvonly" });
    receiver.jitterBufferTarget = 0;
    this.picture.srcObject = new MediaStream([receiver.track]);
    this.#channel = peer.createDataChannel("input");
    this.#channel.onmessage = ({ data }) => {
      this.#unanswered = 0;
      const message = JSON.parse(data);
      const isPong = message.type === "pong";
      this.#hear(isPong ? { type: "confirmed", number: this.#pinged.shift() ?? 0 } : message);
    };
    return peer;
  }
}
