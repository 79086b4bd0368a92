// The fallback: JPEG frames and input, relayed by the gateway over its link to the workstation.

import { el } from "./dom.js";
import { pause } from "./waiting.js";

const MOST_AT_ONCE = 500; // messages
const WIDTHS = [640, 960, 1280, 1920];
const QUICK_MS = 300;
const SLOW_MS = 2000; // a still screen alone holds a reply for about a second
const INPUT_POLL_MS = 10;

export class StillsRoute {
  name = "stills";
  picture = el("canvas");
  #pass;
  #hear;
  #waiting = [];
  #closed = false;
  #shown = 0;
  #size = WIDTHS.length - 1;

  constructor(pass, hear) {
    this.#pass = pass;
    this.#hear = hear;
  }

  async open() {
    await this.#nextFrame();
    return true;
  }

  /** Rejects when the gateway or the workstation cannot be reached. */
  run() {
    const repeat = async (step) => {
      while (!this.#closed) await step.call(this);
    };
    return Promise.all([repeat(this.#nextFrame), repeat(this.#sendWaiting)]);
  }

  send(message) {
    if (message.type === "move" && this.#waiting.at(-1)?.type === "move") this.#waiting.pop();
    this.#waiting.push(message);
  }

  close() {
    this.#closed = true;
  }

  async #sendWaiting() {
    if (!this.#waiting.length) return pause(INPUT_POLL_MS);
    const sending = this.#waiting.splice(0, MOST_AT_ONCE);
    const { messages } = await this.#pass.call("input", { messages: sending });
    messages.forEach(this.#hear);
    const number = Math.max(...sending.map((message) => message.number ?? 0));
    this.#hear({ type: "confirmed", number });
  }

  async #nextFrame() {
    const asked = performance.now();
    const frame = await this.#pass.call("frame", { after: this.#shown, width: WIDTHS[this.#size] });
    const took = performance.now() - asked;
    if (took > SLOW_MS && this.#size > 0) this.#size--;
    if (took < QUICK_MS && this.#size < WIDTHS.length - 1) this.#size++;
    if (frame.status) this.#hear(frame.status);
    if (!frame.jpeg) return;
    await this.#draw(Uint8Array.from(atob(frame.jpeg), (byte) => byte.charCodeAt(0)));
    this.#shown = frame.number;
  }

  async #draw(jpeg) {
    const image = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
    Object.assign(this.picture, { width: image.width, height: image.height });
    this.picture.getContext("2d").drawImage(image, 0, 0);
    image.close();
  }
}
