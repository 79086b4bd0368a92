// Folds the history, unsent acts and drafts into conversations, the most recent first. Pure.

const COMMAND = /^[/!]\s*\w+(\s|$)/;
const TASK_COMMAND = /^[/!]\s*(sh|team|plan|cron)\s+\S/i;

export function conversations(entries, acts, drafts) {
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
  const drafted = new Map(drafts.map((draft) => [draft.thread, draft]));
  return [...new Set([...threads.keys(), ...drafted.keys()])]
    .map((thread) => summarise(thread, threads.get(thread) ?? [], drafted.get(thread)))
    .sort((a, b) => b.at - a.at);
}

/** Whether an act will be in the history as a message of the person's own. */
export const isMessage = ({ act, text }) => act === "say" || (act === "press" && Boolean(text));

function overlay(items, act) {
  const target = items.get(act.message);
  if (isMessage(act) || act.refusal) items.set(act.id, { files: [], ...act, unsent: act });
  if (!target || act.refusal) return;
  // An edit or a recall may be refused, so its message stays as it is until the history changes.
  const pressed = [...(target.pressed ?? []), act.button];
  items.set(target.id, { ...target, ...(act.act === "press" ? { pressed } : { unsent: act }) });
}

function summarise(thread, items, draft) {
  const said = items.filter((item) => !item.from_bot && !item.removed);
  const mark = markOf(items) || (draft ? "draft" : "");
  const at = Math.max(items.at(-1)?.at ?? 0, draft?.at ?? 0);
  return { thread, items, title: titleFrom(said), at, mark };
}

/** A chat often opens with /project or /mode, which says nothing of its task. */
function titleFrom(said) {
  const lines = said.map(({ text, files }) => (text || files[0]?.name || "").trim());
  const plain = (line) => line.normalize("NFKC").replace(/\p{Cf}/gu, "");
  const title =
    lines.find((line) => line && !COMMAND.test(plain(line))) ??
    lines.find((line) => TASK_COMMAND.test(plain(line)));
  return title?.slice(0, 120) ?? "";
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
