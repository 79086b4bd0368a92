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
  #drafts;
  #thread;
  #act;

  /** `act` resolves to whether the message is safely kept. */
  constructor(drafts, act) {
    this.#drafts = drafts;
    this.#act = act;
    drafts.addEventListener("change", () => this.#show());
    this.#field.oninput = () => this.#change({ text: this.#field.value });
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
    if (thread === this.#thread) return;
    this.#thread = thread;
    this.complain("");
    this.#show();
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
    const { thread, files, quote } = this.#drafts.of(this.#thread);
    const text = this.#field.value.trim();
    if (!text && !files.length) return;
    if (text.length > limits.characters) {
      return this.complain(say("too_long", { limit: limits.characters }));
    }
    // Cleared at once, so that a second Enter cannot send it twice.
    this.complain("");
    this.#change({ text: "", files: [], quote: null });
    const reply = quote && { reply_to: quote.id, quote: quote.text };
    if (await this.#act({ act: "say", thread, text, files, ...reply })) return;
    this.#change({ text: text + this.#drafts.of(thread).text, files, quote }, thread);
  }

  async #attach(chosen, voice = false) {
    const thread = this.#thread;
    const attached = () => this.#drafts.of(thread).files;
    const complaints = new Set();
    this.complain("");
    for (const file of chosen) {
      const { name, size, type: media_type } = file;
      const refusal = refuse(file, attached().length);
      // A copy, because a chosen file stops being readable once it changes on disk.
      const bytes = refusal ? null : await file.arrayBuffer().catch(() => null);
      const copy = bytes && { id: newId(), name, size, media_type, voice, blob: new Blob([bytes]) };
      if (copy) await this.#change({ files: [...attached(), copy] }, thread);
      else complaints.add(refusal ?? say("unreadable", { name }));
    }
    if (complaints.size) this.complain([...complaints].join(" "));
  }

  /** A file is shown only once a reload could not lose it. */
  async #change(fields, thread = this.#thread) {
    const kept = this.#drafts.change(thread, fields).catch(() => this.complain(say("not_kept")));
    if (fields.files?.length && !("text" in fields)) await kept;
    this.#show();
  }

  #show() {
    const { text, files, quote } = this.#drafts.of(this.#thread);
    const { style } = this.#field;
    if (this.#field.value !== text) {
      this.#field.value = text;
      this.menu.filter();
    }
    style.height = "auto";
    style.height = `${this.#field.scrollHeight}px`;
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
