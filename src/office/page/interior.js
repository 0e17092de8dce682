// Where things are inside one cell. A cell stretches with the window, so places are worked out from its size.
import { aquariumArt, bookcaseArt, catArt, kitchenArt, lampArt, plantArt, sofaArt, teaTableArt } from "./decor.js";
import { armchairArt, chairArt, conveyorArt, deskArt, draftingTableArt, easelArt } from "./furniture.js";
import { TABLE_HEIGHT, labBenchArt, parcelsArt, rackArt, readingTableArt, signalArt } from "./furniture.js";
import { C } from "./palette.js";
import { PHASES } from "./state.js";

export const WALL_HEIGHT = 72;
const DOOR_WIDTH = 36;
/** From an area's top to the feet of someone at its table, and to the foot of that table. */
const STANDING_LINE = 42;
const TABLE_LINE = 56;

/**
 * Stands a sprite on the floor, centred on `x`.
 * @param {Art} art @param {number} x @param {number} foot
 * @returns {Prop}
 */
export function propAt(art, x, foot) {
  return { art, x: Math.round(x - art.width / 2), y: foot - art.height, w: art.width, h: art.height };
}

/** @param {(lit: boolean) => Art} draw @param {number} x @param {number} foot @param {string} [phase] */
export function livelyPropAt(draw, x, foot, phase) {
  return { ...propAt(draw(false), x, foot), lit: draw(true), phase };
}

/** @param {Cell} cell @returns {Rect} */
export function boardOf(cell) {
  return { x: cell.x + 14, y: cell.y + 11, w: cell.door.x - cell.x - 26, h: 47 };
}

/** @param {Cell} cell @returns {Rect} */
export function signOf(cell) {
  const x = cell.door.x + cell.door.w + 12;
  return { x, y: cell.y + 12, w: cell.x + cell.w - x - 72, h: 38 };
}

/** Just inside the door. @param {Cell} cell @returns {Point} */
export function doormatOf(cell) {
  return { x: cell.door.x + DOOR_WIDTH / 2, y: cell.y + (cell.doorAbove ? WALL_HEIGHT + 14 : cell.h - 14) };
}

/** @param {Rect} rect @param {Rect} door @returns {Area[]} */
function areasIn(rect, door) {
  const h = Math.floor((rect.h - WALL_HEIGHT - 38) / 2);
  const [top, bottom] = [rect.y + WALL_HEIGHT + 10, rect.y + rect.h - 11 - h];
  const [left, right] = [rect.x + 10, door.x + door.w];
  const [narrow, wide] = [door.x - left, rect.x + rect.w - 10 - right];
  const half = Math.floor(wide / 2) - 4;
  const places = [
    [left, top, narrow], [right, top, wide],
    [left, bottom, narrow], [right, bottom, half], [right + wide - half, bottom, half],
  ];
  return places.map(([x, y, w], i) => ({ x, y, w, h, phase: PHASES[i], desks: w === wide ? 3 : 1 }));
}

/** The middles of `count` equal parts of an area. @param {Rect} area @param {number} count */
function spread(area, count) {
  return Array.from({ length: count }, (_, i) => Math.round(area.x + (area.w * (i + 0.5)) / count));
}

/** @param {Area[]} areas @param {number} seed @returns {Prop[]} */
function workProps(areas, seed) {
  const [planning, development, verification, review, integration] = areas;
  /** @param {Area} area @param {(lit: boolean) => Art} table @param {Art} seat @param {number} x */
  const station = (area, table, seat, x = area.x + area.w / 2) => [
    propAt(seat, x, area.y + TABLE_LINE - TABLE_HEIGHT + 28),
    livelyPropAt(table, x, area.y + TABLE_LINE, area.phase),
  ];
  /** @param {Area} area @returns {[number, number]} */
  const leftOf = (area) => [area.x + 16, area.y + 28];
  /** @param {Area} area @returns {[number, number]} */
  const rightOf = (area) => [area.x + area.w - 15, area.y + 28];
  const chair = chairArt([C.pine, C.slate, C.clay][seed % 3]);
  return [
    propAt(easelArt(), ...leftOf(planning)),
    propAt(plantArt(seed % 3), ...rightOf(planning)),
    ...station(planning, draftingTableArt, chairArt(C.gold)),
    ...spread(development, 3).flatMap((x, i) => station(development, (lit) => deskArt((seed + i) % 3, lit), chair, x)),
    livelyPropAt(signalArt, ...leftOf(verification), verification.phase),
    propAt(plantArt((seed + 1) % 3), ...rightOf(verification)),
    ...station(verification, labBenchArt, chairArt(C.slate)),
    propAt(bookcaseArt(30), ...leftOf(review)),
    propAt(lampArt(), ...rightOf(review)),
    ...station(review, readingTableArt, armchairArt(C.clay)),
    propAt(parcelsArt(), ...leftOf(integration)),
    livelyPropAt(rackArt, ...rightOf(integration), integration.phase),
    livelyPropAt(conveyorArt, integration.x + integration.w / 2, integration.y + TABLE_LINE, integration.phase),
  ];
}

