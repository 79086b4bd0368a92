// One row of the transcript: a card, a message or files, with its time and its actions.

import { CardView } from "./card.js";
import { el, fill, Keyed } from "./dom.js";
import { fileView } from "./files.js";
import { icon, iconButton } from "./icons.js";
import { say, timeText } from "./setup.js";

export class EntryView {
  node = el("div");
  #files = new Keyed();
  #meta = new Keyed();
  #card;
  #server;
  #actions;

  /** `actions` has act(fields), ask(wording, fields), discard(act) and quote(id, text). */
  constructor(server, actions) {
    this.#server = server;
    this.#actions = actions;
  }

  show(item) {
    this.node.className = `entry ${item.from_bot ? "theirs" : "mine"}`;
    if (item.removed) return fill(this.node, el("p", { class: "recalled" }, say("recalled")));
    const { card, pressed, ...rest } = item;
    const files = this.#files.nodes(item.files, (file) => fileView(file, this.#server));
    const meta = this.#meta.nodes([rest], () => this.#metaLine(item));
    return fill(this.node, files, card ? this.#cardOf(item) : bubble(item), meta);
  }

  #cardOf({ id, thread, card, pressed }) {
    this.#card ??= new CardView(({ id: button, label, style, asks }) => {
      const press = { act: "press", thread, message: id, button, text: "" };
      if (!asks) return this.#actions.act(press);
      const wording = { label: asks, hint: say("optional"), confirm: label, style };
      this.#actions.ask(wording, { ...press, quote: label });
    });
    return this.#card.show(card, pressed);
  }

  #metaLine(item) {
    const refusal = item.unsent?.refusal;
    if (refusal) {
      const discard = iconButton("recall", say("discard"), () =>
        this.#actions.discard(item.unsent),
      );
      const reason = el("span", { role: "alert" }, say("refused", { reason: refusal }));
      return el("div", { class: "meta" }, reason, discard);
    }
    const quote = () => this.#actions.quote(item.id, this.#excerpt(item));
    return el(
      "div",
      { class: "meta" },
      el("span", {}, timeText(item.at), item.edited && ` · ${say("edited")}`, receipt(item)),
      iconButton("reply", say("reply"), quote),
      !item.from_bot && this.#ownActions(item),
    );
  }

  #excerpt({ text, files }) {
    const shown = this.node.querySelectorAll(".card-title, .card-body");
    return text || files[0]?.name || Array.from(shown, (part) => part.innerText).join(" ");
  }

  #ownActions({ id: message, thread, text }) {
    const wording = { label: say("edit"), hint: say("edit_hint"), confirm: say("save") };
    const edit = () => this.#actions.ask(wording, { act: "edit", thread, message, text });
    const recall = () => this.#actions.act({ act: "recall", thread, message });
    return [iconButton("edit", say("edit"), edit), iconButton("recall", say("recall"), recall)];
  }
}

function bubble({ text, quote }) {
  if (!text && !quote) return null;
  return el("div", { class: "bubble" }, quote && el("blockquote", {}, quote), text);
}

function receipt({ from_bot, unsent, received }) {
  if (from_bot) return null;
  const state = unsent ? "sending" : received ? "received" : "sent";
  const mark = { sending: "spinner", sent: "check", received: "checks" }[state];
  const label = say(state);
  const attributes = { class: `receipt ${state}`, role: "img", "aria-label": label, title: label };
  return el("span", attributes, icon(mark));
}
