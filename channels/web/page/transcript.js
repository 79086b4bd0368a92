// The open conversation. It follows new entries unless the reader has scrolled away.

import { el, fill, Keyed } from "./dom.js";
import { EntryView } from "./entry.js";
import { release } from "./files.js";
import { iconButton, logo } from "./icons.js";
import { say } from "./setup.js";

const PAGE = 60;

export class Transcript {
  #log = el("div", { class: "log", role: "log", "aria-label": say("messages") });
  #scroller = el("div", { class: "scroller", onscroll: () => this.#scrolled() }, this.#log);
  #latest = iconButton("down", say("latest"), () => this.follow(), "latest");
  node = el("div", { class: "transcript" }, this.#scroller, this.#latest);
  #earlier = el("button", { class: "button earlier" }, say("earlier"));
  #welcome = splash(say("welcome_title"), say("welcome_text"));
  #rows = new Keyed();
  #views = new WeakMap();
  #newView;
  #thread;
  #skipped = 0;
  #following = true;
  #top = 0;

  constructor(server, actions) {
    this.#newView = () => new EntryView(server, actions);
    const resizes = new ResizeObserver(() => this.#following && this.follow());
    resizes.observe(this.#log);
    resizes.observe(this.#scroller);
  }

  show(thread, items) {
    if (thread !== this.#thread || this.#skipped >= items.length) {
      this.#thread = thread;
      this.#skipped = Math.max(0, items.length - PAGE);
      this.#following = true;
    }
    const before = [...this.#log.children];
    const rows = this.#rows.nodes(items.slice(this.#skipped), (item, old) => this.#row(item, old));
    this.#earlier.onclick = () => this.#showEarlier(items, rows[0]);
    fill(this.#log, this.#skipped && this.#earlier, rows.length ? rows : this.#welcome);
    before.filter((row) => !row.isConnected).forEach(release);
    if (this.#following) this.follow();
  }

  follow() {
    this.#following = this.#latest.hidden = true;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
  }

  #row(item, old) {
    const view = this.#views.get(old) ?? this.#newView();
    this.#views.set(view.node, view);
    return view.show(item);
  }

  #showEarlier(items, anchor) {
    this.#skipped = Math.max(0, this.#skipped - PAGE);
    this.#following = false;
    this.show(this.#thread, items);
    anchor.scrollIntoView({ block: "center" });
  }

  #scrolled() {
    const { scrollHeight, scrollTop, clientHeight } = this.#scroller;
    const atEnd = scrollHeight - scrollTop - clientHeight < 40;
    // Growth also leaves the end behind; only scrolling up means that the reader left it.
    if (atEnd || scrollTop < this.#top) this.#following = this.#latest.hidden = atEnd;
    this.#top = scrollTop;
  }
}

export function splash(title, text) {
  return el("div", { class: "splash" }, logo(), el("h2", {}, title), el("p", {}, text));
}
