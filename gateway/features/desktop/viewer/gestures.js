// What fingers mean. Pure: a state and a touch give the next state and some actions.
//
// A touch is {kind: "down" | "move" | "up" | "cancel" | "linger", id, x, y}. A "down" also says
// whether a plain drag `pans` the view, and "linger" comes when a finger has rested for a while.

export const IDLE = { name: "idle", fingers: new Map() };
const SLOP = 10; // CSS pixels that a resting finger may wander
const PINCH_SLOP = 24;

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

function span(fingers) {
  const [a, b] = fingers.values();
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, length: Math.max(1, distance(a, b)) };
}

const shift = (from, to, factor = 1) => ({ kind: "shift", from, to, factor });
const pair = (fingers) => [{ name: "paired", start: span(fingers) }];
const SPENT = { name: "spent" }; // until every finger has lifted

function drag(start, at) {
  return [{ name: "dragging", last: at }, { kind: "press", at: start }, { kind: "point", at }];
}

function pinch({ last }, now) {
  return [{ name: "pinching", last: now }, shift(last, now, now.length / last.length)];
}

function scroll({ start, last }, now) {
  const by = { x: last.x - now.x, y: last.y - now.y };
  return [{ name: "scrolling", start, last: now }, { kind: "scroll", at: start, by }];
}

const pan = ({ last }, at) => [{ name: "panning", last: at }, shift(last, at)];
const drop = ({ last }) => [SPENT, { kind: "release", at: last }];
const second = (_state, _touch, fingers) => pair(fingers);

// By state and kind of touch. Any other touch ends the gesture, unless it only moves or lingers.
const STEPS = {
  idle: {
    down: (_state, touch) => [{ name: "resting", start: touch, pans: touch.pans }],
  },
  resting: {
    down: second,
    linger: ({ start }) => [{ name: "lingering", start }, { kind: "mark", at: start }],
    up: ({ start }) => [SPENT, { kind: "click", button: "left", at: start }],
    move(state, touch) {
      if (distance(state.start, touch) < SLOP) return [state];
      return state.pans ? pan({ last: state.start }, touch) : drag(state.start, touch);
    },
  },
  lingering: {
    down: second,
    up: ({ start }) => [SPENT, { kind: "click", button: "right", at: start }],
    move: (state, touch) =>
      distance(state.start, touch) < SLOP ? [state] : drag(state.start, touch),
  },
  dragging: {
    move: (_state, at) => [{ name: "dragging", last: at }, { kind: "point", at }],
    down: drop,
    up: drop,
    cancel: drop,
  },
  panning: { down: second, move: pan },
  paired: {
    move(state, _touch, fingers) {
      const { start } = state;
      const now = span(fingers);
      if (Math.abs(now.length - start.length) > PINCH_SLOP) return pinch({ last: start }, now);
      // Fingers report in turn, so a pinch moves their middle too, by half as much as they part.
      if (distance(start, now) < 0.75 * PINCH_SLOP) return [state];
      return scroll({ start, last: start }, now);
    },
  },
  pinching: { move: (state, _touch, fingers) => pinch(state, span(fingers)) },
  scrolling: { move: (state, _touch, fingers) => scroll(state, span(fingers)) },
  spent: {},
};

export function follow(state, touch) {
  const fingers = new Map(state.fingers);
  if (touch.kind !== "down" && !fingers.has(touch.id)) return { state, actions: [] };
  const ongoing = touch.kind === "move" || touch.kind === "linger";
  if (touch.kind === "down" || touch.kind === "move") fingers.set(touch.id, touch);
  else if (!ongoing) fingers.delete(touch.id);
  const step = STEPS[state.name][touch.kind];
  const [next, ...actions] = step?.(state, touch, fingers) ?? [ongoing ? state : SPENT];
  return { state: fingers.size ? { ...next, fingers } : IDLE, actions };
}
