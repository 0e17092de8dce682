import { C } from "./palette.js";

/** @param {HTMLCanvasElement} canvas */
export function contextOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/** @param {number} width @param {number} height */
export function blankArt(width, height) {
  return Object.assign(document.createElement("canvas"), { width, height });
}

/**
 * Shapes made of whole pixels: the canvas's own curves would blend in colours that the palette lacks.
 * @param {CanvasRenderingContext2D} context
 * @returns {Pen}
 */
export function penFor(context) {
  /** @type {Stroke} */
  const box = (colour, x, y, w, h) => {
    context.fillStyle = colour;
    context.fillRect(x, y, w, h);
  };
  return {
    box,
    pill(colour, x, y, w, h) {
      box(colour, x + 2, y, w - 4, h);
      box(colour, x + 1, y + 1, w - 2, h - 2);
      box(colour, x, y + 2, w, h - 4);
    },
    oval(colour, x, y, w, h) {
      for (let row = 0; row < h; row++) {
        const inset = Math.round((w / 2) * (1 - Math.sqrt(1 - ((2 * row + 1) / h - 1) ** 2)));
        // The upper half reaches down to its mirror row, so that no seam shows between rows when scaled.
        if (2 * row < h) box(colour, x + inset, y + row, w - 2 * inset, h - 2 * row);
      }
    },
  };
}

/**
 * Draws a sprite and rings it with an outline, for which `draw` leaves one pixel free on each side.
 * @param {number} w @param {number} h @param {(pen: Pen) => void} draw
 * @returns {Art}
 */
export function sprite(w, h, draw, outline = C.bark) {
  const body = blankArt(w, h);
  draw(penFor(contextOf(body)));
  const art = blankArt(w, h);
  const context = contextOf(art);
  for (const [x, y] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) context.drawImage(body, x, y);
  context.globalCompositeOperation = "source-in";
  penFor(context).box(outline, 0, 0, w, h);
  context.globalCompositeOperation = "source-over";
  context.drawImage(body, 0, 0);
  return art;
}

/** @param {Art} art */
export function mirrored(art) {
  const copy = blankArt(art.width, art.height);
  const context = contextOf(copy);
  context.scale(-1, 1);
  context.drawImage(art, -art.width, 0);
  return copy;
}

/** @param {Art} art @param {number} scale @param {boolean} smooth */
function resized(art, scale, smooth) {
  const copy = blankArt(Math.ceil(art.width * scale), Math.ceil(art.height * scale));
  const context = contextOf(copy);
  context.imageSmoothingEnabled = smooth;
  context.imageSmoothingQuality = "high";
  context.drawImage(art, 0, 0, art.width * scale, art.height * scale);
  return copy;
}

/** @type {WeakMap<Art, { scale: number, copy: Art }>} */
const scaledArt = new WeakMap();

/**
 * Stamps a sprite at a place in the scene. Enlarging by a whole number and then shrinking keeps its pixels
 * both sharp and even at any scale.
 * @param {CanvasRenderingContext2D} context @param {number} scale @param {Art} art @param {number} x @param {number} y
 */
export function stamp(context, scale, art, x, y) {
  let scaled = scaledArt.get(art);
  if (scaled?.scale !== scale) {
    const whole = Math.ceil(scale);
    scaled = { scale, copy: resized(resized(art, whole, false), scale / whole, true) };
    scaledArt.set(art, scaled);
  }
  context.drawImage(scaled.copy, Math.round(x * scale), Math.round(y * scale));
}

/**
 * Draws each variant of a sprite once. The store is bounded, since people come and go for days.
 * @template {unknown[]} A
 * @param {(...variant: A) => Art} draw
 * @returns {(...variant: A) => Art}
 */
export function drawnOnce(draw) {
  /** @type {Map<string, Art>} */
  const drawn = new Map();
  return (...variant) => {
    const key = JSON.stringify(variant);
    const art = drawn.get(key) ?? draw(...variant);
    if (drawn.size > 2000) drawn.clear();
    drawn.set(key, art);
    return art;
  };
}
