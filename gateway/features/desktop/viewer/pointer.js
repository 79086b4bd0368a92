// Turns gestures into the workstation's mouse.

import { isOnPicture, nearestOnPicture } from "./geometry.js";
import { distance } from "./gestures.js";
import { keyMessages } from "./keys.js";

const PIXELS_A_NOTCH = 24;
const MOST_NOTCHES = 50;
const DOUBLE_MS = 400;
const DOUBLE_SLOP = 20; // CSS pixels

export class Pointer {
  #send;
  #locate;
  #takeModifiers;
  #held = null;
  #lastClick = { time: -Infinity };
  #unscrolled = { x: 0, y: 0 };

  /** `locate` takes a point on the stage to one on the picture. */
  constructor(send, locate, takeModifiers) {
    this.#send = send;
    this.#locate = locate;
    this.#takeModifiers = takeModifiers;
  }

  click({ at, button }) {
    // No finger lands twice on one pixel, and a double click has to.
    const last = this.#lastClick;
    const again = performance.now() - last.time < DOUBLE_MS && distance(last.at, at) < DOUBLE_SLOP;
    this.#lastClick = { at: again ? last.at : at, time: performance.now() };
    this.press({ at: this.#lastClick.at, button });
    this.release(this.#lastClick);
  }

  press({ at, button = "left", event }) {
    const point = this.#locate(at);
    if (this.#held || !isOnPicture(point)) return;
    const keys = this.#takeModifiers(event);
    this.#held = { button, keys };
    this.#send(...keyMessages(keys, true), { type: "button", ...point, button, down: true });
  }

  point({ at }) {
    const point = this.#locate(at);
    if (this.#held || isOnPicture(point)) this.#send({ type: "move", ...nearestOnPicture(point) });
  }

  release({ at }) {
    if (!this.#held) return;
    const { button, keys } = this.#held;
    const point = nearestOnPicture(this.#locate(at));
    this.#held = null;
    this.#send({ type: "button", ...point, button, down: false }, ...keyMessages(keys, false));
  }

  scroll({ at, by }) {
    const [dx, dy] = ["x", "y"].map((axis) => {
      const pixels = this.#unscrolled[axis] + by[axis];
      this.#unscrolled[axis] = pixels % PIXELS_A_NOTCH;
      return Math.max(-MOST_NOTCHES, Math.min(MOST_NOTCHES, Math.trunc(pixels / PIXELS_A_NOTCH)));
    });
    if (dx || dy) this.#send({ type: "wheel", ...nearestOnPicture(this.#locate(at)), dx, dy });
  }
}
