// Renders a card. A new state goes into the same element, so focus and open folds survive.

import { el, fill, Keyed } from "./dom.js";
import { icon } from "./icons.js";
import { blocks } from "./tree.js";

const TONE_ICONS = { working: "spinner", attention: "alert", success: "check", failure: "close" };

export class CardView {
  node = el("article", { class: "card" });
  #parts = new Keyed();
  #buttons = new Keyed(); // one that stays as it was can be tapped at once
  #press;

  constructor(press) {
    this.#press = press;
  }

  show({ title, body, status, footer, buttons, kind, tone }, pressed = []) {
    Object.assign(this.node.dataset, { kind, tone });
    this.node.ariaLabel = title || null;
    const parts = [
      title && { id: "title", title, tone },
      body.length && { id: "body", body },
      status && { id: "status", text: status },
      footer && { id: "footer", text: footer },
      buttons.flat().length && { id: "buttons", buttons, pressed },
    ];
    fill(
      this.node,
      this.#parts.nodes(parts.filter(Boolean), (part, old) => this.#part(part, old)),
    );
    return this.node;
  }

  #part(part, old) {
    const look = { class: `card-${part.id}` };
    switch (part.id) {
      case "title": {
        const mark = TONE_ICONS[part.tone];
        return el("h2", look, mark && el("span", { class: "tone" }, icon(mark)), part.title);
      }
      case "body":
        return keepFolds(old, el("div", look, blocks(part.body)));
      case "buttons":
        return el("div", look, this.#rows(part));
      default:
        return el("p", look, part.text);
    }
  }

  #rows({ buttons, pressed }) {
    const placed = buttons.flatMap((row, y) =>
      row.map((button, x) => ({ id: `${y} ${x}`, button, pressed: pressed.includes(button.id) })),
    );
    const nodes = this.#buttons.nodes(placed, (each) => this.#button(each));
    return buttons.map((row) => el("div", {}, nodes.splice(0, row.length)));
  }

  #button({ button, pressed }) {
    const { label, style } = button;
    const onclick = () => this.#press(button);
    const attributes = { type: "button", class: `button ${style}`, disabled: pressed, onclick };
    return el("button", attributes, pressed && icon("spinner"), label);
  }
}

function keepFolds(old, body) {
  const before = old?.querySelectorAll("details") ?? [];
  body.querySelectorAll("details").forEach((fold, index) => (fold.open = before[index]?.open));
  return body;
}
