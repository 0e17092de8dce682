import { C, pick } from "./palette.js";
import { drawnOnce, mirrored, sprite } from "./pixels.js";

const CUT = { short: 0, bob: 1, long: 2, bun: 3, curls: 4, tufts: 5, cap: 6 };
const EXTRA = { none: 0, glasses: 1, stripes: 2, cardigan: 3, scarf: 4, tie: 5 };

/** The cap and the tie are the Supervisor's alone. @type {Look} */
export const SUPERVISOR_LOOK = {
  skin: C.peach, hair: C.bark, cut: CUT.cap, top: C.slate, trim: C.gold, legs: C.ink, extra: EXTRA.tie,
};

/** @param {string} id @returns {Look} */
export function lookOf(id) {
  const skin = pick(`skin${id}`, [C.peach, C.peach, C.honey, C.oak, C.walnut]);
  const hairs = skin === C.walnut ? [C.ink, C.cream] : [C.ink, C.bark, C.bark, C.clay, C.slate];
  const [top, trim] = pick(`top${id}`, [
    [C.clay, C.cream], [C.pine, C.mint], [C.slate, C.sky], [C.gold, C.white], [C.white, C.clay], [C.sky, C.slate],
  ]);
  return {
    skin,
    hair: pick(`hair${id}`, skin === C.peach ? [...hairs, C.gold, C.walnut] : hairs),
    cut: pick(`cut${id}`, Object.values(CUT).slice(0, -1)),
    top,
    trim,
    legs: pick(`legs${id}`, [C.slate, C.bark, C.pine].filter((colour) => colour !== top)),
    extra: pick(`extra${id}`, Object.values(EXTRA).slice(0, -1)),
  };
}

/** @param {Pen} pen @param {Look} look @param {boolean} side @param {string} pose */
function drawLegs({ box }, look, side, pose) {
  const stride = pose === "step0" ? 1 : pose === "step1" ? -1 : 0;
  box(look.legs, 11, 36, 10, 4);
  for (const leg of [-1, 1]) {
    const x = side ? 13 + leg * stride * 3 : 13.5 + leg * 3.5;
    const lift = leg === stride ? (side ? 1 : 3) : 0;
    box(look.legs, x, 37, 5, 7 - lift);
    box(C.cream, x, 44 - lift, side ? 7 : 5, 2);
    box(C.walnut, x, 46 - lift, side ? 7 : 5, 1);
  }
}

/** @param {Pen} pen @param {Look} look @param {Facing} facing */
function drawTorso({ box, pill }, look, facing) {
  const [x, w] = facing === "right" ? [11, 11] : [9, 14];
  pill(look.top, x, 23, w, 8);
  box(look.top, x, 28, w, 9);
  if (look.extra === EXTRA.stripes) for (const y of [28, 31, 34]) box(look.trim, x, y, w, 1);
  if (look.extra === EXTRA.scarf) box(look.trim, x + 1, 24, w - 2, 3);
  if (facing !== "down") return;
  if (look.extra === EXTRA.scarf) return box(look.trim, 18, 26, 3, 7);
  if (look.extra === EXTRA.cardigan) box(look.trim, 14, 24, 4, 13);
  box(look.extra === EXTRA.tie ? C.white : look.trim, 12, 24, 8, 2);
  box(look.skin, 14, 24, 4, 1);
  if (look.extra === EXTRA.tie) box(look.trim, 15, 25, 2, 8);
}

/** How far each pose raises the left and the right hand. @type {Record<string, number[]>} */
const HANDS = { step0: [2, -1], step1: [-1, 2], work0: [3, 1], work1: [1, 3], sip0: [0, 3], sip1: [0, 9] };

/** @param {Pen} pen @param {Look} look @param {boolean} side @param {string} pose */
function drawArms({ box }, look, side, pose) {
  const lifts = HANDS[pose] ?? [0, 0];
  if (side) {
    const x = 14 + lifts[0] - lifts[1];
    box(C.ink, x - 1, 27, 1, 7);
    box(look.top, x, 26, 4, 7);
    return box(look.skin, x, 33, 4, 3);
  }
  const reach = pose.startsWith("work") ? 3 : 0;
  box(look.top, 6, 26, 3, 7 - lifts[0]);
  box(look.skin, 6 + reach, 33 - lifts[0], 3 + Math.sign(reach), 3);
  if (pose.startsWith("wave")) {
    box(look.top, 23, 24, 5, 4);
    box(look.top, 27, 19, 3, 8);
    return box(look.skin, 27, pose === "wave0" ? 15 : 13, 4, pose === "wave0" ? 4 : 6);
  }
  box(look.top, 23, 26, 3, Math.max(3, 7 - lifts[1]));
  box(look.skin, 23 - reach - Math.sign(reach), 33 - lifts[1], 3 + Math.sign(reach), 3);
  if (!pose.startsWith("sip")) return;
  box(C.ink, 16, 29 - lifts[1], 7, 8);
  box(C.white, 17, 30 - lifts[1], 5, 6);
  box(C.clay, 17, 32 - lifts[1], 5, 2);
}

