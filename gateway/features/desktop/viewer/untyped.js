// Text that could not be typed where it was meant to go. The person decides what becomes of it.

import { button, el } from "./dom.js";
import { say } from "./words.js";

export class Untyped {
  text = "";
  #line = el("p");

  /** `type` returns whether it took the text. */
  constructor(type) {
    const typeIt = () => type(this.text) && this.#show("");
    this.node = el(
      "div",
      { class: "untyped", hidden: "" },
      this.#line,
      button(say("type_it"), say("type_it"), typeIt),
      button(say("discard"), say("discard"), () => this.#show("")),
    );
  }

  add(text) {
    this.#show(this.text + text);
  }

  #show(text) {
    this.text = text;
    this.node.hidden = !text;
    this.#line.textContent = say("untyped", { text });
  }
}
