// The viewer as a whole: the bar, the picture and the keys, on one connection.

import { Bar } from "./bar.js";
import { textIn } from "./backlog.js";
import { el } from "./dom.js";
import { Keyboard } from "./keyboard.js";
import { textMessages } from "./keys.js";
import { Pointer } from "./pointer.js";
import { Stage } from "./stage.js";
import { Untyped } from "./untyped.js";
import { say } from "./words.js";

const NOTICE_MS = 7000;
const ACTIVE_MS = 5000; // between signs that someone is looking around

export class Viewer {
  #connection;
  #bar;
  #stage = new Stage((action) => this.#act(action));
  #keyboard = new Keyboard(this.#type.bind(this), this.#tell.bind(this));
  #pointer = new Pointer(
    this.#send.bind(this),
    (at) => this.#stage.locate(at),
    (event) => this.#keyboard.takeModifiers(event),
  );
  #untyped = new Untyped((text) => {
    this.#missed &&= !this.#connection.isOpen;
    return this.#send(...textMessages(text));
  });
  #missed = false; // a click, so that what is typed next would land in the wrong place
  #notice = el("p", { class: "notice", role: "alert", hidden: "" });
  #noticeTimer;
  #status = {};
  #activeAt = -Infinity;

  constructor(host, connection) {
    this.#connection = connection;
    const chooseMonitor = (monitor) => this.#send({ type: "monitor", monitor });
    this.#bar = new Bar(host, chooseMonitor, () => {
      this.#keyboard.commit();
      connection.leave(this);
    });
    this.#keyboard.node.prepend(this.#untyped.node);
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

  get untypedText() {
    return this.#connection.unconfirmedText + this.#untyped.text + this.#keyboard.text;
  }

  giveBack(text) {
    this.#untyped.add(text);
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
      if (action.kind === "click" || action.kind === "press") {
        this.#keyboard.commit(); // it belongs where the focus is now
        this.#missed = !this.#connection.isOpen;
      }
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

  /** What the keyboard sends outlasts a break in the connection. */
  #type(...messages) {
    const { isOpen } = this.#connection;
    const taken = !this.#missed && this.#connection.send(...messages);
    if (!taken) this.giveBack(textIn(messages));
    if (this.#missed) this.#tell(say("tap_again"));
    else if (!isOpen || !taken) this.#tell(say(taken ? "waits" : "refused_offline"));
  }

  #send(...messages) {
    const sent = this.#connection.isOpen && this.#connection.send(...messages);
    if (!sent && messages[0].type !== "move") this.#tell(say("refused_offline"));
    return sent;
  }

  #tell(text) {
    Object.assign(this.#notice, { textContent: text, hidden: false });
    clearTimeout(this.#noticeTimer);
    this.#noticeTimer = setTimeout(() => (this.#notice.hidden = true), NOTICE_MS);
  }
}
