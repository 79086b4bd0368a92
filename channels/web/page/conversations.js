// Folds the history and the unsent acts into conversations, the most recent first. Pure.

export function conversations(entries, acts) {
  const items = new Map(
    [...entries].sort((a, b) => a.position - b.position).map((entry) => [entry.id, entry]),
  );
  for (const act of acts) overlay(items, act);
  const threads = new Map();
  for (const item of items.values()) {
    if (item.removed && item.from_bot) continue;
    if (!threads.has(item.thread)) threads.set(item.thread, []);
    threads.get(item.thread).push(item);
  }
  return [...threads].map(summarise).sort((a, b) => b.at - a.at);
}

function overlay(items, act) {
  const target = items.get(act.message);
  if (act.act === "say" || act.refusal) {
    items.set(act.id, { files: [], ...act, unsent: act });
  } else if (act.act === "press" && target) {
    items.set(target.id, { ...target, pressed: [...(target.pressed ?? []), act.button] });
  } else if (act.act === "edit" && target) {
    items.set(target.id, { ...target, text: act.text, edited: true, unsent: act });
  } else if (act.act === "recall" && target) {
    items.set(target.id, { ...target, removed: true, unsent: act });
  }
}

function summarise([thread, items]) {
  const said = items.filter((item) => !item.from_bot && !item.removed);
  // A chat often opens with /project or /mode, which says little about it.
  const first = said.find(({ text }) => text && !/^[/!]/.test(text)) ?? said[0];
  const title = (first?.text || first?.files[0]?.name || "").trim().slice(0, 120);
  return { thread, items, title, at: items.at(-1).at, mark: markOf(items) };
}

function markOf(items) {
  if (items.some(({ card }) => card?.kind === "request" && card.buttons.flat().length)) {
    return "waiting";
  }
  if (items.some(({ card }) => card?.kind === "progress" && card.tone === "working")) {
    return "working";
  }
  return items.some(isUnread) ? "unread" : "";
}

export const isUnread = (item) => item.from_bot && !item.received && item.card?.kind !== "progress";
