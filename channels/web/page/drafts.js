// What is written but not yet sent, kept across reloads and shared by the browser's tabs.
// Text is in localStorage, which a closing tab cannot cut short, and files are in IndexedDB.

import { Database } from "./database.js";

/** Dispatches "change" when another tab has changed a draft. */
export class Drafts extends EventTarget {
  #prefix;
  #database;
  #drafts = new Map(); // by thread

  static async open(user) {
    const database = await Database.open(`orcalink.drafts.${user}`, "files", { keyPath: "thread" });
    const drafts = new Drafts(`orcalink.draft.${encodeURIComponent(user)}/`, database);
    await drafts.#load();
    return drafts;
  }

  constructor(prefix, database) {
    super();
    this.#prefix = prefix;
    this.#database = database;
    addEventListener("storage", ({ key }) => key?.startsWith(prefix) && this.#load());
  }

  get all() {
    return [...this.#drafts.values()].filter(({ text, files }) => text.trim() || files.length);
  }

  of(thread) {
    return this.#drafts.get(thread) ?? { thread, text: "", quote: null, files: [] };
  }

  /** Takes effect at once, and rejects if the browser cannot store it. */
  async change(thread, fields) {
    this.#drafts.set(thread, { ...this.of(thread), ...fields, at: Date.now() / 1000 });
    this.#keepText(thread);
    const { files } = fields;
    if (!files) return;
    await this.#database.transact((store) =>
      files.length ? store.put({ thread, files }) : store.delete(thread),
    );
    this.#keepText(thread, files.length); // which tells the other tabs
  }

  #keepText(thread, stored) {
    const { files, ...draft } = this.of(thread);
    const key = this.#prefix + thread;
    if (!draft.text && !draft.quote && !files.length) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify({ ...draft, stored }));
  }

  async #load() {
    const attached = await this.#database.transact();
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
    this.#drafts.clear();
    for (const key of keys) {
      const draft = JSON.parse(localStorage.getItem(key));
      const files = attached.find(({ thread }) => thread === draft.thread)?.files ?? [];
      this.#drafts.set(draft.thread, { ...draft, files });
    }
    this.dispatchEvent(new Event("change"));
  }
}