/** @param {Pen} pen @param {Look} look @param {boolean} side @param {string} pose */
function drawFace({ box }, look, side, pose) {
  const shut = pose === "blink" || pose === "sip1" || pose === "rest";
  for (const x of side ? [21] : [11, 19]) {
    if (look.extra === EXTRA.glasses) {
      box(C.bark, x - 2, 14, 6, 6);
      box(C.white, x - 1, 15, 4, 4);
      box(C.bark, side ? 14 : 15, 15, side ? 5 : 2, 1);
    } else if (!shut && look.skin === C.walnut) box(C.white, x - 1, 16, 4, 3);
    if (shut) box(C.ink, x - 1, 17, 4, 1);
    else {
      box(C.ink, x, 15, 2, 4);
      box(C.white, x, 15, 1, 1);
    }
    box(C.clay, x < 16 || side ? x - 3 : x + 3, 20, 2, 1);
  }
  if (side) return box(C.ink, 23, 21, 2, 1);
  box(C.ink, 15, 21, 2, 1);
  if (pose === "glum") return;
  box(C.ink, 14, 20, 1, 1);
  box(C.ink, 17, 20, 1, 1);
}

/** The hair that shows behind the head. @param {Pen} pen @param {Look} look @param {boolean} side */
function drawMane({ box, pill, oval }, { cut, hair }, side) {
  if (cut === CUT.bob) pill(hair, 4, 8, side ? 14 : 24, 16);
  if (cut === CUT.long) pill(hair, 4, 8, side ? 11 : 24, 23);
  if (cut === CUT.bun) oval(hair, side ? 4 : 11, 1, 10, 8);
  if (cut === CUT.tufts) for (const x of [8, 13, 18]) box(hair, x, x === 13 ? 1 : 2, 3, 4);
  if (cut !== CUT.curls) return;
  for (const [x, y] of [[2, 10], [3, 4], [8, 1], [15, 1], [20, 4]]) oval(hair, x, y, 9, 9);
  if (!side) oval(hair, 21, 10, 9, 9);
}

/** @param {Pen} pen @param {Look} look @param {Facing} facing */
function drawHair({ box, pill, oval }, { cut, hair, skin, top, trim }, facing) {
  oval(hair, 5, 3, 22, 12);
  if (facing === "up") pill(hair, 5, 8, 22, cut === CUT.long ? 23 : 14);
  else if (facing === "right") {
    pill(hair, 5, 8, 10, 13);
    box(skin, 19, 12, 7, 3);
    box(skin, 13, 16, 3, 3);
  } else {
    box(hair, 5, 9, 3, 8);
    box(hair, 24, 9, 3, 8);
    box(skin, 8, 13, 16, 2);
    if (cut === CUT.bob) box(skin, 19, 11, 1, 2);
    else if (cut === CUT.long || cut === CUT.bun) pill(skin, 12, 10, 8, 5);
    else pill(skin, 15, 10, 9, 4);
  }
  const shine = hair === C.ink || hair === C.bark ? C.walnut : hair === C.slate ? C.sky : C.peach;
  box(shine, 10, 6, 4, 1);
  box(shine, 9, 7, 2, 1);
  if (cut !== CUT.cap) return;
  pill(top, 5, 2, 22, 9);
  box(trim, 5, 9, 22, 1);
  if (facing !== "up") box(C.ink, facing === "right" ? 16 : 6, 10, facing === "right" ? 14 : 20, 2);
  if (facing === "down") box(trim, 14, 4, 4, 3);
}

/** A character, 32 by 48. @type {(look: Look, facing: Facing, pose: string) => Art} */
export const personArt = drawnOnce((look, facing, pose) => {
  if (facing === "left") return mirrored(personArt(look, "right", pose));
  const side = facing === "right";
  return sprite(32, 48, (pen) => {
    drawMane(pen, look, side);
    drawLegs(pen, look, side, pose);
    drawTorso(pen, look, facing);
    pen.pill(look.skin, 6, 7, 20, 15);
    pen.pill(look.skin, 8, 12, 16, 12);
    drawHair(pen, look, facing);
    if (facing !== "up") drawFace(pen, look, side, pose);
    drawArms(pen, look, side, pose);
  }, C.ink);
});
