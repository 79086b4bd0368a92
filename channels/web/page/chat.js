// The signed-in page: joins the feed and the outbox to the views.

import { Asking } from "./asking.js";
import { Composer } from "./composer.js";
import { conversations, isMessage, isUnread } from "./conversations.js";
import { el } from "./dom.js";
import { iconButton } from "./icons.js";
import { Pane } from "./pane.js";
import { newId } from "./server.js";
import { say } from "./setup.js";
import { Sidebar, titleOf } from "./sidebar.js";
import { Transcript } from "./transcript.js";

export class Chat {
  #heading = el("h1", { class: "name" });
  #offline = el("p", { class: "offline", role: "status" });
  #reported = new Set();
  #server;
  #feed;
  #outbox;
  #drafts;
  #composer;
  #sidebar;
  #transcript;
  #pane;

  constructor(server, feed, outbox, drafts) {
    this.#server = server;
    this.#feed = feed;
    this.#outbox = outbox;
    this.#drafts = drafts;
    this.#composer = new Composer(drafts, (fields) =>
      this.#act({ ...fields, last_seen: this.#transcript.lastSeen }),
    );
    const asking = new Asking(server.user, (fields) => this.#act(fields));
    const newChat = () => (location.hash = `chat=${newId()}`);
    this.#sidebar = new Sidebar(server, newChat);
    const actions = {
      act: (fields) => this.#act(fields),
      ask: (wording, fields) => asking.ask(wording, fields),
      discard: (act) => outbox.discard(act),
      quote: (id, text) => this.#composer.quote(id, text),
    };
    this.#transcript = new Transcript(server, actions);
    this.#pane = new Pane(server, actions);
    this.node = this.#layout(newChat);
    const render = () => this.#render();
    feed.addEventListener("change", render);
    outbox.addEventListener("change", render);
    drafts.addEventListener("change", render);
    this.#pane.addEventListener("change", render);
    outbox.addEventListener("sent", ({ detail }) => this.#bridge(detail));
    addEventListener("hashchange", render);
    addEventListener("focus", render);
  }

  #layout(newChat) {
    const drawer = (open) => () => app.classList.toggle("drawer-open", open);
    const header = el(
      "header",
      {},
      iconButton("list", say("chats"), drawer(true), "narrow opener"),
      this.#heading,
      this.#pane.opener,
      iconButton("plus", say("new_chat"), newChat, "narrow"),
    );
    const main = el("main", {}, header, this.#offline, this.#transcript.node, this.#composer.node);
    const shade = el("button", {
      class: "shade",
      "aria-label": say("close"),
      onclick: drawer(false),
    });
    const app = el("div", { class: "app" }, this.#sidebar.node, shade, main, this.#pane.node);
    this.#sidebar.node.addEventListener("click", drawer(false));
    return app;
  }

  async #act(fields) {
    if (fields.act !== "say") this.#transcript.expectAnswer();
    try {
      await this.#outbox.add(fields);
    } catch {
      this.#composer.complain(say("not_kept"));
      return false;
    }
    if (fields.act === "say") this.#transcript.follow();
    return true;
  }

  /** Keeps a message on show between leaving the outbox and coming back in the feed. */
  #bridge(act) {
    if (!isMessage(act) || this.#feed.entries.has(act.id)) return;
    this.#feed.entries.set(act.id, { files: [], ...act, position: Number.MAX_SAFE_INTEGER });
  }

  #render() {
    const { entries, state, menu } = this.#feed;
    if (state === "connecting") return;
    const all = conversations(entries.values(), this.#outbox.acts, this.#drafts.all);
    const thread = openThread(all);
    const open = all.find((each) => each.thread === thread) ?? { thread, items: [] };
    const waits = all.filter(({ mark }) => mark === "waiting" || mark === "unread");
    document.title = waits.length ? `(${waits.length}) Orcalink` : "Orcalink";
    this.node.classList.toggle(
      "waits-elsewhere",
      waits.some((each) => each !== open),
    );
    this.node.classList.add("ready");
    this.#heading.textContent = titleOf(open);
    const notice = state === "offline" ? say("offline") : "";
    if (this.#offline.textContent !== notice) this.#offline.textContent = notice;
    this.#sidebar.show(all, thread);
    this.#transcript.show(thread, this.#pane.take(open.items));
    this.#composer.menu.commands = menu;
    this.#composer.open(thread);
    if (state === "online" && !document.hidden) this.#markSeen(open.items);
  }

  #markSeen(items) {
    const fresh = items.filter((item) => isUnread(item) && !this.#reported.has(item.id));
    const entries = fresh.slice(0, 100).map(({ id }) => id);
    if (!entries.length) return;
    for (const id of entries) this.#reported.add(id);
    this.#server.call("POST", "seen", { entries }).catch(() => this.#reported.clear());
  }
}

/** The conversation that the address names; failing that, the most recent or a new one. */
function openThread(all) {
  const named = /^#chat=([\w-]{0,64})$/.exec(location.hash)?.[1];
  const thread = named ?? all[0]?.thread ?? newId();
  if (named === undefined) history.replaceState(null, "", `#chat=${thread}`);
  return thread;
}
