// What the person did, kept in IndexedDB and sent in order until the server has taken it.

import { Database } from "./database.js";
import { newId } from "./server.js";

const RETRY_MS = 1500;
const HOPELESS = [400, 413];

export class Outbox extends EventTarget {
  acts = [];
  #server;
  #database;
  #wake = () => {};

  static async open(server) {
    const options = { keyPath: "order", autoIncrement: true };
    const database = await Database.open(`orcalink.outbox.${server.user}`, "acts", options);
    return new Outbox(server, database);
  }

  constructor(server, database) {
    super();
    this.#server = server;
    this.#database = database;
    this.#run();
  }

  /** Resolves once the act would survive a reload. */
  async add(act) {
    const stamp = { id: newId(), at: Date.now() / 1000, language: navigator.language };
    await this.#transact((store) => store.add({ ...act, ...stamp }));
    this.#wake();
  }

  discard(act) {
    return this.#transact((store) => store.delete(act.order));
  }

  async #run() {
    for (;;) {
      const woken = new Promise((resolve) => (this.#wake = resolve));
      try {
        await this.#drain();
      } catch (error) {
        console.debug("sending failed, and will be tried again", error);
      }
      // Also when idle: a tab that was closed may have left something behind.
      await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, RETRY_MS))]);
    }
  }

  async #drain() {
    await this.#transact();
    for (let act; (act = this.acts.find(({ refusal }) => !refusal));) {
      try {
        await this.#send(act);
        this.dispatchEvent(new CustomEvent("sent", { detail: act }));
        await this.discard(act);
      } catch (error) {
        if (!HOPELESS.includes(error.status)) throw error;
        const refusal = `${error.message.slice(0, 200)} (${error.status})`;
        await this.#transact((store) => store.put({ ...act, refusal }));
      }
    }
  }

  async #send({ files = [], ...act }) {
    for (const { id, blob } of files) await this.#server.call("PUT", `files/${id}`, blob);
    await this.#server.call("POST", "acts", {
      ...act,
      files: files.map(({ blob, ...file }) => file),
    });
  }

  async #transact(change) {
    const acts = await this.#database.transact(change);
    const changed = JSON.stringify(acts) !== JSON.stringify(this.acts);
    this.acts = acts;
    if (changed) this.dispatchEvent(new Event("change"));
  }
}
