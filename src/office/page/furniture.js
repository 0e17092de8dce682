// The furniture of the five work areas. `lit` is the second frame of whatever moves while someone works there.
import { C, pick } from "./palette.js";
import { drawnOnce, sprite } from "./pixels.js";

/** Every work table is this tall, with its top at 20, so that one standing place suits them all. */
export const TABLE_HEIGHT = 46;

/** @param {Pen} pen @param {number} w @param {string} top @param {string} edge */
function drawTable({ box, pill }, w, top, edge) {
  for (const x of [4, w - 8]) box(edge, x, 34, 4, 11);
  pill(edge, 1, 22, w - 2, 16);
  pill(top, 1, 20, w - 2, 15);
}

/** @param {Pen} pen @param {number} x @param {number} y @param {string} colour */
export function drawMug({ box }, x, y, colour) {
  box(colour, x, y, 5, 6);
  box(colour, x + 5, y + 2, 2, 2);
  box(C.bark, x + 1, y + 1, 3, 1);
}

/** @param {Pen} pen @param {number} x @param {number} y */
function drawPaper({ box }, x, y) {
  box(C.white, x, y, 11, 10);
  for (const row of [2, 4, 6]) box(C.sage, x + 2, y + row, row === 6 ? 4 : 7, 1);
}

export const chairArt = drawnOnce((/** @type {string} */ colour) => sprite(24, 30, ({ box, pill }) => {
  box(C.bark, 10, 18, 4, 11);
  pill(colour, 3, 1, 18, 16);
  box(C.cream, 6, 3, 5, 1);
  pill(colour, 1, 18, 22, 6);
}));

export const deskArt = drawnOnce((/** @type {number} */ kind, /** @type {boolean} */ lit) =>
  sprite(70, TABLE_HEIGHT, (pen) => {
    const { box, pill, oval } = pen;
    drawTable(pen, 70, C.oak, C.walnut);
    box(C.walnut, 48, 36, 18, 9);
    box(C.gold, 55, 40, 4, 1);
    box(C.ink, 55, 21, 4, 6);
    box(C.ink, 51, 26, 12, 2);
    pill(C.cream, 45, 3, 24, 20);
    box(C.ink, 47, 5, 20, 15);
    for (let row = 0; row < 4; row++) {
      const line = `${kind}${row + Number(lit)}`;
      const colour = pick(line, [C.mint, C.sky, C.gold, C.peach]);
      box(colour, pick(`in${line}`, [49, 51, 53]), 7 + row * 3, pick(`to${line}`, [5, 8, 11]), 1);
    }
    box(C.cream, 24, 24, 21, 7);
    for (let x = 26; x < 43; x += 3) for (const y of [25, 28]) box(C.honey, x, y, 2, 2);
    if (kind === 0) drawMug(pen, 8, 23, C.white);
    if (kind === 1) {
      pill(C.pine, 8, 12, 5, 11);
      box(C.sage, 9, 14, 1, 7);
      box(C.clay, 7, 22, 7, 6);
    }
    if (kind === 2) {
      oval(C.gold, 5, 22, 11, 7);
      oval(C.gold, 10, 17, 6, 6);
      box(C.clay, 16, 20, 2, 2);
      box(C.ink, 13, 19, 1, 1);
    }
  }));

export const draftingTableArt = drawnOnce((/** @type {boolean} */ lit) => sprite(88, TABLE_HEIGHT, (pen) => {
  const { box, oval } = pen;
  for (const x of [18, 66]) box(C.walnut, x, 34, 4, 11);
  oval(C.walnut, 1, 21, 86, 21);
  oval(C.oak, 1, 19, 86, 20);
  box(C.slate, 28, 22, 32, 14);
  box(C.sky, 60, 21, 3, 16);
  for (const x of [31, 41, 51]) box(C.white, x, 25, 6, 4);
  box(C.sky, 37, 27, 14, 1);
  box(C.sky, 31, 32, lit ? 22 : 12, 1);
  box(C.gold, 13, 25, 5, 5);
  box(C.peach, 20, 29, 5, 5);
  drawMug(pen, 69, 24, C.white);
}));

export const easelArt = drawnOnce(() => sprite(30, 46, ({ box }) => {
  for (const x of [5, 22]) box(C.walnut, x, 2, 3, 43);
  box(C.oak, 1, 4, 28, 27);
  box(C.cream, 3, 6, 24, 23);
  [C.gold, C.clay, C.sage, C.sky, C.gold, C.peach, C.clay].forEach((colour, i) => {
    box(colour, 5 + (i % 3) * 7, 8 + Math.floor(i / 3) * 7, 5, 5);
  });
}));

