// Input that the workstation has yet to confirm. After a break it is sent again, in order.

const STALE_MS = 20_000; // by then the screen may no longer show what a click was aimed at
const MOST = 400; // messages; the gateway takes 500 at once

export class Backlog {
  #entries = [];
  #number = 0;

  get messages() {
    return this.#entries.map(({ message }) => message);
  }

  hasRoomFor(messages) {
    return this.#entries.length + messages.length <= MOST;
  }

  /** Returns the message, numbered. */
  add(message) {
    // By the clock, to be above those from before a reload: the workstation skips lower ones.
    this.#number = Math.max(this.#number + 1, Date.now() * 1000);
    const numbered = { ...message, number: this.#number };
    this.#entries.push({ message: numbered, at: Date.now() });
    return numbered;
  }

  confirm(number) {
    this.#entries = this.#entries.filter(({ message }) => message.number > number);
  }

  textOf(number) {
    return textIn(this.messages.filter((message) => message.number === number));
  }

  /** Gives up a stale click or key, and returns the text after it, which may depend on it. */
  dropStale() {
    const isStale = ({ message, at }) => message.type !== "text" && Date.now() - at > STALE_MS;
    const first = this.#entries.findIndex(isStale);
    return first < 0 ? "" : textIn(this.#entries.splice(first).map(({ message }) => message));
  }
}

export const textIn = (messages) => messages.map(({ text }) => text ?? "").join("");
