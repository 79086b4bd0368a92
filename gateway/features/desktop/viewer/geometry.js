// Where the picture lies on the stage. Pure.
//
// Stage points are CSS pixels, and picture points run from 0 to 1, so neither the device's pixel
// density nor the size at which the picture is sent comes into it. A view is a zoom and the picture
// point at the stage's centre, which is why it survives a rotation.

export const WHOLE = { zoom: 1, x: 0.5, y: 0.5 };
const MOST_ZOOM = 12;

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

/** The picture's box: centred along a side where it fits, and else leaving no gap. */
export function place(view, stage, picture) {
  const scale = view.zoom * Math.min(stage.width / picture.width, stage.height / picture.height);
  const width = picture.width * scale;
  const height = picture.height * scale;
  const start = (room, length, centre) =>
    length <= room ? (room - length) / 2 : clamp(room / 2 - centre * length, room - length, 0);
  return {
    left: start(stage.width, width, view.x),
    top: start(stage.height, height, view.y),
    width,
    height,
  };
}

export const toPicture = (box, point) => ({
  x: (point.x - box.left) / box.width,
  y: (point.y - box.top) / box.height,
});

export const isOnPicture = ({ x, y }) => x >= 0 && x <= 1 && y >= 0 && y <= 1;

export const nearestOnPicture = ({ x, y }) => ({ x: clamp(x, 0, 1), y: clamp(y, 0, 1) });

/** The view in which what lay under `from` lies under `to`, larger by `factor`. */
export function shifted(view, stage, picture, { from, to, factor }) {
  const held = toPicture(place(view, stage, picture), from);
  const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
  const { width, height } = place({ ...view, zoom }, stage, picture);
  return {
    zoom,
    x: held.x + (stage.width / 2 - to.x) / width,
    y: held.y + (stage.height / 2 - to.y) / height,
  };
}