export const labBenchArt = drawnOnce((/** @type {boolean} */ lit) => sprite(88, TABLE_HEIGHT, (pen) => {
  const { box, pill, oval } = pen;
  drawTable(pen, 88, C.white, C.slate);
  box(C.slate, 4, 36, 80, 9);
  for (const x of [14, 41, 68]) box(C.sky, x, 40, 6, 1);
  pill(C.slate, 64, 16, 21, 15);
  box(C.ink, 66, 18, 17, 9);
  for (let i = 0; i < 7; i++) box(C.mint, 68 + i * 2, [22, 22, 19, 24, 21][(i + Number(lit) * 2) % 5], 2, 2);
  for (const [x, colour] of /** @type {[number, string][]} */ ([[5, C.clay], [17, C.sage]])) {
    box(C.sky, x + 3, 16, 4, 8);
    oval(colour, x, 22, 10, 9);
    box(C.white, x + 2, 24, 2, 2);
    if (lit) box(colour, x + 4, 12, 2, 2);
  }
  box(C.oak, 37, 22, 15, 12);
  drawPaper(pen, 39, 23);
}));

export const signalArt = drawnOnce((/** @type {boolean} */ lit) => sprite(22, 44, ({ box, pill, oval }) => {
  box(C.cream, 1, 22, 20, 21);
  for (const y of [25, 34]) {
    box(C.sky, 3, y, 16, 7);
    box(C.slate, 8, y + 2, 6, 1);
  }
  pill(C.ink, 6, 1, 10, 21);
  [C.clay, lit ? C.white : C.gold, C.sage].forEach((colour, i) => oval(colour, 8, 3 + i * 6, 6, 5));
}));

export const readingTableArt = drawnOnce((/** @type {boolean} */ lit) => sprite(84, TABLE_HEIGHT, (pen) => {
  const { box, pill } = pen;
  drawTable(pen, 84, C.walnut, C.bark);
  box(C.pine, 25, 22, 34, 12);
  drawPaper(pen, 30, 23);
  drawPaper(pen, 42, 23);
  if (lit) box(C.clay, 44, 27, 7, 1);
  box(C.gold, 72, 17, 2, 10);
  box(C.gold, 69, 27, 8, 2);
  pill(C.pine, 65, 11, 16, 7);
  box(C.cream, 67, 17, 12, 1);
  [C.slate, C.gold, C.clay].forEach((colour, i) => {
    box(colour, 6 + (i % 2), 27 - i * 4, 14, 4);
    box(C.cream, 9 + (i % 2), 28 - i * 4, 11, 2);
  });
}));

export const armchairArt = drawnOnce((/** @type {string} */ colour) => sprite(36, 32, ({ box, pill }) => {
  pill(colour, 5, 1, 26, 26);
  for (const x of [11, 17, 23]) box(C.bark, x, 8, 2, 1);
  box(C.bark, 7, 17, 22, 1);
  for (const x of [1, 28]) pill(colour, x, 13, 7, 18);
}));

/** @param {Pen} pen @param {number} x @param {number} y @param {number} w @param {number} h */
function drawParcel({ box }, x, y, w, h) {
  box(C.walnut, x - 1, y - 1, w + 2, h + 2);
  box(C.oak, x, y, w, h);
  box(C.honey, x, y, w, 4);
  box(C.cream, x + Math.floor(w / 2) - 1, y, 2, 7);
}

export const conveyorArt = drawnOnce((/** @type {boolean} */ lit) => sprite(88, TABLE_HEIGHT, (pen) => {
  const { box, pill } = pen;
  drawTable(pen, 88, C.slate, C.ink);
  for (let x = lit ? 8 : 5; x < 84; x += 6) box(C.sky, x, 22, 1, 10);
  for (let x = 5; x < 84; x += 8) box(C.gold, x, 35, 4, 2);
  for (const x of [8, 38]) drawParcel(pen, x + (lit ? 3 : 0), 21, 13, 9);
  pill(C.cream, 68, 12, 19, 23);
  box(C.ink, 68, 21, 7, 11);
  box(lit ? C.gold : C.sage, 79, 16, 4, 4);
}));

export const rackArt = drawnOnce((/** @type {boolean} */ lit) => sprite(24, 42, ({ box }) => {
  box(C.slate, 1, 1, 22, 40);
  for (let row = 0; row < 5; row++) {
    box(C.ink, 3, 5 + row * 7, 18, 5);
    box(C.slate, 11, 7 + row * 7, 8, 1);
    box((row + Number(lit)) % 2 ? C.gold : C.mint, 5, 6 + row * 7, 2, 2);
  }
}, C.ink));

export const parcelsArt = drawnOnce(() => sprite(24, 30, (pen) => {
  drawParcel(pen, 2, 15, 20, 13);
  drawParcel(pen, 5, 3, 14, 11);
}));
