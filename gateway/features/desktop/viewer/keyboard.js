// The text box that calls up the soft keyboard, and the keys that a phone lacks.

import { button, el, icon } from "./dom.js";
import { chord, hasKey, keyOf, LONGEST_TEXT, modifiersOf, textMessages } from "./keys.js";
import { say } from "./words.js";

const KEYS = { Escape: "Esc", Tab: "Tab" };
const MODIFIERS = { Control: "Ctrl", Alt: "Alt", Meta: "Cmd" };
const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
// Android reports Backspace only by what it deletes, so the box in use is never quite empty.
const PAD = "\u200b";

export class Keyboard {
  #send;
  #tell;
  #composing = false;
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
    onbeforeinput: (event) => this.#beforeInput(event),
    oninput: (event) => this.#input(event),
    oncompositionstart: () => (this.#composing = true),
    oncompositionend: () => {
      this.#composing = false;
      this.#typeBox();
    },
    onfocus: () => this.#typeBox(),
    onblur: () => this.#typeBox(),
    onclick: () => this.#composing || this.#typeBox(), // which puts the caret behind the pad
  });

  /** `send` takes messages, and `tell` shows a notice. */
  constructor(send, tell) {
    this.#send = send;
    this.#tell = tell;
    const keys = (faces) =>
      Object.entries(faces).map(([key, face]) => button(face, face, () => this.#press(key)));
    const named = (name, key) => button(say(name), icon(name), () => this.#press(key));
    const edits = [named("backspace", "Backspace"), named("enter", "Enter")];
    const paste = button(say("paste"), icon("paste"), () => this.#paste());
    this.node = el(
      "footer",
      {},
      el("div", { class: "keys" }, ...keys(KEYS), ...this.#latches.values(), ...keys(ARROWS)),
      el("div", { class: "typing" }, this.#box, ...edits, paste),
    );
  }

  /** What is being composed. */
  get text() {
    return this.#box.value.replace(PAD, "");
  }

  focus() {
    this.#box.focus({ preventScroll: true });
  }

  /** Types what is being composed. Only losing the focus makes an input method start afresh. */
  commit() {
    if (!this.#composing) return;
    this.#box.blur();
    this.#composing = false;
    this.focus();
  }

  /** The modifiers for one key or click: those latched, which this spends, and those held. */
  takeModifiers(event = {}) {
    const latched = this.#latched();
    for (const node of this.#latches.values()) node.setAttribute("aria-pressed", false);
    return [...new Set([...latched, ...modifiersOf(event)])];
  }

  #latch(face) {
    const node = button(face, face, () => {
      this.commit();
      node.setAttribute("aria-pressed", !isPressed(node));
    });
    return node;
  }

  #latched() {
    return [...this.#latches].filter(([, node]) => isPressed(node)).map(([key]) => key);
  }

  #keyDown(event) {
    const key = keyOf(event);
    if (!key) return;
    event.preventDefault();
    this.#press(key, event);
  }

  #beforeInput(event) {
    if (this.text || !/^delete\w+Backward$/.test(event.inputType)) return;
    event.preventDefault();
    this.#press("Backspace");
  }

  #input({ isComposing }) {
    // Text stays in the box while an input method composes it, unless it completes a shortcut.
    if (!isComposing) this.#typeBox();
    else if (this.#latched().length) this.commit();
  }

  #press(key, event) {
    this.commit();
    this.#send(...chord([...this.takeModifiers(event), key]));
  }

  #typeBox() {
    const { text } = this;
    const rest = document.activeElement === this.#box ? PAD : "";
    if (this.#box.value !== rest) this.#box.value = rest;
    if (rest) this.#box.setSelectionRange(rest.length, rest.length);
    if (text) this.#type(text);
  }

  #type(text) {
    if ([...text].length > LONGEST_TEXT) return this.#tell(say("too_long", { n: LONGEST_TEXT }));
    const held = this.takeModifiers();
    if (held.length && hasKey(text)) this.#send(...chord([...held, text.toLowerCase()]));
    else this.#send(...textMessages(text));
  }

  async #paste() {
    try {
      const text = await navigator.clipboard.readText();
      this.commit();
      if (text) this.#type(text);
    } catch {
      // Plain HTTP has no clipboard, and some browsers within chat apps refuse it.
      this.#tell(say("paste_here"));
      this.focus();
    }
  }
}

const isPressed = (node) => node.getAttribute("aria-pressed") === "true";
