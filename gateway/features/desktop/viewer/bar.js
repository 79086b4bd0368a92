// The workstation's name, the connection's state, and what can be done to the picture as a whole.

import { button, el, icon } from "./dom.js";
import { say } from "./words.js";

const tool = (name, onclick) => button(say(name), icon(name), onclick);

function toggleFullScreen() {
  if (document.fullscreenElement) return document.exitFullscreen();
  return document.documentElement.requestFullscreen({ navigationUI: "hide" });
}

function toggleFloating(video) {
  if (document.pictureInPictureElement) return document.exitPictureInPicture();
  return video.requestPictureInPicture().catch(console.info); // refused until it has a frame
}

export class Bar {
  #state = el("span", { class: "state", role: "status" });
  #viewOnly = el("span", { class: "view-only", hidden: "" }, say("view_only"));
  #floating = tool("floating", () => toggleFloating(this.#picture));
  #monitors;
  #picture;

  constructor(host, chooseMonitor, leave) {
    const onchange = () => chooseMonitor(this.#monitors.selectedIndex);
    this.#monitors = el("select", { "aria-label": say("monitor"), hidden: "", onchange });
    const states = el("p", {}, this.#state, this.#viewOnly);
    this.node = el(
      "header",
      {},
      el("div", { class: "name" }, el("h1", {}, host), states),
      this.#monitors,
      this.#floating,
      document.fullscreenEnabled && tool("full_screen", toggleFullScreen),
      tool("end", leave),
    );
    this.showState("connecting");
  }

  showState(name, picture = null) {
    this.#picture = picture;
    this.#state.textContent = say(name);
    this.#state.dataset.state = name;
    this.#floating.hidden = !(document.pictureInPictureEnabled && name === "video");
  }

  showStatus({ monitors, monitor, control }) {
    this.#viewOnly.hidden = control;
    this.#monitors.hidden = monitors.length < 2;
    const choices = monitors.map((_, n) => new Option(`${n + 1}/${monitors.length}`));
    this.#monitors.replaceChildren(...choices);
    this.#monitors.selectedIndex = monitor;
  }
}