/** @param {Rect} rect @param {Rect} door @param {number} seed @returns {Prop[]} */
function loungeProps({ x, y, w, h }, door, seed) {
  const [kitchen, middle] = [(x + door.x) / 2, (door.x + door.w + x + w) / 2];
  const [back, front] = [y + WALL_HEIGHT + 18, y + h - 16];
  const colour = [C.clay, C.slate, C.pine][seed % 3];
  return [
    livelyPropAt(kitchenArt, kitchen, back),
    livelyPropAt(aquariumArt, middle, back),
    propAt(bookcaseArt(46), middle - 56, back),
    propAt(bookcaseArt(46), middle + 56, back),
    propAt(sofaArt(colour), middle, y + h - 108),
    propAt(lampArt(), middle + 60, y + h - 110),
    propAt(teaTableArt(), middle, y + h - 66),
    propAt(armchairArt(C.gold), middle - 66, y + h - 66),
    livelyPropAt(catArt, middle + 62, y + h - 60),
    ...[-38, 38].map((offset) => propAt(chairArt(C.clay), kitchen + offset, y + h - 104)),
    propAt(teaTableArt(), kitchen, y + h - 98),
    propAt(plantArt(0), middle - 62, y + h - 110),
    propAt(plantArt(2), x + 22, front),
    propAt(plantArt(1), x + w - 22, front),
  ];
}

/**
 * @param {Rect} rect @param {string | null} id @param {number} seed @param {boolean} doorAbove
 * @returns {Cell}
 */
export function furnishCell(rect, id, seed, doorAbove) {
  const x = rect.x + Math.round(rect.w * 0.31);
  const door = { x, y: doorAbove ? rect.y : rect.y + rect.h - 6, w: DOOR_WIDTH, h: doorAbove ? WALL_HEIGHT : 6 };
  const areas = id === null ? [] : areasIn(rect, door);
  const props = id === null ? loungeProps(rect, door, seed) : workProps(areas, seed);
  return { ...rect, id, seed, doorAbove, door, areas, props };
}

/**
 * Places for `count` people in an area: at its tables first, then in a second row before them.
 * Without an area they wait in the aisle, which belongs to no phase.
 * @param {Cell} cell @param {Area | undefined} area @param {number} count
 * @returns {Spot[]}
 */
export function spotsIn(cell, area, count) {
  if (!area) {
    const [first, step] = [cell.y + WALL_HEIGHT + 62, Math.min(76, (cell.h - WALL_HEIGHT - 80) / count)];
    const { x } = doormatOf(cell);
    const space = step < 60 ? 40 : 132;
    return Array.from({ length: count }, (_, i) => ({ x, y: Math.round(first + i * step), space, drop: 1 }));
  }
  const behind = Math.max(area.desks, Math.min(3, count));
  /** @param {number} places @param {number} line @param {number} drop */
  const row = (places, line, drop) =>
    spread(area, places).map((x) => ({ x, y: area.y + line, space: area.w / places, drop }));
  const below = TABLE_LINE - STANDING_LINE - 2;
  // Alone, one has the middle table, and a label may reach a little past the area.
  if (count === 1) return row(1, STANDING_LINE, below).map((spot) => ({ ...spot, space: spot.space + 16 }));
  if (count <= behind) return row(behind, STANDING_LINE, below).slice(0, count);
  // The second row would hide the first row's labels, so those go above their heads.
  const crowd = [...row(behind, STANDING_LINE, -48), ...row(count - behind, area.h - 6, 1)];
  return crowd.map((spot) => ({ ...spot, crowded: true }));
}
