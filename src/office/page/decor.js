// What makes the place lived in: plants, books, the lounge, the cat.
import { drawMug } from "./furniture.js";
import { C, pick } from "./palette.js";
import { drawnOnce, sprite } from "./pixels.js";

export const plantArt = drawnOnce((/** @type {number} */ kind) => sprite(24, 38, ({ box, pill, oval }) => {
  box(C.pine, 11, 12, 2, 16);
  if (kind === 0) {
    for (const [x, y] of [[1, 14], [13, 15], [2, 6], [12, 7], [7, 1]]) {
      oval(C.pine, x, y, 10, 9);
      oval(C.sage, x + 1, y + 1, 7, 5);
      box(C.mint, x + 3, y + 2, 2, 1);
    }
  } else if (kind === 1) {
    for (const [x, y] of [[4, 12], [16, 10], [8, 3], [12, 6]]) {
      pill(C.pine, x, y, 5, 28 - y);
      box(C.mint, x + 2, y + 3, 1, 20 - y);
    }
  } else {
    oval(C.pine, 2, 2, 20, 19);
    oval(C.sage, 4, 3, 14, 12);
    for (const [x, y] of [[6, 7], [14, 5], [11, 12], [17, 13], [5, 15]]) box(C.gold, x, y, 2, 2);
  }
  const pot = [C.clay, C.white, C.slate][kind];
  pill(pot, 6, 27, 12, 10);
  box(pot, 5, 26, 14, 3);
  box(kind === 1 ? C.sky : C.cream, 6, 31, 12, 1);
}));

export const bookcaseArt = drawnOnce((/** @type {number} */ w) => sprite(w, 44, ({ box }) => {
  box(C.oak, 1, 1, w - 2, 42);
  box(C.honey, 1, 1, w - 2, 2);
  for (const y of [5, 18, 31]) {
    box(C.bark, 3, y, w - 6, 10);
    for (let x = 4; x < w - 6; x += 4) {
      const height = pick(`${x}:${y}`, [7, 8, 9]);
      box(pick(`${y},${x}`, [C.clay, C.sage, C.gold, C.sky, C.cream, C.slate]), x, y + 10 - height, 3, height);
    }
  }
}));

export const lampArt = drawnOnce(() => sprite(18, 44, ({ box, pill }) => {
  box(C.walnut, 8, 12, 2, 28);
  pill(C.walnut, 4, 39, 10, 4);
  for (let i = 0; i < 4; i++) box(C.gold, 5 - i, 1 + i * 3, 8 + i * 2, 3);
  box(C.cream, 6, 3, 2, 8);
}));

export const sofaArt = drawnOnce((/** @type {string} */ colour) => sprite(88, 38, ({ box, pill }) => {
  for (const x of [6, 78]) box(C.walnut, x, 32, 4, 5);
  pill(colour, 4, 1, 80, 32);
  for (const x of [1, 78]) pill(colour, x, 12, 9, 22);
  for (const x of [10, 77]) box(C.bark, x, 14, 1, 19);
  for (const y of [18, 28]) box(C.bark, 10, y, 68, 1);
  box(C.bark, 44, 4, 1, 24);
  pill(C.gold, 13, 9, 13, 12);
  pill(C.cream, 62, 9, 13, 12);
}));

export const teaTableArt = drawnOnce(() => sprite(52, 28, (pen) => {
  for (const x of [10, 39]) pen.box(C.walnut, x, 18, 3, 9);
  pen.oval(C.walnut, 1, 7, 50, 16);
  pen.oval(C.oak, 1, 5, 50, 16);
  pen.oval(C.white, 26, 10, 16, 7);
  pen.oval(C.clay, 30, 9, 8, 5);
  drawMug(pen, 12, 8, C.sky);
}));

