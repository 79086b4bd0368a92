// Keeps some route to the workstation open, the best that works, until the viewing ends.

import { Ended } from "./gateway.js";
import { StillsRoute } from "./stills.js";
import { VideoRoute } from "./video.js";
import { pause } from "./waiting.js";

const RETRY_MS = 1000;
const CHECK_MS = 1000;

export class Connection {
  #pass;
  #route = null; // while one is open
  #why = null; // once it has ended
  #settle;

  constructor(pass) {
    this.#pass = pass;
  }

  /** Tells `viewer` of routes and messages, and resolves to why the viewing ended. */
  run(viewer) {
    const hear = (message) =>
      message.type === "ended" ? this.#end(message.why) : viewer.hear(message);
    this.#repeat(() => this.#connect(viewer, hear), RETRY_MS);
    // Video bypasses the gateway, so only asking shows that access has been taken away.
    this.#repeat(() => this.#pass.call("check"), CHECK_MS);
    return new Promise((resolve) => (this.#settle = resolve));
  }

  /** Returns whether it could be sent. */
  send(message) {
    return this.#route?.send(message) ?? false;
  }

  leave() {
    this.send({ type: "leave" });
    // Without a route, or should this one close first, the workstation would wait for a return.
    this.#pass.call("input", { messages: [{ type: "leave" }] }).catch(console.info);
    this.#end("left");
  }

  async #repeat(step, ms) {
    while (!this.#why) {
      try {
        await step();
      } catch (error) {
        if (error instanceof Ended) this.#end(error.why);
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
    route.send({ type: "release" }); // whatever was held when the last route broke
    viewer.connected(route);
    try {
      await route.run();
    } finally {
      this.#route = null;
      viewer.disconnected();
    }
  }

  #end(why) {
    this.#why ??= why;
    this.#route?.close();
    this.#settle(why);
  }
}
