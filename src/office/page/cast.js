// The agents as characters: where each belongs, its walk there, and its pose.
import { doormatOf, spotsIn } from "./interior.js";
import { seedOf } from "./palette.js";
import { routeTo } from "./routes.js";

/** Art pixels a second. */
const STROLL = 90;

/** @type {Map<string, Actor>} */
export const cast = new Map();
/** The rooms of the last casting. Whoever is new to one of them comes in by the door. */
let castRooms = new Set();

/** @param {string | null} room @param {Agent} agent */
export function actorKey(room, agent) {
  return JSON.stringify([room, agent.id]);
}

/** @param {Plan} plan @param {Cell} cell @param {Agent} agent @param {Spot} spot @param {Actor | undefined} before */
function walkingActor(plan, cell, agent, spot, before) {
  /** @type {Point} */
  let from = doormatOf(cell);
  if (before) {
    const was = before.cell;
    const refitted = was.w !== cell.w || was.h !== cell.h;
    if (was === cell && before.spot.x === spot.x && before.spot.y === spot.y) return { ...before, agent, spot };
    from = refitted ? spot : { x: before.x - was.x + cell.x, y: before.y - was.y + cell.y };
  }
  const route = from.x === spot.x && from.y === spot.y ? [] : routeTo(plan, cell, from, spot);
  return /** @type {Actor} */ ({ x: from.x, y: from.y, facing: "down", agent, cell, spot, route });
}

/** @param {Plan} plan @param {Room[]} rooms @param {boolean} still whether to arrive without walking */
export function recast(plan, rooms, still) {
  const before = new Map(cast);
  cast.clear();
  rooms.forEach((room, i) => {
    const cell = plan.cells[i];
    for (const area of [...cell.areas, undefined]) {
      const agents = room.agents.filter((agent) => cell.areas.find((it) => it.phase === agent.phase) === area);
      spotsIn(cell, area, agents.length).forEach((spot, place) => {
        const agent = agents[place];
        const key = actorKey(room.id, agent);
        cast.set(key, still || !castRooms.has(room.id)
          ? { x: spot.x, y: spot.y, facing: "down", agent, cell, spot, route: [] }
          : walkingActor(plan, cell, agent, spot, before.get(key)));
      });
    }
  });
  castRooms = new Set(rooms.map((room) => room.id));
}

/** @param {Actor} actor @param {number} seconds */
export function advanceActor(actor, seconds) {
  let reach = STROLL * seconds;
  while (reach > 0 && actor.route.length) {
    const [dx, dy] = [actor.route[0].x - actor.x, actor.route[0].y - actor.y];
    const distance = Math.hypot(dx, dy);
    if (distance > 0) actor.facing = Math.abs(dx) > Math.abs(dy) ? (dx < 0 ? "left" : "right") : dy < 0 ? "up" : "down";
    const goal = distance > reach ? undefined : actor.route.shift();
    actor.x = goal?.x ?? actor.x + (dx * reach) / distance;
    actor.y = goal?.y ?? actor.y + (dy * reach) / distance;
    reach -= distance;
  }
  if (!actor.route.length) actor.facing = "down";
}

/** @param {number} time milliseconds */
export function stridePose(time) {
  return ["step0", "stand", "step1", "stand"][Math.floor(time / 120) % 4];
}

/** @param {Actor} actor @param {number} time milliseconds */
export function poseOf({ agent, route }, time) {
  if (route.length) return stridePose(time);
  // Each starts at its own beat, so that a team does not blink as one.
  const beat = Math.floor(time / 300) + (seedOf(agent.id) % 97);
  if (beat % 17 === 0) return "blink";
  switch (agent.status) {
    case "working": return `work${beat % 2}`;
    case "waiting": return `wave${Math.floor(beat / 2) % 2}`;
    case "idle": return beat % 20 < 4 ? "sip1" : "sip0";
    case "stopped": return "rest";
    case "blocked": case "failed": case "unverified": return "glum";
    default: return "stand";
  }
}
