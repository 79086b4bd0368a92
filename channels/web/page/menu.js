// The commands that match what is being typed.

import { el, fill } from "./dom.js";
import { language, say } from "./setup.js";

export class Menu {
  node = el("div", { id: "menu", class: "menu", role: "listbox", "aria-label": say("commands") });
  commands = [];
  #field;
  #matches = [];
  #index = 0;

  constructor(field) {
    this.#field = field;
    field.setAttribute("aria-controls", "menu");
    field.addEventListener("input", () => this.filter());
    field.addEventListener("blur", () => this.#offer([]));
    this.node.onmousedown = (event) => event.preventDefault(); // the field keeps the focus
    this.#offer([]);
  }

  /** Whether the key was the menu's. Enter on a command typed in full is not. */
  handle({ key }) {
    const chosen = this.#matches[this.#index];
    if (!chosen) return false;
    const step = { ArrowDown: 1, ArrowUp: this.#matches.length - 1 }[key];
    if (step) this.#offer(this.#matches, (this.#index + step) % this.#matches.length);
    else if (key === "Escape") this.#offer([]);
    else if (key === "Tab" || (key === "Enter" && chosen.command !== this.#typed))
      this.#pick(chosen);
    else return false;
    return true;
  }

  get #typed() {
    return /^[/!](\w*)$/.exec(this.#field.value.normalize("NFKC").toLowerCase())?.[1];
  }

  filter() {
    const typed = this.#typed;
    const matches = this.commands.filter(({ command }) => command.startsWith(typed ?? " "));
    this.#offer(
      matches,
      Math.max(
        0,
        matches.findIndex(({ command }) => command === typed),
      ),
    );
  }

  #pick({ command }) {
    this.#field.value = `/${command} `;
    this.#field.dispatchEvent(new Event("input"));
  }

  #offer(matches, index = 0) {
    this.#matches = matches;
    this.#index = index;
    const options = matches.map((entry, place) => this.#option(entry, place === index));
    fill(this.node, options).hidden = !options.length;
    options[index]?.scrollIntoView({ block: "nearest" });
    this.#field.setAttribute("aria-activedescendant", options[index]?.id ?? "");
  }

  #option(entry, selected) {
    const attributes = {
      id: `command-${entry.command}`,
      role: "option",
      "aria-selected": `${selected}`,
    };
    return el(
      "div",
      { ...attributes, onclick: () => this.#pick(entry) },
      el("code", {}, `/${entry.command}`),
      el("span", {}, entry.summaries[language]),
    );
  }
}
