// Asks for the text that goes with a press or an edit, and keeps it until it is sent or cancelled.

import { ask } from "./dialog.js";

export class Asking {
  #key;
  #act;

  /** `act` resolves to whether the act is safely kept. A dialog that a reload closed comes back. */
  constructor(user, act) {
    this.#key = `orcalink.asking.${user}`;
    this.#act = act;
    const kept = this.#kept();
    if (kept?.open && kept.text) this.ask(kept.wording, kept.fields);
  }

  /** `fields` are those of the act, with the text to start from. */
  async ask(wording, fields) {
    const kept = this.#kept();
    const isAgain = kept?.fields.message === fields.message && kept.fields.button === fields.button;
    const keep = (text, open) =>
      localStorage.setItem(this.#key, JSON.stringify({ wording, fields, text, open }));
    const start = isAgain ? kept.text : fields.text;
    const { answer, text } = await ask({ ...wording, text: start }, (typed) => keep(typed, true));
    const isEdit = fields.act === "edit";
    const isSent =
      answer === "yes" &&
      !(isEdit && (!text || text === fields.text)) &&
      (await this.#act({ ...fields, text }));
    // An edit may yet be refused, and a dialog is easily dismissed by mistake.
    if (answer === "no" || (isSent && !isEdit)) localStorage.removeItem(this.#key);
    else keep(text, false);
  }

  #kept() {
    return JSON.parse(localStorage.getItem(this.#key));
  }
}
