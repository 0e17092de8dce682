// Everything that stands still, painted once for each floor plan.
import { treeArt } from "./decor.js";
import { HALL_WALL } from "./floorplan.js";
import { AREA_FLOORS, paintLawn, paintPlanks, paintRug, paintTiles } from "./floors.js";
import { WALL_HEIGHT, doormatOf } from "./interior.js";
import { C, seedOf } from "./palette.js";
import { penFor, stamp } from "./pixels.js";
import { paintBackWall, paintPicture } from "./walls.js";

/** The tops of the walls around a rectangle. @param {Pen} pen @param {Rect} rect */
function paintWallTops({ box }, { x, y, w, h }) {
  for (const left of [x, x + w - 4]) box(C.bark, left, y, 4, h);
  for (const top of [y, y + h - 6]) {
    box(C.bark, x, top, w, 6);
    box(C.walnut, x + 2, top + 1, w - 4, 2);
  }
}

/** @param {Pen} pen @param {Rect} hall @param {number} inset how much of its left end is the spine */
function paintHall(pen, { x, y, w, h }, inset) {
  pen.box(C.cream, x + inset, y, w - inset, HALL_WALL);
  pen.box(C.sage, x + inset, y + HALL_WALL - 5, w - inset, 3);
  pen.box(C.walnut, x + inset, y + HALL_WALL - 2, w - inset, 2);
  if (h > 60) paintRug(pen, { x: x + 16, y: y + HALL_WALL + 16, w: w - 32, h: 22 }, C.pine, C.sage, C.cream);
}

/** @param {Pen} pen @param {Cell} cell */
function paintDoor(pen, cell) {
  const { x, y, w } = cell.door;
  const h = cell.doorAbove ? WALL_HEIGHT + 3 : cell.door.h + HALL_WALL;
  paintPlanks(pen, { x, y, w, h }, C.honey, C.oak);
  for (const left of [x - 3, x + w]) {
    pen.box(C.bark, left, y, 3, h - (cell.doorAbove ? 3 : 0));
    pen.box(C.oak, left + 1, y + 1, 1, h - 4);
  }
  const mat = doormatOf(cell);
  pen.pill(C.walnut, mat.x - 14, mat.y - 8, 28, 13);
  pen.box(C.oak, mat.x - 12, mat.y - 6, 24, 9);
  for (const dy of [-4, -2, 0]) pen.box(C.honey, mat.x - 9, mat.y + dy, 18, 1);
}

/** @param {Pen} pen @param {Cell} cell @param {boolean} night */
function paintCell(pen, cell, night) {
  const { x, y, w, h, door } = cell;
  paintPlanks(pen, cell, C.sand, C.honey);
  cell.areas.forEach((area, i) => AREA_FLOORS[i](pen, area));
  if (cell.id === null) {
    const left = door.x + door.w + 20;
    paintTiles(pen, { x: x + 4, y: y + WALL_HEIGHT, w: door.x - x - 8, h: h - WALL_HEIGHT - 80 }, C.mint);
    paintRug(pen, { x: left, y: y + h - 132, w: x + w - left - 20, h: 92 }, C.sage, C.mint, C.cream);
  }
  paintBackWall(pen, cell, night);
  paintWallTops(pen, cell);
  paintDoor(pen, cell);
  if (cell.doorAbove) return;
  paintPicture(pen, x + 40, y + h + 2, C.sky);
  paintPicture(pen, door.x + door.w + 36, y + h + 2, C.peach);
}

/** @param {CanvasRenderingContext2D} context @param {number} scale @param {Plan} plan */
function plantTrees(context, scale, { w, h, building }) {
  for (let y = -20, row = 0; y < h; y += 78, row++) {
    for (let x = -14; x < w; x += 34) {
      const seed = seedOf(`${x}/${row}`);
      const [left, top] = [x + (seed % 8), y + ((seed >>> 8) % 24)];
      const beside = left + 54 < building.x || left > building.x + building.w + 2;
      const beyond = top + 66 < building.y || top > building.y + building.h;
      if (!(beside || beyond) || (seed >>> 16) % 4 === 0) continue;
      stamp(context, scale, treeArt(seed % 3 === 0), left, top);
      x += 34;
    }
  }
}

/** @param {CanvasRenderingContext2D} context @param {number} scale @param {Plan} plan @param {boolean} night */
export function paintBackdrop(context, scale, plan, night) {
  const pen = penFor(context);
  const { building, spine } = plan;
  context.scale(scale, scale);
  paintLawn(pen, plan.w, plan.h);
  paintPlanks(pen, building, C.honey, C.oak);
  for (const hall of plan.halls) paintHall(pen, hall, spine?.w ?? 0);
  if (spine) paintRug(pen, { x: spine.x + 16, y: spine.y + 20, w: 28, h: spine.h - 38 }, C.pine, C.sage, C.cream);
  paintWallTops(pen, building);
  for (const cell of plan.cells) paintCell(pen, cell, night);
  context.resetTransform();
  plantTrees(context, scale, plan);
  for (const prop of plan.props) stamp(context, scale, prop.art, prop.x, prop.y);
}
