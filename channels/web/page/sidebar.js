// The list of conversations, and the account under it.

import { tell } from "./dialog.js";
import { el, fill, Keyed } from "./dom.js";
import { icon, iconButton, logo } from "./icons.js";
import { say, timeText } from "./setup.js";
import { copyButton } from "./tree.js";

export const titleOf = ({ thread, title }) => (thread ? title || say("new_chat") : say("direct"));

export class Sidebar {
  #list = el("ul");
  #rows = new Keyed();

  constructor(server, newChat) {
    const start = { class: "button", onclick: newChat };
    this.node = el(
      "nav",
      { "aria-label": say("chats") },
      el("div", { class: "brand" }, logo(), "Orcalink"),
      el("button", start, icon("plus"), say("new_chat")),
      this.#list,
      account(server),
    );
  }

  show(conversations, open) {
    const rows = conversations.map((each) => ({
      id: each.thread,
      title: titleOf(each),
      time: timeText(each.at),
      mark: each.mark,
      current: each.thread === open,
    }));
    const none = el("li", { class: "none" }, say("no_chats"));
    fill(this.#list, rows.length ? this.#rows.nodes(rows, row) : none);
  }
}

function row({ id, title, time, mark, current }) {
  const link = el(
    "a",
    { href: `#chat=${encodeURIComponent(id)}`, "aria-current": current && "page" },
    el("span", { class: "name" }, title),
    el("small", {}, time, mark && el("span", { class: `mark ${mark}` }, say(mark))),
  );
  return el("li", {}, link);
}

function account(server) {
  const online = (action) => () =>
    action().catch(() => tell("Orcalink", el("p", {}, say("unreachable"))));
  const invite = async () => {
    const { link } = await (await server.call("POST", "links")).json();
    const shown = el("code", { class: "link" }, link);
    const hint = el("p", {}, say("other_device_hint"));
    tell(say("other_device"), hint, shown, copyButton(link, shown));
  };
  const leave = async () => {
    await server.call("DELETE", "login");
    server.forget();
  };
  return el(
    "div",
    { class: "account" },
    el("span", { class: "name" }, server.user),
    iconButton("device", say("other_device"), online(invite)),
    iconButton("leave", say("sign_out"), online(leave)),
  );
}
