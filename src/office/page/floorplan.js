// Fits the building to the window: rows of rooms, a hallway for every two rows, and a spine that joins those.
import { benchArt, catArt, coolerArt, plantArt } from "./decor.js";
import { WALL_HEIGHT, furnishCell, livelyPropAt, propAt } from "./interior.js";
import { seedOf } from "./palette.js";

const SMALLEST = { w: 416, h: 300 };
const LARGEST = { w: 520, h: 340 };
const SPINE_WIDTH = 56;
const HALL_HEIGHT = 72;
/** An enlarged room keeps only a strip of hallway, to walk out by. */
const STRIP_HEIGHT = 36;
/** The face of the wall along a hallway's far side. */
export const HALL_WALL = 20;

/** @param {number} count @param {number} columns @param {number} hall @param {number} width @param {number} height */
function gridOf(count, columns, hall, width, height) {
  const rows = Math.ceil(count / columns);
  const halls = Math.ceil(rows / 2) * hall;
  const spine = rows > 2 ? SPINE_WIDTH : 0;
  const scale = Math.min(width / (columns * SMALLEST.w + spine), height / (rows * SMALLEST.h + halls));
  const w = Math.min(LARGEST.w, Math.round((width / scale - spine) / columns));
  const h = Math.min(LARGEST.h, Math.round((height / scale - halls) / rows));
  const size = { w: columns * w + spine, h: rows * h + halls };
  // Of two grids with rooms of about one size, the one that leaves less lawn wins.
  const merit = scale * ((size.w * size.h * scale * scale) / (width * height)) ** 0.25;
  return { columns, rows, spine, scale, w, h, size, merit };
}

/** @param {Cell} cell @param {number} index @returns {Prop[]} */
function hallPropsBy(cell, index) {
  const foot = cell.y + cell.h + HALL_WALL + 8;
  const x = cell.x + Math.round(cell.w * 0.7);
  return [
    propAt(plantArt(index % 3), cell.door.x - 20, foot),
    propAt(benchArt(), x, foot),
    index % 3 === 0 ? livelyPropAt(catArt, x + 52, foot + 2) : propAt(coolerArt(), x + 42, foot),
  ];
}

/** Where feet may go in a cell: its floor, and the way through its door. @param {Cell} cell @returns {Rect[]} */
function floorsOf({ x, y, w, h, door }) {
  return [
    { x: x + 14, y: y + WALL_HEIGHT + 6, w: w - 28, h: h - WALL_HEIGHT - 14 },
    { x: door.x + 8, y: door.y - 10, w: door.w - 16, h: door.h + HALL_WALL + 20 },
  ];
}

/**
 * @param {string[]} ids the rooms, in order; cells that are left over become lounges
 * @param {number} width @param {number} height the stage, in CSS pixels
 * @param {{ doorAbove: boolean } | null} enlarged
 * @returns {Plan}
 */
export function planFloor(ids, width, height, enlarged) {
  const count = Math.max(1, ids.length);
  const hall = enlarged ? STRIP_HEIGHT : HALL_HEIGHT;
  const grid = Array.from({ length: count }, (_, i) => gridOf(count, i + 1, hall, width, height))
    .reduce((best, next) => (next.merit > best.merit ? next : best));
  const [w, h] = [width / grid.scale, height / grid.scale];
  const building = { x: Math.round((w - grid.size.w) / 2), y: Math.round((h - grid.size.h) / 2), ...grid.size };
  /** @type {Cell[]} */
  const cells = [];
  /** @type {Rect[]} */
  const halls = [];
  let y = building.y;
  const addHall = () => {
    halls.push({ x: building.x, y, w: building.w, h: hall });
    y += hall;
  };
  if (enlarged?.doorAbove) addHall();
  for (let row = 0; row < grid.rows; row++) {
    const doorAbove = enlarged?.doorAbove ?? row % 2 === 1;
    for (let column = 0; column < grid.columns; column++) {
      const id = ids.at(cells.length) ?? null;
      const rect = { x: building.x + grid.spine + column * grid.w, y, w: grid.w, h: grid.h };
      cells.push(furnishCell(rect, id, id === null ? cells.length : seedOf(id), doorAbove));
    }
    y += grid.h;
    if (!doorAbove) addHall();
  }
  const spine = grid.spine ? { ...building, w: grid.spine } : null;
  const hallProps = enlarged ? [] : cells.filter((cell) => !cell.doorAbove).flatMap(hallPropsBy);
  const floors = [
    ...halls.map((it) => ({ x: it.x + 14, y: it.y + HALL_WALL + 4, w: it.w - 28, h: it.h - HALL_WALL - 10 })),
    ...(spine ? [{ x: spine.x + 14, y: spine.y + 50, w: spine.w - 26, h: spine.h - 56 }] : []),
    ...cells.flatMap(floorsOf),
  ];
  const props = [...cells.flatMap((cell) => cell.props), ...hallProps].sort((a, b) => a.y + a.h - b.y - b.h);
  return { w, h, scale: grid.scale, building, cells, halls, spine, props, floors };
}
