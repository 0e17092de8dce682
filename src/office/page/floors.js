// Boards, tiles, rugs and the lawn.
import { C, seedOf } from "./palette.js";

/** @param {Pen} pen @param {Rect} rect @param {string} wood @param {string} seam */
export function paintPlanks({ box }, { x, y, w, h }, wood, seam) {
  box(wood, x, y, w, h);
  for (let row = 0; row * 12 < h; row++) {
    box(seam, x, y + row * 12, w, 1);
    const depth = Math.min(12, h - row * 12);
    for (let dx = (row * 29) % 68; dx < w; dx += 68) box(seam, x + dx, y + row * 12, 1, depth);
  }
}

/** @param {Pen} pen @param {Rect} rect @param {string} border @param {string} field @param {string} motif */
export function paintRug({ box, pill }, { x, y, w, h }, border, field, motif) {
  for (let dy = 3; dy < h - 3; dy += 3) box(C.white, x - 2, y + dy, w + 4, 1);
  pill(border, x, y, w, h);
  box(motif, x + 3, y + 3, w - 6, h - 6);
  box(field, x + 4, y + 4, w - 8, h - 8);
  for (let dy = 10, odd = 0; dy < h - 9; dy += 9, odd = 1 - odd) {
    for (let dx = 10 + odd * 9; dx < w - 9; dx += 18) {
      box(motif, x + dx - 1, y + dy, 3, 1);
      box(motif, x + dx, y + dy - 1, 1, 3);
    }
  }
}

/** @param {Pen} pen @param {Rect} rect @param {string} dark */
export function paintTiles({ box }, { x, y, w, h }, dark) {
  box(dark, x, y, w, h);
  for (let dy = 1, odd = 0; dy < h - 1; dy += 10, odd = 1 - odd) {
    for (let dx = 1 + odd * 10; dx < w - 1; dx += 20) {
      box(C.cream, x + dx, y + dy, Math.min(10, w - 1 - dx), Math.min(10, h - 1 - dy));
    }
  }
}

/** @param {Pen} pen @param {Rect} rect */
function paintLoadingBay({ box }, { x, y, w, h }) {
  box(C.gold, x, y, w, h);
  for (let dx = 2; dx < w - 5; dx += 10) box(C.walnut, x + dx, y, 5, h);
  for (let dy = 5; dy < h - 5; dy += 10) box(C.walnut, x, y + dy, w, 5);
  box(C.cream, x + 2, y + 2, w - 4, h - 4);
  for (let dy = 8; dy < h - 5; dy += 8) for (let dx = 7; dx < w - 7; dx += 8) box(C.sand, x + dx, y + dy, 3, 1);
}

/** Each area has a floor of its own, which tells them apart when names no longer fit. */
export const AREA_FLOORS = /** @type {((pen: Pen, area: Rect) => void)[]} */ ([
  (pen, area) => paintRug(pen, area, C.oak, C.peach, C.cream),
  (pen, area) => paintRug(pen, area, C.sage, C.mint, C.cream),
  (pen, area) => paintTiles(pen, area, C.sky),
  (pen, area) => paintRug(pen, area, C.pine, C.sage, C.mint),
  paintLoadingBay,
]);

/** @param {Pen} pen @param {number} w @param {number} h */
export function paintLawn({ box }, w, h) {
  box(C.sage, 0, 0, w + 1, h + 1);
  for (let top = 0; top < h; top += 26) {
    for (let left = 0; left < w; left += 26) {
      const seed = seedOf(`${left},${top}`);
      const [x, y] = [left + (seed % 19), top + ((seed >>> 8) % 19)];
      const petals = [C.white, C.gold][(seed >>> 16) % 7];
      if (petals) {
        box(petals, x - 1, y, 5, 1);
        box(petals, x, y - 1, 3, 3);
        box(C.clay, x + 1, y, 1, 1);
      } else for (const dx of [0, 2, 4]) box(seed % 2 ? C.mint : C.pine, x + dx, y - (dx % 4) / 2, 1, 2);
    }
  }
}
