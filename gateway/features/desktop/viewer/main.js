// Waits for the tap that spends the link, shows the viewer, and says why it ended.

import { Connection } from "./connection.js";
import { el } from "./dom.js";
import { Ended, Pass } from "./gateway.js";
import { Viewer } from "./viewer.js";
import { say } from "./words.js";

function showPage(title, ...parts) {
  const logo = el("img", { src: "icon.svg", alt: "" });
  document.body.replaceChildren(el("main", { class: "page" }, logo, el("h1", {}, title), ...parts));
}

function showEnd(title, why, text = "") {
  const lines = [say(`why_${why}`), text && say("untyped", { text }), say("again")];
  showPage(say(title), ...lines.filter(Boolean).map((line) => el("p", {}, line)));
}

async function watch(pass) {
  const connection = new Connection(pass);
  const viewer = new Viewer(pass.host, connection);
  document.title = `${pass.host} · Orcalink`;
  document.body.replaceChildren(viewer.node);
  showEnd("over", await connection.run(viewer), viewer.untypedText);
  if (document.pictureInPictureElement) await document.exitPictureInPicture();
  if (document.fullscreenElement) await document.exitFullscreen();
}

/** A link preview may run this script, but it does not tap. */
function invite(secret) {
  const line = el("p", { role: "status" }, say("invitation"));
  const open = el("button", { class: "primary", onclick: spend }, say("open"));
  const gestures = ["tap", "hold", "drag", "two"].flatMap((name) => [
    el("dt", {}, say(name)),
    el("dd", {}, say(`${name}_does`)),
  ]);
  showPage(say("title"), line, open, el("dl", {}, ...gestures));

  async function spend() {
    open.disabled = true;
    try {
      const pass = await Pass.forLink(secret);
      history.replaceState(null, "", location.pathname);
      watch(pass);
    } catch (error) {
      if (error instanceof Ended) return showEnd("refused", error.why);
      line.textContent = say("unreachable");
      open.disabled = false;
    }
  }
}

// A link pasted into an open tab changes only the fragment, which loads nothing by itself.
addEventListener("hashchange", () => location.reload());

const secret = /^#([\w-]+)/.exec(location.hash)?.[1];
const pass = Pass.remembered();
if (secret) invite(secret);
else if (pass) watch(pass);
else showEnd("refused", "unknown");
