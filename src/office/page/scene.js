// Keeps the floor plan in step with the state and the window, and runs the animation.
import { paintBackdrop } from "./backdrop.js";
import { advanceActor, cast, recast } from "./cast.js";
import { byId } from "./dom.js";
import { paintFigures } from "./figures.js";
import { planFloor } from "./floorplan.js";
import { language, say } from "./language.js";
import { followActor, followSupervisor, renderOverlay } from "./overlay.js";
import { contextOf } from "./pixels.js";
import { openRooms, state, update } from "./state.js";
import { heldDirections, placeSupervisor, supervisorCell, walkSupervisor } from "./supervisor.js";

export const stage = byId("stage");
export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const [backdropCanvas, figuresCanvas] = stage.querySelectorAll("canvas");
/** Milliseconds between frames while someone walks, and while nobody does. */
const FRAME = { walking: 33, calm: 300 };

/** @type {{ key: string, plan: Plan, enlarged: string | null } | null} */
let staged = null;
let shownKey = "";
let frameTimer = 0;
let lastFrame = 0;

/** Stale data must not look alive, so a lost connection stills the scene too. */
function sceneIsStill() {
  return reducedMotion.matches || state.connection !== "live";
}

function paintFrame() {
  clearTimeout(frameTimer);
  if (!staged || state.table || document.hidden) return;
  const { plan } = staged;
  const now = performance.now();
  const seconds = Math.min(now - lastFrame, 3 * FRAME.walking) / 1000;
  lastFrame = now;
  const walkers = [...cast].filter(([, actor]) => actor.route.length);
  for (const [key, actor] of walkers) {
    advanceActor(actor, seconds);
    followActor(key, actor);
  }
  const facing = heldDirections.at(-1);
  if (facing) {
    walkSupervisor(plan, facing, seconds);
    followSupervisor();
    if (state.enlarged !== null && !supervisorCell(plan)) return update({ enlarged: null });
  }
  paintFigures(contextOf(figuresCanvas), plan.scale * devicePixelRatio, plan, sceneIsStill() ? 0 : now);
  if (facing || walkers.length) frameTimer = setTimeout(paintFrame, FRAME.walking);
  else if (!sceneIsStill()) frameTimer = setTimeout(paintFrame, FRAME.calm);
}

/** Starts walking at once, so that even the briefest tap is a step. @param {Facing} facing */
export function setOff(facing) {
  if (heldDirections.includes(facing)) return;
  heldDirections.push(facing);
  lastFrame = Math.min(lastFrame, performance.now() - FRAME.walking);
  paintFrame();
}

/** The room that the viewer is in: the enlarged one, or else the one where the Supervisor stands. */
export function currentRoom() {
  return state.table ? undefined : state.enlarged ?? (staged && supervisorCell(staged.plan))?.id ?? undefined;
}

/** @param {string[]} ids */
function stagePlan(ids) {
  const [width, height] = [Math.max(1, stage.clientWidth), Math.max(1, stage.clientHeight)];
  const hour = new Date().getHours();
  const night = hour < 6 || hour >= 19;
  const { enlarged } = state;
  const key = JSON.stringify([ids, enlarged, width, height, devicePixelRatio, night]);
  if (staged?.key === key) return staged.plan;
  const old = staged?.plan ?? null;
  // An enlarged room keeps its door on the side where the overview had it.
  const doorAbove = old?.cells.find(({ id }) => id === enlarged)?.doorAbove ?? false;
  const plan = planFloor(ids, width, height, enlarged === null ? null : { doorAbove });
  placeSupervisor(plan, old, enlarged, staged?.enlarged ?? null);
  for (const canvas of [backdropCanvas, figuresCanvas]) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
  }
  paintBackdrop(contextOf(backdropCanvas), plan.scale * devicePixelRatio, plan, night);
  staged = { key, plan, enlarged };
  return plan;
}

export function renderScene() {
  stage.hidden = state.table;
  stage.ariaLabel = say("scene");
  if (state.table || document.hidden) {
    shownKey = "";
    return;
  }
  const rooms = openRooms().filter(({ id }) => state.enlarged === null || id === state.enlarged);
  const plan = stagePlan(rooms.map(({ id }) => id));
  // Most snapshots change nothing in the scene, and rebuilding forty rooms for each would be most of the page's work.
  const facts = rooms.map((room) => ({ ...room, lastActivity: 0 }));
  const key = JSON.stringify([staged?.key, language, state.connection, sceneIsStill(), facts]);
  if (key === shownKey) return;
  shownKey = key;
  recast(plan, rooms, sceneIsStill());
  renderOverlay(plan, rooms);
  paintFrame();
}
