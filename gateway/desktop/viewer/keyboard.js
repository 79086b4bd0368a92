// The text box that calls up the soft keyboard, and the keys that a phone lacks.

import { button, el, icon } from "./dom.js";
import { chord, hasKey, keyOf, LONGEST_TEXT, modifiersOf } from "./keys.js";
import { say } from "./words.js";

const KEYS = { Escape: "Esc", Tab: "Tab" };
const MODIFIERS = { Control: "Ctrl", Alt: "Alt", Meta: "Cmd" };
const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

export class Keyboard {
  #send;
  #tell;
  #latches = new Map(Object.entries(MODIFIERS).map(([key, face]) => [key, this.#latch(face)]));
  #box = el("textarea", {
    rows: 1,
    placeholder: say("type_here"),
    "aria-label": say("type_here"),
    autocapitalize: "off",
    autocomplete: "off",
    autocorrect: "off",
    spellcheck: "false",
    onkeydown: (event) => this.#keyDown(event),
    // Text stays in the box while an input method composes it, unless it completes a shortcut.
    oninput: (event) => (!event.isComposing || this.#latched().length) && this.#typeBox(),
    oncompositionend: () => this.#typeBox(),
  });

  /** `send` takes messages and returns whether they went; `tell` shows a notice. */
  constructor(send, tell) {
    this.#send = send;
    this.#tell = tell;
    const keys = (faces) =>
      Object.entries(faces).map(([key, face]) => button(face, face, () => this.#press(key)));
    const paste = button(say("paste"), icon("paste"), () => this.#paste());
    this.node = el(
      "footer",
      {},
      el("div", { class: "keys" }, ...keys(KEYS), ...this.#latches.values(), ...keys(ARROWS)),
      el("div", { class: "typing" }, this.#box, paste),
    );
  }

  focus() {
    this.#box.focus({ preventScroll: true });
  }

  /** The modifiers for one key or click: those latched, which this spends, and those held. */
  takeModifiers(event = {}) {
    const latched = this.#latched();
    for (const node of this.#latches.values()) node.setAttribute("aria-pressed", false);
    return [...new Set([...latched, ...modifiersOf(event)])];
  }

  #latch(face) {
    const node = button(face, face, () => {
      this.#typeBox();
      node.setAttribute("aria-pressed", !isPressed(node));
    });
    return node;
  }

  #latched() {
    return [...this.#latches].filter(([, node]) => isPressed(node)).map(([key]) => key);
  }

  #keyDown(event) {
    const key = keyOf(event);
    // What could not be sent is still in the box, and can be corrected there.
    if (!key || (this.#box.value && key !== "Enter")) return;
    event.preventDefault();
    this.#press(key, event);
  }

  #press(key, event) {
    this.#typeBox();
    if (!this.#box.value) this.#send(...chord([...this.takeModifiers(event), key]));
  }

  #typeBox() {
    const text = this.#box.value;
    if (text && this.#type(text)) this.#box.value = "";
  }

  #type(text) {
    if ([...text].length > LONGEST_TEXT) return this.#tell(say("too_long", { n: LONGEST_TEXT }));
    const held = this.takeModifiers();
    if (held.length && hasKey(text)) return this.#send(...chord([...held, text.toLowerCase()]));
    return this.#send({ type: "text", text: text.toWellFormed?.() ?? text });
  }

  async #paste() {
    try {
      this.#box.value += await navigator.clipboard.readText();
      this.#typeBox();
    } catch {
      // Plain HTTP has no clipboard, and some browsers within chat apps refuse it.
      this.#tell(say("paste_here"));
      this.focus();
    }
  }
}

const isPressed = (node) => node.getAttribute("aria-pressed") === "true";
