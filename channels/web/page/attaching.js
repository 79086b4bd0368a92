// The ways in which files reach the composer: picking, pasting and dropping.

import { el } from "./dom.js";
import { iconButton } from "./icons.js";
import { limits, say, sizeText } from "./setup.js";

export function attachControls(field, attach) {
  const limit = sizeText(limits.file_bytes);
  const picker = el("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = async () => {
    await attach([...picker.files]);
    picker.value = "";
  };
  field.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Office programs copy text together with a picture of it.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attach([...files]);
  });
  const button = iconButton("attach", say("attach", { limit }), () => picker.click());
  return [button, picker, dropZone(say("drop", { limit }), attach)];
}

function dropZone(text, attach) {
  const zone = el("div", { class: "drop", hidden: true }, text);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.hidden = false;
  });
  zone.ondragleave = () => (zone.hidden = true);
  addEventListener("drop", (event) => {
    zone.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    attach([...event.dataTransfer.files]);
  });
  return zone;
}
