// The open conversation. It follows new entries unless the reader has scrolled away.

import { el, fill, Keyed } from "./dom.js";
import { EntryView } from "./entry.js";
import { release } from "./files.js";
import { iconButton, logo } from "./icons.js";
import { say } from "./setup.js";
import { noteMoves } from "./taps.js";

const PAGE = 60;
const ANSWER_MS = 30_000; // after a press, within which a new card is taken for its answer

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
  #shown = []; // of { item, row }
  #seen = new Map(); // by thread: the bot's newest entry that has been on the screen
  #expected = null;

  constructor(server, actions) {
    this.#newView = () => new EntryView(server, actions);
    const resizes = new ResizeObserver(() => this.#keepPlace());
    resizes.observe(this.#log);
    resizes.observe(this.#scroller);
  }

  show(thread, items) {
    if (thread !== this.#thread || this.#skipped >= items.length) {
      this.#thread = thread;
      this.#skipped = Math.max(0, items.length - PAGE);
      this.#following = true;
      this.#expected = null;
    }
    const before = [...this.#log.children];
    const rows = this.#rows.nodes(items.slice(this.#skipped), (item, old) => this.#row(item, old));
    this.#earlier.onclick = () => this.#showEarlier(items, rows[0]);
    fill(this.#log, this.#skipped && this.#earlier, rows.length ? rows : this.#welcome);
    before.filter((row) => !row.isConnected).forEach(release);
    this.#shown = rows.map((row, index) => ({ row, item: items[this.#skipped + index] }));
    this.#showAnswer();
    this.#keepPlace();
  }

  get lastSeen() {
    return this.#seen.get(this.#thread)?.id ?? "";
  }

  follow() {
    this.#following = true;
    this.#keepPlace();
  }

  /** The answer to a press is brought into view, however far up its button was. */
  expectAnswer() {
    const known = new Set(this.#shown.map(({ item }) => identity(item)));
    this.#expected = { known, until: performance.now() + ANSWER_MS };
  }

  #showAnswer() {
    if (!this.#expected || performance.now() > this.#expected.until) return;
    const isNew = (item) => !this.#expected.known.has(identity(item));
    const answer = this.#shown.find(({ item }) => isAnswer(item) && isNew(item));
    if (!answer) return;
    this.#expected = null;
    answer.row.scrollIntoView({ block: "start" });
    this.#following = this.#isAtEnd();
  }

  #keepPlace() {
    this.#latest.hidden = this.#following;
    if (this.#following) {
      this.#scroller.scrollTop = this.#scroller.scrollHeight;
      this.#top = this.#scroller.scrollTop;
    }
    noteMoves();
    this.#noteSeen();
  }

  #noteSeen() {
    const { bottom } = this.#scroller.getBoundingClientRect();
    const isOnScreen = (row) => row.getBoundingClientRect().top < bottom;
    const newest = this.#shown.findLast(({ item, row }) => isAnswer(item) && isOnScreen(row))?.item;
    const before = this.#seen.get(this.#thread)?.position ?? 0;
    if (newest?.position > before) this.#seen.set(this.#thread, newest);
  }

  #isAtEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#scroller;
    return scrollHeight - scrollTop - clientHeight < 40;
  }

  #row(item, old) {
    const view = this.#views.get(old) ?? this.#newView();
    this.#views.set(view.node, view);
    return view.show(item);
  }

  #showEarlier(items, anchor) {
    this.#skipped = Math.max(0, this.#skipped - PAGE);
    this.#following = false;
    this.#expected = null;
    this.show(this.#thread, items);
    anchor.scrollIntoView({ block: "center" });
  }

  #scrolled() {
    const { scrollTop } = this.#scroller;
    const atEnd = this.#isAtEnd();
    // Growth also leaves the end behind; only scrolling up means that the reader left it.
    if (atEnd || scrollTop < this.#top) this.#following = this.#latest.hidden = atEnd;
    this.#top = scrollTop;
    this.#noteSeen();
  }
}

const isAnswer = ({ from_bot, card }) => from_bot && (card?.kind !== "progress" || card.aside);

// A card that is there to be watched can turn to another subject, such as another worker.
const identity = ({ id, card }) => (card?.aside ? `${id} ${card.title}` : id);

export function splash(title, text) {
  return el("div", { class: "splash" }, logo(), el("h2", {}, title), el("p", {}, text));
}
