// The viewer as a whole: the bar, the picture and the keys, on one connection.

import { Bar } from "./bar.js";
import { el } from "./dom.js";
import { Keyboard } from "./keyboard.js";
import { Pointer } from "./pointer.js";
import { Stage } from "./stage.js";
import { say } from "./words.js";

const NOTICE_MS = 7000;
const ACTIVE_MS = 5000; // between signs that someone is looking around

export class Viewer {
  #connection;
  #bar;
  #stage = new Stage((action) => this.#act(action));
  #keyboard = new Keyboard(this.#send.bind(this), this.#tell.bind(this));
  #pointer = new Pointer(
    this.#send.bind(this),
    (at) => this.#stage.locate(at),
    (event) => this.#keyboard.takeModifiers(event),
  );
  #notice = el("p", { class: "notice", role: "alert", hidden: "" });
  #noticeTimer;
  #status = {};
  #activeAt = -Infinity;

  constructor(host, connection) {
    this.#connection = connection;
    const chooseMonitor = (monitor) => this.#send({ type: "monitor", monitor });
    this.#bar = new Bar(host, chooseMonitor, () => connection.leave());
    this.#keyboard.node.hidden = true;
    const parts = [this.#bar.node, this.#stage.node, this.#notice, this.#keyboard.node];
    this.node = el("div", { class: "viewer waiting" }, ...parts);
    for (const name of ["blur", "pagehide"]) {
      addEventListener(name, () => connection.send({ type: "release" }));
    }
    // On iOS the soft keyboard covers the page instead of making it shorter.
    for (const name of ["resize", "scroll"]) {
      visualViewport.addEventListener(name, () => {
        const { offsetTop, height } = visualViewport;
        Object.assign(this.node.style, { top: `${offsetTop}px`, height: `${height}px` });
      });
    }
  }

  connected(route) {
    this.node.classList.remove("waiting");
    this.#stage.show(route.picture);
    this.#bar.showState(route.name, route.picture);
    if (route.name === "stills") this.#tell(say("stills_why"));
  }

  disconnected() {
    this.node.classList.add("waiting");
    this.#bar.showState("reconnecting");
  }

  hear(message) {
    if (message.type === "refused") this.#tell(say(`refused_${message.why}`));
    const isNews = JSON.stringify(message) !== JSON.stringify(this.#status);
    if (message.type !== "status" || !isNews) return;
    this.#status = message;
    this.#keyboard.node.hidden = !message.control;
    this.#bar.showStatus(message);
    this.#stage.fit(message.monitors[message.monitor]);
  }

  #act(action) {
    if (action.kind === "shift") {
      this.#stage.shift(action);
      this.#showActivity();
    } else if (action.kind === "mark") {
      this.#stage.mark(action);
    } else if (this.#status.control) {
      this.#pointer[action.kind](action);
      if (action.kind === "press" && action.event) this.#keyboard.focus(); // a mouse has keys by it
    } else if (action.kind === "click" || action.kind === "press") {
      if (this.#status.control === false) this.#tell(say("refused_view_only"));
      this.#showActivity();
    }
  }

  #showActivity() {
    if (performance.now() - this.#activeAt < ACTIVE_MS) return;
    this.#activeAt = performance.now();
    this.#connection.send({ type: "active" });
  }

  #send(...messages) {
    const sent = messages.every((message) => this.#connection.send(message));
    if (!sent && messages[0].type !== "move") this.#tell(say("refused_offline"));
    return sent;
  }

  #tell(text) {
    Object.assign(this.#notice, { textContent: text, hidden: false });
    clearTimeout(this.#noticeTimer);
    this.#noticeTimer = setTimeout(() => (this.#notice.hidden = true), NOTICE_MS);
  }
}
