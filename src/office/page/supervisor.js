// The viewer's own character. It exists only in this page: nothing about it reaches the server.
import { HALL_WALL } from "./floorplan.js";
import { doormatOf } from "./interior.js";
import { HEADINGS, holds, isFree } from "./routes.js";

/** @type {Walker} */
export const supervisor = { x: 0, y: 0, facing: "down" };
/** The directions whose keys are down, the latest last. @type {Facing[]} */
export const heldDirections = [];
/** How far to the side a doorway or a gap may be, and still be steered into. */
const STEERING = 22;

/** The cell that the Supervisor stands in. @param {Plan} plan */
export function supervisorCell(plan) {
  return plan.cells.find((cell) => holds(cell, supervisor));
}

/** In the hallway, before a cell's door. @param {Cell} cell @returns {Point} */
function doorstepOf(cell) {
  return { x: doormatOf(cell).x, y: cell.doorAbove ? cell.y - 18 : cell.y + cell.h + HALL_WALL + 38 };
}

/**
 * Carries the Supervisor over to a new plan.
 * @param {Plan} plan @param {Plan | null} old
 * @param {string | null} entered the room that is enlarged now @param {string | null} left the one that was
 */
export function placeSupervisor(plan, old, entered, left) {
  const was = old && supervisorCell(old);
  const id = entered ?? left ?? was?.id;
  const cell = plan.cells.find((it) => id && it.id === id);
  /** @type {Point[]} */
  const choices = [];
  if (cell && left && !entered) choices.push(doorstepOf(cell));
  if (cell && was && was.id === id) {
    const [across, down] = [(supervisor.x - was.x) / was.w, (supervisor.y - was.y) / was.h];
    choices.push({ x: Math.round(cell.x + across * cell.w), y: Math.round(cell.y + down * cell.h) });
  }
  if (cell) choices.push(doormatOf(cell));
  const index = old?.cells[0].id ? old.halls.findIndex((hall) => holds(hall, supervisor)) : -1;
  const [from, to] = [old?.halls[index], plan.halls[index]];
  if (from && to) {
    choices.push({ x: to.x + Math.round(((supervisor.x - from.x) * to.w) / from.w), y: to.y + supervisor.y - from.y });
  }
  const { x, y } = choices.find((point) => isFree(plan, point)) ?? doorstepOf(plan.cells[0]);
  Object.assign(supervisor, { x, y });
}

/** One pixel onward, or sideways towards the nearest opening. @param {Plan} plan @param {Point} heading */
function nextFoothold(plan, heading) {
  /** @param {number} ahead @param {number} aside */
  const at = (ahead, aside) => ({
    x: supervisor.x + heading.x * ahead + heading.y * aside,
    y: supervisor.y + heading.y * ahead + heading.x * aside,
  });
  if (isFree(plan, at(1, 0))) return at(1, 0);
  for (let aside = 1; aside <= STEERING; aside++) {
    const side = [1, -1].find((sign) => isFree(plan, at(1, sign * aside)) && isFree(plan, at(0, sign)));
    if (side) return at(0, side);
  }
  return null;
}

/** @param {Plan} plan @param {Facing} facing @param {number} seconds */
export function walkSupervisor(plan, facing, seconds) {
  supervisor.facing = facing;
  // A large building is drawn small, so the pace grows to keep crossing it quick.
  const distance = Math.round(Math.max(150, 130 / plan.scale) * seconds);
  for (let i = 0; i < distance; i++) Object.assign(supervisor, nextFoothold(plan, HEADINGS[facing]));
}
