// Small modal dialogs.

import { el, isSubmit } from "./dom.js";
import { limits, say } from "./setup.js";

/** Resolves to the value of the button that closed it, or "" if it was dismissed. */
function open(title, content, buttons) {
  const form = el(
    "form",
    { method: "dialog" },
    el("h2", {}, title),
    content,
    el("div", { class: "dialog-buttons" }, buttons),
  );
  const dialog = document.body.appendChild(el("dialog", { "aria-label": title }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

/** Resolves to the text and the answer: "yes", "no", or "" if dismissed. `typed` hears each key. */
export async function ask({ label, hint, confirm, style = "primary", text }, typed) {
  const look = style === "danger" ? "danger" : "primary";
  const yes = el("button", { class: `button ${look}`, value: "yes" }, confirm);
  const onkeydown = (event) => {
    if (!isSubmit(event)) return;
    event.preventDefault();
    yes.click();
  };
  const field = el("textarea", { rows: 3, "aria-label": label, onkeydown }, text);
  field.setSelectionRange(text.length, text.length);
  field.oninput = () => {
    const tooLong = field.value.length > limits.characters;
    field.setCustomValidity(tooLong ? say("too_long", { limit: limits.characters }) : "");
    if (!tooLong) typed(field.value);
  };
  const no = el("button", { class: "button", value: "no", formnovalidate: true }, say("cancel"));
  const answer = await open(label, [field, el("p", {}, hint)], [no, yes]);
  return { answer, text: field.value.trim() };
}

export function tell(title, ...content) {
  return open(title, content, el("button", { class: "button" }, say("close")));
}
