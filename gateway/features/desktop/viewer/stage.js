// Shows the picture, zoomed and panned, and reads fingers and the mouse on it.

import { el } from "./dom.js";
import { place, shifted, toPicture, WHOLE } from "./geometry.js";
import { follow, IDLE } from "./gestures.js";

const LINGER_MS = 500;
const BUTTONS = ["left", "middle", "right"];
const WHEEL_SCALES = [1 / 4, 8, 100]; // by `deltaMode`, to about the travel of a finger

export class Stage {
  node = el("main", { class: "stage" });
  #act;
  #picture = null;
  #monitor = { width: 16, height: 9 };
  #view = WHOLE;
  #gesture = IDLE;
  #lingering;

  /** `act` gets each action of `gestures.js`, whether it came from fingers or a mouse. */
  constructor(act) {
    this.#act = act;
    for (const kind of ["down", "move", "up", "cancel"]) {
      this.node.addEventListener(`pointer${kind}`, (event) => this.#pointed(kind, event));
    }
    this.node.addEventListener("wheel", (event) => this.#wheeled(event), { passive: false });
    // These would take the focus from the text box, or bring up the browser's own menu or zoom.
    for (const name of ["mousedown", "contextmenu", "gesturestart"]) {
      this.node.addEventListener(name, (event) => event.preventDefault());
    }
    new ResizeObserver(() => this.#layOut()).observe(this.node);
  }

  show(picture) {
    this.#picture = picture;
    this.node.replaceChildren(picture);
    this.#layOut();
  }

  fit(monitor) {
    const { width, height } = this.#monitor;
    if (monitor.width !== width || monitor.height !== height) this.#view = WHOLE;
    this.#monitor = monitor;
    this.#layOut();
  }

  locate(at) {
    return toPicture(this.#box(), at);
  }

  shift(action) {
    this.#view = shifted(this.#view, this.node.getBoundingClientRect(), this.#monitor, action);
    this.#layOut();
  }

  /** A ring under the finger, to show that a long press has been felt. */
  mark({ at }) {
    const ring = el("div", { class: "ring", onanimationend: () => ring.remove() });
    Object.assign(ring.style, { left: `${at.x}px`, top: `${at.y}px` });
    this.node.append(ring);
  }

  #box() {
    return place(this.#view, this.node.getBoundingClientRect(), this.#monitor);
  }

  #layOut() {
    for (const [side, length] of Object.entries(this.#box())) {
      this.#picture?.style.setProperty(side, `${length}px`);
    }
  }

  #at({ clientX, clientY }) {
    const { left, top } = this.node.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  #pointed(kind, event) {
    const at = this.#at(event);
    if (kind === "down") this.node.setPointerCapture(event.pointerId);
    if (event.pointerType === "mouse") {
      const action = { down: "press", move: "point" }[kind] ?? "release";
      this.#act({ kind: action, at, button: BUTTONS[event.button], event });
      return;
    }
    const touch = { kind, id: event.pointerId, ...at, pans: this.#view.zoom > 1 };
    if (kind === "down") {
      clearTimeout(this.#lingering);
      this.#lingering = setTimeout(() => this.#touched({ ...touch, kind: "linger" }), LINGER_MS);
    }
    this.#touched(touch);
  }

  #touched(touch) {
    const { state, actions } = follow(this.#gesture, touch);
    this.#gesture = state;
    actions.forEach(this.#act);
  }

  #wheeled(event) {
    event.preventDefault();
    const at = this.#at(event);
    const scale = WHEEL_SCALES[event.deltaMode];
    const by = { x: event.deltaX * scale, y: event.deltaY * scale };
    // A pinch on a trackpad arrives as the wheel with Ctrl.
    const zoom = { kind: "shift", from: at, to: at, factor: Math.exp(-by.y / 50) };
    this.#act(event.ctrlKey ? zoom : { kind: "scroll", at, by });
  }
}
