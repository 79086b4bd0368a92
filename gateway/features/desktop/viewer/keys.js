// What a key press or a text means to the workstation. Pure.

export const LONGEST_TEXT = 2000; // characters
const NAMED =
  /^(Escape|Tab|Enter|Backspace|Delete|Home|End|Page(Up|Down)|Arrow\w+|F([1-9]|1[0-2]))$/;
const HELD = { Control: "ctrlKey", Alt: "altKey", Meta: "metaKey", Shift: "shiftKey" };

export const hasKey = (text) => /^[ -~]$/.test(text);

export const modifiersOf = (event) => Object.keys(HELD).filter((name) => event[HELD[name]]);

export const textMessages = (text) =>
  text
    .match(new RegExp(`.{1,${LONGEST_TEXT}}`, "gsu"))
    .map((part) => ({ type: "text", text: part.toWellFormed?.() ?? part }));

export const keyMessages = (keys, down) => keys.map((key) => ({ type: "key", key, down }));

/** Presses the keys in order and lets all go, so that a broken connection leaves none held. */
export const chord = (keys) =>
  keyMessages(keys, true).concat(keyMessages(keys, false).reverse());

/** The key that a `keydown` presses, or null if it belongs to the text being typed. */
export function keyOf(event) {
  // Safari ends a composition before its Enter arrives, and marks that key only by this code.
  if (event.isComposing || event.keyCode === 229) return null;
  if (NAMED.test(event.key)) return event.key;
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  const isText = !isShortcut || !hasKey(event.key) || event.getModifierState("AltGraph");
  return isText ? null : event.key.toLowerCase();
}
