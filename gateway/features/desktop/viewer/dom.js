// Builds elements and icons. Strings always become text, never markup.

const SVG = "http://www.w3.org/2000/svg";
const ICONS = {
  backspace: "M8 5h13v14H8l-6-7zM11 9l6 6M17 9l-6 6",
  enter: "M20 5v9H5M9 10l-4 4 4 4",
  end: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  floating: "M10 19H3V5h18v6M14 15h8v6h-8z",
  full_screen: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  paste: "M9 3h6v4H9zM9 5H5v16h14V5h-4",
};

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

/** A button that leaves the focus where it is, so that the soft keyboard stays up. */
export function button(label, face, onclick) {
  const onmousedown = (event) => event.preventDefault();
  return el("button", { "aria-label": label, title: label, onclick, onmousedown }, face);
}

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", ICONS[name]);
  return svg;
}
