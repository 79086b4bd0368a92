// Builds elements. Strings always become text, never markup.

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  return fill(node, children);
}

/** Replaces a node's children; those that stay are not moved, so they keep focus and scroll. */
export function fill(node, ...children) {
  const wanted = children
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : new Text(child)));
  const kept = new Set(wanted);
  for (const child of [...node.childNodes]) if (!kept.has(child)) child.remove();
  let next = node.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
  return node;
}

/** Keeps one node for each key, and rebuilds it only when what it shows has changed. */
export class Keyed {
  #known = new Map();

  nodes(items, build) {
    const known = new Map();
    for (const item of items) {
      const state = JSON.stringify(item);
      const old = this.#known.get(item.id);
      const same = old?.state === state;
      known.set(item.id, same ? old : { state, node: build(item, old?.node) });
    }
    this.#known = known;
    return [...known.values()].map(({ node }) => node);
  }
}

export const hasKeyboard = () => matchMedia("(hover: hover) and (pointer: fine)").matches;

// Safari ends a composition before its Enter arrives, and marks that key only by this code.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

export const isSubmit = (event) =>
  event.key === "Enter" && !event.shiftKey && !isComposing(event) && hasKeyboard();
