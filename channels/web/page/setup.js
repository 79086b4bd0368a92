// The wording in the browser's language, and the server's limits.

const response = await fetch(`api/setup?language=${encodeURIComponent(navigator.language)}`);
const setup = await response.json();

export const { language, limits } = setup;

export function say(key, values = {}) {
  return setup.words[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

export function sizeText(bytes) {
  const [unit, scale] = bytes >= 1e6 ? ["MB", 1e6] : bytes >= 1e3 ? ["kB", 1e3] : ["B", 1];
  return `${Number((bytes / scale).toFixed(1))} ${unit}`;
}

export function timeText(seconds) {
  const date = new Date(seconds * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}
