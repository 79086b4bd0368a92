// Line icons on a 24-unit grid.

import { el } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const PATHS = {
  alert: "M12 3 2 20h20zM12 10v4M12 17v.1",
  attach: "m20 11-8 8a5 5 0 0 1-7-7l8-8a3.4 3.4 0 0 1 5 5l-8 8a1.6 1.6 0 0 1-2.5-2.5L15 7",
  check: "m5 12.5 4.5 4.5L19 7",
  checks: "m2 12.5 4.5 4.5L16 7M12 16l1 1 9.5-10",
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  device: "M7 2h10v20H7zM11 18h2",
  down: "M12 5v14M6 13l6 6 6-6",
  edit: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  file: "M6 3h8l5 5v13H6zM14 3v5h5",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  list: "M4 7h16M4 12h16M4 17h10",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5 11a7 7 0 0 0 14 0M12 18v3",
  pane: "M3 5h18v14H3zM15 5v14",
  plus: "M12 5v14M5 12h14",
  recall: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  reply: "M9 6 4 11l5 5M4 11h10a6 6 0 0 1 6 6v1",
  spinner: "M12 3a9 9 0 1 0 9 9",
  stop: "M7 7h10v10H7z",
  up: "M12 19V5M6 11l6-6 6 6",
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

export function iconButton(name, label, onclick, look = "") {
  const attributes = { type: "button", "aria-label": label, title: label, onclick };
  return el("button", { ...attributes, class: `icon-button ${look}` }, icon(name));
}

export const logo = () => el("img", { class: "logo", src: "logo.svg", alt: "" });
