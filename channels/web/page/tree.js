// Renders the document tree of a card's body.

import { el, fill } from "./dom.js";
import { icon } from "./icons.js";
import { say } from "./setup.js";

const STYLES = { code: "code", bold: "strong", italic: "em", strike: "s" };

const NODES = {
  paragraph: ({ spans }) => el("p", {}, line(spans)),
  heading: ({ spans, level }) => el(`h${Math.min(level + 2, 6)}`, {}, line(spans)),
  quote: (quote) => el("blockquote", {}, blocks(quote.blocks)),
  items: ({ items, start }) =>
    el(
      start === null ? "ul" : "ol",
      { start },
      items.map((item) => el("li", {}, blocks(item))),
    ),
  rule: () => el("hr"),
  details: ({ summary, lines }) =>
    el(
      "details",
      {},
      el("summary", {}, summary),
      lines.map((text) => el("div", {}, text)),
    ),
  code,
  table,
};

export const blocks = (nodes) => nodes.map((block) => NODES[block.node](block));

const line = (spans) => spans.map(span);

function span(run) {
  let node = run.text;
  for (const [style, tag] of Object.entries(STYLES)) if (run[style]) node = el(tag, {}, node);
  if (!/^https?:\/\//i.test(run.link)) return node;
  return el("a", { href: run.link, title: run.link, target: "_blank", rel: "noreferrer" }, node);
}

function table({ head, rows }) {
  const row = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell) => el(tag, {}, line(cell))),
    );
  const body = el(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return el(
    "div",
    { class: "table", role: "group", "aria-label": say("table"), tabindex: 0 },
    el("table", {}, el("thead", {}, row("th", head)), body),
  );
}

function code({ text, language }) {
  const isDiff = ["diff", "patch"].includes(language.toLowerCase());
  const content = el("code", {}, isDiff ? text.split(/(?<=\n)/).map(diffLine) : text);
  const bar = el("div", { class: "code-bar" }, el("span", {}, language), copyButton(text, content));
  return el("div", { class: "code" }, bar, el("pre", { tabindex: 0 }, content));
}

function diffLine(text) {
  const isHeader = /^(@@|diff |(\+\+\+|---) )/.test(text);
  const look = isHeader ? "hunk" : ({ "+": "added", "-": "removed" }[text[0]] ?? "");
  return el("span", { class: `diff-line ${look}` }, text);
}

export function copyButton(text, shown) {
  const idle = [icon("copy"), say("copy")];
  const button = el("button", { type: "button", class: "copy", onclick: copy }, idle);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
    } catch {
      getSelection().selectAllChildren(shown); // plain HTTP has no clipboard
      return;
    }
    fill(button, icon("check"), say("copied"));
    setTimeout(() => fill(button, idle), 1500);
  }
  return button;
}
