// The wording, in the browser's language.

const response = await fetch(`api/words?language=${encodeURIComponent(navigator.language)}`);
const { language, words } = await response.json();
document.documentElement.lang = language;

export const say = (key, values = {}) =>
  words[key].replace(/\{(.+?)\}/g, (_, name) => values[name] ?? name);
