// Shows a file of the history as a picture, a player or a download.

import { el } from "./dom.js";
import { icon } from "./icons.js";
import { say, sizeText } from "./setup.js";

// A blob has the page's origin, so it gets only types that cannot hold a script. SVG can.
const PICTURE = /^image\/(png|jpeg|gif|webp|avif)$/;
const SOUND = /^audio\/(webm|ogg|mp4|mpeg|wav)$/;

export function fileView(file, server) {
  const load = async (type) => {
    const blob = file.blob ?? (await (await server.call("GET", `files/${file.id}`)).blob());
    return URL.createObjectURL(new Blob([blob], { type }));
  };
  const holder = el("div", { class: "file" }, download(file, load));
  if (PICTURE.test(file.media_type) || SOUND.test(file.media_type)) {
    // If this fails the download button stays, and tells why when pressed.
    preview(file, load).then((node) => holder.replaceChildren(node), console.debug);
  }
  return holder;
}

async function preview({ name, media_type }, load) {
  const src = await load(media_type);
  if (SOUND.test(media_type)) return el("audio", { src, controls: true, "aria-label": name });
  const picture = el("img", { src, alt: name });
  await picture.decode();
  return el("a", { href: src, target: "_blank" }, picture);
}

function download({ name, size }, load) {
  const note = el("small", {}, sizeText(size));
  const onclick = async () => {
    try {
      const href = await load("application/octet-stream");
      el("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      note.textContent = sizeText(size);
    } catch (error) {
      note.textContent = say(error.status === 404 ? "file_gone" : "file_failed");
    }
  };
  const attributes = { type: "button", "aria-label": say("download", { name }), onclick };
  return el("button", attributes, icon("file"), el("span", {}, name, note));
}

/** Frees the previews inside an element that has left the page. */
export function release(node) {
  for (const { src } of node.querySelectorAll("img, audio")) URL.revokeObjectURL(src);
}