export const kitchenArt = drawnOnce((/** @type {boolean} */ lit) => sprite(104, 54, (pen) => {
  const { box, pill, oval } = pen;
  box(C.sage, 1, 32, 76, 21);
  for (const x of [26, 51]) box(C.pine, x, 34, 1, 19);
  for (const x of [10, 35, 60]) box(C.cream, x, 38, 7, 1);
  box(C.oak, 1, 23, 76, 10);
  pill(C.clay, 6, 7, 22, 22);
  box(C.ink, 10, 15, 14, 11);
  box(lit ? C.white : C.gold, 10, 10, 3, 2);
  drawMug(pen, 14, 20, C.white);
  drawMug(pen, 34, 23, C.sky);
  for (const [x, colour] of /** @type {[number, string][]} */ ([[54, C.gold], [60, C.clay]])) oval(colour, x, 20, 7, 7);
  pill(C.white, 52, 25, 18, 5);
  pill(C.white, 79, 1, 24, 52);
  box(C.honey, 79, 19, 24, 1);
  for (const y of [10, 23]) box(C.slate, 82, y, 2, 6);
  box(C.gold, 92, 26, 6, 6);
}));

export const aquariumArt = drawnOnce((/** @type {boolean} */ lit) => sprite(52, 46, ({ box, oval }) => {
  box(C.walnut, 1, 29, 50, 16);
  for (const x of [4, 27]) box(C.oak, x, 32, 21, 11);
  box(C.slate, 2, 1, 48, 3);
  box(C.sky, 2, 4, 48, 25);
  box(C.sand, 2, 26, 48, 3);
  for (const x of [7, 11, 42]) box(C.pine, x, 12 + (x % 5), 2, 14 - (x % 5));
  for (const [x, y] of [[lit ? 18 : 16, 9], [lit ? 28 : 29, 18]]) {
    oval(y < 10 ? C.clay : C.gold, x, y, 8, 5);
    box(y < 10 ? C.clay : C.gold, x - 2, y, 2, 5);
    box(C.ink, x + 5, y + 1, 1, 1);
  }
  box(C.white, 38, lit ? 7 : 11, 2, 2);
}));

export const coolerArt = drawnOnce(() => sprite(16, 34, ({ box, pill }) => {
  pill(C.sky, 2, 1, 12, 13);
  box(C.white, 4, 3, 2, 7);
  box(C.white, 1, 14, 14, 19);
  box(C.slate, 4, 18, 3, 3);
  box(C.clay, 9, 18, 3, 3);
  box(C.honey, 4, 24, 8, 2);
}));

export const benchArt = drawnOnce(() => sprite(52, 24, ({ box, pill }) => {
  for (const x of [5, 44]) box(C.walnut, x, 2, 3, 21);
  for (const y of [1, 7]) box(C.oak, 2, y, 48, 4);
  pill(C.sage, 1, 12, 50, 7);
  box(C.mint, 4, 13, 44, 1);
}));

export const catArt = drawnOnce((/** @type {boolean} */ lit) => sprite(34, 22, ({ box, pill, oval }) => {
  oval(C.slate, 1, 10, 32, 11);
  oval(C.gold, 9, lit ? 4 : 5, 20, lit ? 13 : 12);
  for (const x of [18, 22]) box(C.oak, x, 6, 2, 5);
  for (const x of [5, 13]) box(C.oak, x, 3, 3, 4);
  pill(C.gold, 4, 6, 13, 10);
  pill(C.white, 7, 12, 7, 4);
  for (const x of [6, 12]) box(C.ink, x, 10, 3, 1);
  box(C.clay, 10, 12, 1, 1);
  box(C.oak, 19, 15, 10, 3);
  box(C.white, 17, lit ? 13 : 15, 3, 3);
}));

export const treeArt = drawnOnce((/** @type {boolean} */ fruit) => sprite(52, 64, ({ box, oval }) => {
  box(C.walnut, 22, 38, 8, 25);
  box(C.oak, 23, 46, 2, 15);
  const crowns = [[1, 20], [25, 20], [13, 24], [4, 7], [22, 7], [13, 1]];
  for (const [x, y] of crowns) oval(C.pine, x, y, 26, 24);
  for (const [x, y] of crowns) {
    oval(C.sage, x + 4, y + 3, 13, 8);
    box(C.mint, x + 7, y + 4, 4, 1);
    if (fruit) oval(C.clay, x + 15, y + 12, 4, 4);
  }
}));
