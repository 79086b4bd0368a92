// Keeps some route to the workstation open, the best that works, until the viewing ends.

import { Backlog, textIn } from "./backlog.js";
import { Ended } from "./gateway.js";
import { StillsRoute } from "./stills.js";
import { VideoRoute } from "./video.js";
import { pause } from "./waiting.js";

const RETRY_MS = 1000;
const CHECK_MS = 1000;
const LEAVE_MS = 3000;
const KEPT = ["text", "key", "button"]; // until confirmed; a lost move or scroll is not missed

export class Connection {
  #pass;
  #route = null; // while one is open
  #why = null; // once it has ended
  #settle;
  #backlog = new Backlog();
  #leaving = false;

  constructor(pass) {
    this.#pass = pass;
  }

  /** Tells `viewer` of routes and messages, and resolves to why the viewing ended. */
  run(viewer) {
    const hear = (message) => {
      if (message.type === "ended") this.#ended(message.why);
      else if (message.type === "confirmed") this.#backlog.confirm(message.number);
      else viewer.hear(message);
      if (message.type === "refused") viewer.giveBack(this.#backlog.textOf(message.number));
    };
    this.#repeat(() => this.#connect(viewer, hear), RETRY_MS);
    // Video bypasses the gateway, so only asking shows that access has been taken away.
    this.#repeat(() => this.#pass.call("check"), CHECK_MS);
    return new Promise((resolve) => (this.#settle = resolve));
  }

  get isOpen() {
    return this.#route !== null;
  }

  get unconfirmedText() {
    return textIn(this.#backlog.messages);
  }

  /** Returns whether they were taken. Without a route, text and keys wait for the next one. */
  send(...messages) {
    const kept = messages.filter(({ type }) => KEPT.includes(type));
    if (this.#leaving || !this.#backlog.hasRoomFor(kept)) return false;
    for (const message of messages) {
      const numbered = kept.includes(message) ? this.#backlog.add(message) : message;
      this.#route?.send(numbered);
    }
    return this.isOpen || kept.length > 0;
  }

  /** The workstation finishes typing first. */
  async leave(viewer) {
    this.send({ type: "leave" });
    this.#leaving = true;
    // Without a route, or should this one close first, the workstation would wait for a return.
    viewer.giveBack(this.#backlog.dropStale());
    const messages = [...this.#backlog.messages, { type: "leave" }];
    const told = this.#pass.call("input", { messages }).then(
      () => true,
      (error) => error.why === "left",
    );
    if (await Promise.race([told, pause(LEAVE_MS)])) this.#backlog.confirm(Infinity);
    this.#end("left");
  }

  async #repeat(step, ms) {
    while (!this.#why) {
      try {
        await step();
      } catch (error) {
        if (error instanceof Ended) this.#ended(error.why);
        else console.info(error);
      }
      await pause(ms);
    }
  }

  async #connect(viewer, hear) {
    for (const Route of [VideoRoute, StillsRoute]) {
      const route = new Route(this.#pass, hear);
      try {
        if ((await route.open()) && !this.#why) return await this.#use(route, viewer);
      } finally {
        route.close();
      }
    }
  }

  async #use(route, viewer) {
    this.#route = route;
    viewer.giveBack(this.#backlog.dropStale());
    for (const message of this.#backlog.messages) route.send(message);
    route.send({ type: "release" }); // whatever was held when the last route broke
    viewer.connected(route);
    try {
      await route.run();
    } finally {
      this.#route = null;
      viewer.disconnected();
    }
  }

  #ended(why) {
    if (why === "left") this.#backlog.confirm(Infinity); // it came after all the input
    this.#end(why);
  }

  #end(why) {
    this.#why ??= why;
    this.#route?.close();
    this.#settle(why);
  }
}
