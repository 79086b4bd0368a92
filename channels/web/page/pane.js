// The pane beside the conversation, for the open chat's latest card that asks to stand there.

import { el, fill, Keyed } from "./dom.js";
import { EntryView } from "./entry.js";
import { iconButton } from "./icons.js";
import { say } from "./setup.js";

export class Pane extends EventTarget {
  #wide = matchMedia("(min-width: 1100px)");
  #content = el("div", { class: "pane-content" });
  #closer = iconButton("close", say("close_pane"), () => this.#toggle(this.opener));
  opener = iconButton("pane", say("open_pane"), () => this.#toggle(this.#closer));
  node = el(
    "aside",
    { "aria-label": say("pane"), hidden: true },
    el("header", {}, el("h2", {}, say("pane")), this.#closer),
    this.#content,
  );
  #rows = new Keyed();
  #closed = new Set(); // of cards, so that a new one opens the pane again
  #latest;
  #view;
  #newView;

  constructor(server, actions) {
    super();
    this.#newView = () => new EntryView(server, actions);
    this.#wide.addEventListener("change", () => this.dispatchEvent(new Event("change")));
  }

  /** Returns the items that are left for the conversation: all of them, while the pane is shut. */
  take(items) {
    const latest = this.#wide.matches && items.findLast(({ card }) => card?.aside);
    const shown = latest && !this.#closed.has(latest.id) ? [latest] : [];
    this.#latest = latest;
    this.node.hidden = !shown.length;
    this.opener.hidden = !latest || !this.node.hidden;
    fill(
      this.#content,
      this.#rows.nodes(shown, (item, old) => this.#row(item, old)),
    );
    return items.filter((item) => item !== shown[0]);
  }

  #row(item, old) {
    if (!old) this.#view = this.#newView();
    return this.#view.show(item);
  }

  #toggle(nextFocus) {
    if (!this.#closed.delete(this.#latest.id)) this.#closed.add(this.#latest.id);
    this.dispatchEvent(new Event("change"));
    nextFocus.focus();
  }
}
