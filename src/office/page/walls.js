// The back wall of a cell, and what hangs on it.
import { WALL_HEIGHT, boardOf } from "./interior.js";
import { C } from "./palette.js";

/** Panelling and curtains, so that neighbouring rooms can be told apart. */
const WALL_SCHEMES = [
  { panel: C.sage, groove: C.pine, curtain: C.clay },
  { panel: C.oak, groove: C.walnut, curtain: C.sage },
  { panel: C.mint, groove: C.sage, curtain: C.gold },
  { panel: C.pine, groove: C.sage, curtain: C.peach },
];

/** @param {Pen} pen @param {number} x @param {number} y @param {string} curtain @param {boolean} night */
function paintWindow({ box, pill, oval }, x, y, curtain, night) {
  box(C.walnut, x, y, 44, 38);
  box(night ? C.slate : C.sky, x + 2, y + 2, 40, 34);
  oval(night ? C.cream : C.gold, x + 26, y + 5, 8, 8);
  if (night) for (const [dx, dy] of [[9, 6], [16, 12], [12, 22], [30, 22]]) box(C.white, x + dx, y + dy, 1, 1);
  else {
    pill(C.white, x + 6, y + 11, 15, 5);
    pill(C.white, x + 10, y + 8, 8, 5);
  }
  oval(night ? C.ink : C.sage, x + 2, y + 25, 26, 11);
  oval(C.pine, x + 20, y + 28, 22, 8);
  box(C.pine, x + 2, y + 32, 40, 4);
  box(C.white, x + 21, y + 2, 2, 34);
  box(C.white, x + 2, y + 18, 40, 1);
  box(C.oak, x - 2, y + 36, 48, 3);
  for (const side of [0, 1]) {
    box(curtain, x - 3 + side * 42, y, 8, 16);
    box(curtain, x - 3 + side * 45, y + 16, 5, 16);
    box(C.cream, x - 3 + side * 45, y + 19, 5, 1);
  }
  box(C.bark, x - 5, y - 1, 54, 2);
}

/** A small framed landscape. @param {Pen} pen @param {number} x @param {number} y @param {string} sky */
export function paintPicture({ box, oval }, x, y, sky) {
  box(C.walnut, x, y, 20, 12);
  box(sky, x + 1, y + 1, 18, 10);
  oval(C.sage, x + 1, y + 6, 12, 5);
  box(C.pine, x + 1, y + 9, 18, 2);
  box(C.white, x + 14, y + 3, 3, 3);
}

/** @param {Pen} pen @param {Rect} board */
function paintBoard({ box }, { x, y, w, h }) {
  box(C.walnut, x - 2, y - 2, w + 4, h + 4);
  box(C.white, x, y, w, h);
  box(C.oak, x - 3, y + h + 1, w + 6, 3);
  [C.clay, C.slate, C.pine].forEach((colour, i) => box(colour, x + w - 56 + i * 9, y + h, 6, 2));
}

/** @param {Pen} pen @param {Cell} cell */
function paintBunting({ box }, { x, y, w }) {
  box(C.walnut, x + 4, y + 8, w - 8, 1);
  for (let i = 0; i * 14 + 22 < w; i++) {
    const colour = [C.clay, C.gold, C.sage, C.slate][i % 4];
    for (let row = 0; row < 4; row++) box(colour, x + 9 + i * 14 + row, y + 9, 8 - row * 2, 2 + row * 2);
  }
}

/** @param {Pen} pen @param {Cell} cell @param {boolean} night */
export function paintBackWall(pen, cell, night) {
  const { box } = pen;
  const { x, y, w, door } = cell;
  const { panel, groove, curtain } = WALL_SCHEMES[cell.seed % WALL_SCHEMES.length];
  box(C.cream, x, y, w, WALL_HEIGHT);
  for (let dx = 8; dx < w - 4; dx += 12) {
    for (let dy = 10 + (dx % 24) / 2; dy < 50; dy += 12) box(C.sand, x + dx, y + dy, 2, 2);
  }
  box(panel, x, y + 54, w, 16);
  for (let dx = 6; dx < w; dx += 10) box(groove, x + dx, y + 56, 1, 13);
  box(C.white, x, y + 53, w, 2);
  box(C.walnut, x, y + WALL_HEIGHT - 3, w, 3);
  box(C.honey, x, y + WALL_HEIGHT, w, 3);
  if (cell.id === null) paintBunting(pen, cell);
  else paintBoard(pen, boardOf(cell));
  const top = y + (cell.id === null ? 22 : 13);
  paintWindow(pen, x + w - 59, top, curtain, night);
  if (!cell.doorAbove) paintWindow(pen, door.x - 4, top, curtain, night);
}
