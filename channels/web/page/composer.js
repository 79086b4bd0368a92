// Where a message is written. Each conversation keeps its own draft.

import { attachControls } from "./attaching.js";
import { el, fill, hasKeyboard, isComposing, isSubmit } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { Menu } from "./menu.js";
import { recorder } from "./recorder.js";
import { newId } from "./server.js";
import { limits, say, sizeText } from "./setup.js";

export class Composer {
  #field = el("textarea", {
    rows: 1,
    "aria-label": say("message"),
    placeholder: say("placeholder"),
  });
  #send = iconButton("up", say("send"), () => this.#submit(), "send");
  #extras = el("div", { class: "extras" });
  #complaint = el("p", { class: "complaint", role: "alert" });
  menu = new Menu(this.#field);
  #drafts = new Map();
  #draft;
  #act;

  /** `act` resolves to whether the message is safely kept. */
  constructor(act) {
    this.#act = act;
    this.#field.oninput = () => this.#typed();
    this.#field.onkeydown = (event) => this.#key(event);
    const row = el(
      "div",
      { class: "row" },
      attachControls(this.#field, (files) => this.#attach(files)),
      this.#field,
      recorder(
        (file) => this.#attach([file], true),
        (text) => this.complain(text),
      ),
      this.#send,
    );
    const box = el("div", { class: "box" }, this.menu.node, this.#extras, row);
    this.node = el("div", { class: "composer" }, this.#complaint, box);
  }

  open(thread) {
    if (thread === this.#draft?.thread) return;
    if (!this.#drafts.has(thread)) this.#drafts.set(thread, { thread, files: [], quote: null });
    this.#draft = this.#drafts.get(thread);
    this.complain("");
    this.#write(sessionStorage.getItem(`draft.${thread}`) ?? "");
    if (hasKeyboard()) this.#field.focus();
  }

  quote(id, text) {
    this.#change({ quote: { id, text: text.slice(0, 200) } });
    this.#field.focus();
  }

  complain(text) {
    this.#complaint.textContent = text;
  }

  #key(event) {
    if (isComposing(event)) return;
    if (this.menu.handle(event)) {
      event.preventDefault();
    } else if (isSubmit(event)) {
      event.preventDefault();
      this.#submit();
    }
  }

  async #submit() {
    const text = this.#field.value.trim();
    const { thread, files, quote } = this.#draft;
    if (!text && !files.length) return;
    if (text.length > limits.characters) {
      return this.complain(say("too_long", { limit: limits.characters }));
    }
    // Cleared at once, so that a second Enter cannot send it twice.
    this.complain("");
    this.#change({ files: [], quote: null });
    this.#write("");
    const reply = quote && { reply_to: quote.id, quote: quote.text };
    if (await this.#act({ act: "say", thread, text, files, ...reply })) return;
    this.#change({ files, quote });
    this.#write(text + this.#field.value);
  }

  async #attach(chosen, voice = false) {
    const draft = this.#draft;
    const complaints = new Set();
    for (const file of chosen) {
      const { name, size, type: media_type } = file;
      const refusal = refuse(file, draft.files.length);
      // A copy, because a chosen file stops being readable once it changes on disk.
      const bytes = refusal ? null : await file.arrayBuffer().catch(() => null);
      if (bytes)
        draft.files.push({ id: newId(), name, size, media_type, voice, blob: new Blob([bytes]) });
      else complaints.add(refusal ?? say("unreadable", { name }));
    }
    this.complain([...complaints].join(" "));
    this.#change({});
  }

  #write(text) {
    this.#field.value = text;
    this.#field.dispatchEvent(new Event("input"));
  }

  #typed() {
    const { value, style } = this.#field;
    style.height = "auto";
    style.height = `${this.#field.scrollHeight}px`;
    this.#change({});
    sessionStorage.setItem(`draft.${this.#draft.thread}`, value.slice(0, limits.characters));
  }

  #change(fields) {
    const { files, quote } = Object.assign(this.#draft, fields);
    const fileChip = (file) =>
      chip(
        file.voice ? "microphone" : "file",
        `${file.name} · ${sizeText(file.size)}`,
        say("remove", file),
        () => this.#change({ files: files.filter((other) => other !== file) }),
      );
    const unquote = () => this.#change({ quote: null });
    fill(
      this.#extras,
      quote && chip("reply", quote.text, say("unquote"), unquote),
      files.map(fileChip),
    );
    this.#send.disabled = !this.#field.value.trim() && !files.length;
  }
}

function refuse({ name, size }, attached) {
  if (size > limits.file_bytes)
    return say("too_large", { name, limit: sizeText(limits.file_bytes) });
  return attached < limits.files ? null : say("too_many", { limit: limits.files });
}

function chip(mark, text, label, remove) {
  const name = el("span", { class: "name" }, text);
  return el("div", { class: "chip" }, icon(mark), name, iconButton("close", label, remove));
}
