// The page's copy of the history, kept current over a WebSocket that reconnects by itself.

const SIGNED_OUT = 4401;
const SILENCE_MS = 40_000; // the server speaks at least every 15 s

export class Feed extends EventTarget {
  state = "connecting"; // then "online" or "offline"
  entries = new Map();
  menu = [];
  #server;
  #incoming = this.entries;
  #place = { epoch: "", after: 0 };
  #socket;
  #timer;
  #failures = 0;

  constructor(server) {
    super();
    this.#server = server;
    addEventListener("online", () => this.#connect());
    addEventListener("offline", () => this.#lost());
    // A phone that slept may hold a socket that is dead without knowing it.
    document.addEventListener("visibilitychange", () => document.hidden || this.#connect());
    this.#connect();
  }

  #connect() {
    this.#hangUp();
    const socket = new WebSocket(new URL("api/feed", location).href.replace(/^http/, "ws"));
    socket.onopen = () =>
      socket.send(JSON.stringify({ token: this.#server.token, ...this.#place }));
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    socket.onclose = ({ code }) => (code === SIGNED_OUT ? this.#server.forget() : this.#lost());
    this.#socket = socket;
    this.#after(SILENCE_MS, () => this.#lost());
  }

  #receive({ epoch, cursor, entries, more, menu }) {
    this.#after(SILENCE_MS, () => this.#lost());
    this.#failures = 0;
    // The old copy stays on show until the new one is whole.
    if (epoch !== this.#place.epoch) this.#incoming = new Map();
    this.#place = { epoch, after: cursor };
    this.menu = menu ?? this.menu;
    for (const [position, entry] of entries) this.#incoming.set(entry.id, { ...entry, position });
    if (more) return;
    this.entries = this.#incoming;
    this.#become("online");
  }

  #lost() {
    this.#hangUp();
    const delay = Math.min(250 * 2 ** this.#failures++, 4000);
    this.#after(delay * (0.5 + Math.random()), () => this.#connect());
    this.#become("offline");
  }

  #hangUp() {
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #after(milliseconds, then) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, milliseconds);
  }

  #become(state) {
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }
}
