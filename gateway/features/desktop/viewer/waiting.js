// Waiting, as promises.

export const PULSE_MS = 1000; // between pings

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Resolves to true at the first such event that passes the test, or to false after `ms`. */
export function happens(target, name, ms, test = () => true) {
  return new Promise((resolve) => {
    target.addEventListener(name, () => test() && resolve(true));
    setTimeout(resolve, ms, false);
  });
}
